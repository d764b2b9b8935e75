"""A trained player: its file, its moves and its results on test episodes."""

import dataclasses
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from jax.typing import ArrayLike

from games_jax import SettingError, TwoPlayerGame
from games_jax.game import Masked
from jaxevo import notebook, plugins, registry
from jaxevo.champions.agent import Agent
from jaxevo.champions.blueprint import Blueprint, Given, given_code, split_code
from jaxevo.champions.match import Evaluation, Match
from jaxevo.champions.opponents import require_lent, rules_for_duels, scripted_names, team_of
from jaxevo.config import Encoding
from jaxevo.config.code import trusted
from jaxevo.config.stored import CHAMPION_FILE
from jaxevo.config.tables import from_table, overridden
from jaxevo.errors import JaxevoError
from jaxevo.evaluation import Replay, computing_in
from jaxevo.evaluation.duels import Duel, Networks, Players, Scripted, as_played
from jaxevo.genomes import NamedGenes
from jaxevo.interop.to_onnx import onnx_model
from jaxevo.policies import Policy
from jaxevo.storage import array_bytes, reading_arrays, replacing, strict_json

Opponent: TypeAlias = "Champion | HasChampion | str | os.PathLike[str]"

_FIXED_SETTINGS = ("policy", "problem", "precision")


@dataclasses.dataclass(frozen=True, eq=False)
class Champion:
    """A trained genome, together with its game, its policy and its validation results.

    A run's champion is the best candidate that it has validated.

    Attributes:
        blueprint: The saved description of the game and policy, or of the fitness function, that
            the genome belongs to.
        genome: The genes, as a NumPy vector.
        generation: The generation in which it became champion.
        validation_score: Its mean score on the validation episodes, or its function's value.
        validation_win_rate: The fraction of the validation episodes that it won, or 0 if the game
            cannot be won.
        validation_fitness: Its mean fitness on the validation episodes. A run with a `fitness` of
            your own chooses its champion by this.
    """

    blueprint: Blueprint = dataclasses.field(repr=False)
    genome: np.ndarray = dataclasses.field(repr=False)
    generation: int = 0
    validation_score: float = math.nan
    validation_win_rate: float = math.nan
    validation_fitness: float = math.nan

    @property
    def encoding(self) -> Encoding:
        """The settings that are needed to use the genome, such as its game and its policy."""
        return self.blueprint.encoding

    @property
    def game(self) -> Any:
        """The game that the champion plays, or for a fitness function, the config's `problem`."""
        return self.encoding.subject

    @property
    def policy(self) -> Any:
        """The policy that the genome encodes, or the search space if the genome is no network."""
        return self.encoding.space

    @property
    def solution(self) -> Any:
        """The genome in the form that the fitness function takes, such as a pytree or a vector."""
        return self.blueprint.in_own_form(self.genome)

    @property
    def constants(self) -> dict[str, Any]:
        """The genome as a dict of named numbers. It is empty unless the policy names its genes."""
        return self.policy.constants(self.genome) if isinstance(self.policy, NamedGenes) else {}

    def act(self, observation: ArrayLike, legal: ArrayLike | None = None) -> Any:
        """Return the action for one observation: an integer, or a list of floats.

        If the game has a `legal_action_mask`, pass the mask as `legal`. For a recurrent or
        stochastic policy, use `agent` instead.
        """
        agent = self.agent()
        if agent.has_memory:
            raise JaxevoError(
                "this champion remembers earlier steps, or draws its actions. Make "
                "`agent = champion.agent()` for each episode, and call `agent.act`."
            )
        return agent.act(observation, legal)

    def agent(self, seed: int = 0) -> Agent:
        """Return a player for one episode, whose `act` method keeps its memory between steps.

        `seed` is the seed for sampling actions, if the policy is stochastic.
        """
        if not isinstance(self.policy, Policy):
            raise JaxevoError("this champion is a plain vector, not a player: use its `genome`.")
        is_masked = isinstance(self.game, Masked)
        return Agent(self.policy, self.genome, self.encoding.precision, seed, is_masked)

    def with_settings(self, overrides: Mapping[str, Any]) -> "Champion":
        """Return a copy of the champion with changed game settings, such as `{"game.size": 12}`."""
        if not overrides:
            return self
        table = overridden(self.blueprint.player, trusted(overrides))
        old, new = self.encoding, from_table(Encoding, table)
        try:
            fits = new.space.genes == old.space.genes and type(new.game) is type(old.game)
        except SettingError:
            fits = False
        if not fits or any(vars(new)[key] != vars(old)[key] for key in _FIXED_SETTINGS):
            raise JaxevoError(
                f"{', '.join(overrides)}: a champion's policy is fixed, so only game settings "
                "that keep its observations and actions can change."
            )
        return dataclasses.replace(self, blueprint=Blueprint.of(new))

    def evaluate(
        self,
        episodes: int = 1000,
        *,
        seed: int = 0,
        devices: int | None = None,
        record: str | os.PathLike[str] | None = None,
        opponent: "Opponent | None" = None,
    ) -> Evaluation:
        """Measure the champion on test episodes, which no run trains or validates on.

        Args:
            episodes: The number of episodes to play.
            seed: The seed that chooses the episodes.
            devices: The number of CPU cores or GPUs to use. By default, all of them.
            record: A JSON file in which to save each episode's actions and random draws.
            opponent: The other player in a duel: a champion, a run, the path of either, `"random"`,
                or the name of one of the game's scripted players. In a two-player game, the default
                is `"random"`.

        Returns:
            An `Evaluation`, with the mean, lowest and highest score, the win rate and the steps
            played. For duels, it is a `DuelEvaluation`.
        """
        path = None if record is None else Path(record)
        return self.match(opponent).evaluate(episodes, seed, devices, path)

    def replay(self, episode: int = 0, *, seed: int = 0) -> Replay:
        """Return a replay of one of the test episodes of `evaluate`, with access to every step."""
        return self.match().replay(episode, seed)

    def match(self, opponent: "Opponent | None" = None) -> Match:
        """Return the champion paired with its game, or with a duel against `opponent`.

        `opponent` takes the same values as in `evaluate`.
        """
        game, settings = self.encoding.game, self.encoding.policy
        if game is None or settings is None:
            raise JaxevoError(
                "this champion is of a function, and has no game to play. Its value was "
                f"{self.validation_score:g}, and `jaxevo.load(path).solution` is its genome."
            )
        limits = self.encoding.max_episode_steps, self.encoding.precision
        if opponent is None:
            played, policy, genomes = as_played(game, self.policy, self.genome[None])
            return Match(played, policy, genomes[0], *limits)
        try:
            duel = Duel(rules_for_duels(game))
            own = team_of(duel.rules, self.encoding, self.genome)
            rival = opponent_for(duel.rules, opponent, lent=self.blueprint.player)
        except JaxevoError as error:
            raise JaxevoError(f"opponent: {error}") from None
        players = Players.of(duel, [own], [rival])
        return Match(duel, players, np.zeros(players.genes, self.genome.dtype), *limits)

    def _repr_html_(self) -> str | None:
        try:
            gif = plugins.viewer().animation(self)
        except JaxevoError:  # there is nothing to draw, so the notebook shows text
            return None
        return notebook.image(gif, "gif", "the champion at play")

    def export(self, path: str | os.PathLike[str]) -> None:
        """Export the champion's network as an ONNX model, to a path that ends in `.onnx`."""
        network, path = self.policy, Path(path)
        if path.suffix.lower() != ".onnx":
            raise JaxevoError(f"{path}: the name must end in .onnx.")
        with computing_in(32):
            metadata = {"jaxevo": strict_json(self.blueprint.details)}
            model = onnx_model(network, self.genome.astype(np.float32), metadata)
        with replacing(path) as file:
            file.write(model)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save the champion to a file that `jaxevo.load` can open on any machine."""
        with replacing(Path(path)) as file:
            file.write(self.as_bytes())

    def as_bytes(self) -> bytes:
        """Return the contents of the file that `save` writes."""
        details = {
            **self.blueprint.details,
            "generation": self.generation,
            "validation_score": self.validation_score,
            "validation_win_rate": self.validation_win_rate,
            "validation_fitness": self.validation_fitness,
        }
        return array_bytes("champion", {"genome": self.genome}, details)


def load(
    path: str | os.PathLike[str], game: Any = None, *, policy: Any = None, like: Any = None
) -> Champion:
    """Load a saved champion, without executing any code that its file names.

    Args:
        path: A champion file, a run's or a sweep's folder, or a built-in champion's name.
        game: The champion's game, if it is your own: `file.py:Class`, the class, or an instance.
            You can leave it out if this process trained the champion with that object.
        policy: The champion's policy, if it is your own, in any of the same forms.
        like: A pytree whose structure the champion's `solution` should have. Without it, dicts,
            lists and tuples are restored as they were, and any other class becomes a dict.

    Raises:
        JaxevoError: The file is damaged, or it needs a game or policy that you have not given.

    >>> load("shipped-board").constants["attack.lead"]
    3
    """
    return open_champion(path, given_code(game, policy, like))


def open_champion(
    path: str | os.PathLike[str], given: Given, lent: Mapping[str, Any] | None = None
) -> Champion:
    """Open a champion, and make sure that it can play."""
    if built_in := built_in_champion(path):
        return built_in
    champion = read_champion(Path(path), given, lent)
    try:
        genes = champion.encoding.space.genes
    except SettingError as error:
        raise JaxevoError(f"{path}: {error}.") from None
    if champion.genome.shape != (genes,):
        raise JaxevoError(f"{path} has {champion.genome.size} genes, and its policy needs {genes}.")
    return champion


@runtime_checkable
class HasChampion(Protocol):
    """A run."""

    @property
    def champion(self) -> Champion:
        """Its best."""


def opponent_for(
    rules: TwoPlayerGame, opponent: Opponent, lent: Mapping[str, Any] | None = None
) -> Networks | Scripted:
    """Return a player by these rules. Any code that its file needs must be among `lent`."""
    if isinstance(opponent, HasChampion):
        opponent = opponent.champion
    if opponent in scripted_names(rules):
        return Scripted(str(opponent))
    if isinstance(opponent, str | os.PathLike):
        require_opponent(rules, opponent)
        saved = built_in_champion(opponent) or read_champion(Path(opponent), {})
        require_lent(saved.blueprint.player, lent or {})
        opponent = open_champion(opponent, {}, lent)
    if not isinstance(opponent, Champion):
        raise JaxevoError(f"a {type(opponent).__name__} is no champion, run, path or name.")
    return team_of(rules, opponent.encoding, opponent.genome)


def require_opponent(rules: TwoPlayerGame, path: str | os.PathLike[str]) -> None:
    """Refuse a path with no champion at it, and list the names that may have been meant."""
    if not (Path(path).exists() or built_in_champion(path)):
        names = " or ".join(scripted_names(rules))
        raise JaxevoError(f"{path} is no run folder or champion file, nor {names}.")


def built_in_champion(name: str | os.PathLike[str]) -> Champion | None:
    """Return the built-in champion of this name, unless there is none, or a file has the name."""
    if str(name) in registry.built_in("champion") and not Path(name).exists():
        return registry.find("champion", str(name))()
    return None


def read_champion(path: Path, given: Given, lent: Mapping[str, Any] | None = None) -> Champion:
    """Read a champion's file, without building its game.

    `lent` is a table of settings whose code stands in for any that the file names.
    """
    file = path / CHAMPION_FILE if path.is_dir() else path
    with reading_arrays(file, "champion") as (arrays, details):
        if arrays["genome"].dtype not in (np.float32, np.float64):
            raise ValueError("its genes are not floats")
        return Champion(
            Blueprint.read(file, details, given, lent),
            arrays["genome"],
            int(details["generation"]),
            float(details["validation_score"]),
            float(details["validation_win_rate"]),
            float(details.get("validation_fitness", math.nan)),
        )


def load_changed(path: str | os.PathLike[str], overrides: Mapping[str, Any]) -> Champion:
    """Open a champion with settings, which may also say where its game and policy live."""
    code, changes = split_code(overrides)
    return load(path, **code).with_settings(changes)
