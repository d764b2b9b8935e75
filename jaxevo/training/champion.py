"""A trained player: its file, its moves and its results on test episodes."""

import base64
import dataclasses
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from jax.typing import ArrayLike

from games_jax import Game, SettingError, XPilot
from jaxevo import plugins
from jaxevo.errors import JaxevoError
from jaxevo.evaluation import Replay
from jaxevo.evaluation.devices import single_precision
from jaxevo.interop.to_onnx import onnx_model
from jaxevo.policies import MLP, BoardSettings, Pair, Policy
from jaxevo.training.agent import Agent
from jaxevo.training.match import Evaluation, Match
from jaxevo.training.objective import Objective
from jaxevo.training.player import Player, player_details, read_player, split_game_file
from jaxevo.training.storage import array_bytes, reading_arrays, replacing
from jaxevo.training.tables import from_table, overridden, to_table

CHAMPION_FILE = "champion.safetensors"
SHIPPED_BOARD, BOT = "shipped-board", "bot"


@dataclasses.dataclass(frozen=True, eq=False)
class Champion:
    """A genome with its game and policy, and the validation results that crowned it."""

    player: Player
    genome: np.ndarray = dataclasses.field(repr=False)
    generation: int
    validation_score: float
    validation_win_rate: float

    @property
    def game(self) -> Game:
        """The game that it plays."""
        return self.player.game

    @property
    def policy(self) -> Policy:
        """The policy that its genome encodes."""
        return self.player.policy.build(self.game)

    @property
    def constants(self) -> dict[str, Any]:
        """The genome as named numbers, for a policy whose genes have names."""
        return getattr(self.policy, "constants", lambda _: {})(self.genome)

    def act(self, observation: ArrayLike) -> Any:
        """Return the action for one observation: an integer, or a list of floats."""
        agent = self.agent()
        if agent.has_memory:
            raise JaxevoError(
                "this champion remembers earlier steps. Make `agent = champion.agent()` for each "
                "episode, and call `agent.act`."
            )
        return agent.act(observation)

    def agent(self) -> Agent:
        """Return a player for one episode, which keeps its memory from move to move."""
        if not hasattr(self.policy, "act"):
            raise JaxevoError("this champion is a plain vector, not a player: use its `genome`.")
        return Agent(self.game, self.policy, self.genome)

    def with_settings(self, overrides: Mapping[str, Any]) -> "Champion":
        """Return this champion in a changed game, such as `{"game.size": 12}`."""
        player = from_table(Player, overridden(to_table(self.player), overrides))
        try:
            fits = player.policy.build(player.game).genes == self.policy.genes
        except SettingError:
            fits = False
        if not fits or player.policy != self.player.policy or player.game.name != self.game.name:
            raise JaxevoError(
                f"{', '.join(overrides)}: a champion's policy is fixed, so only game settings "
                "that keep its observations and actions can change."
            )
        return dataclasses.replace(self, player=player)

    @single_precision()
    def evaluate(
        self,
        episodes: int = 1000,
        *,
        seed: int = 0,
        devices: int | None = None,
        record: str | os.PathLike[str] | None = None,
        opponent: "Champion | str | os.PathLike[str] | None" = None,
    ) -> Evaluation:
        """Play test episodes, which no run trains or validates on.

        `record` names a JSON file in which to keep each episode's moves and random draws.
        With an `opponent`, as for `match`, they are duels.
        """
        path = None if record is None else Path(record)
        return self.match(opponent).evaluate(episodes, seed, devices, path)

    def replay(self, episode: int = 0, *, seed: int = 0) -> Replay:
        """Return a test episode, as `evaluate` records it, with every step in reach."""
        return self.match().replay(episode, seed)

    def match(self, opponent: "Champion | str | os.PathLike[str] | None" = None) -> Match:
        """Return its own game, or a duel with a champion, a champion's path, or `"bot"`."""
        game: Any = self.game
        if isinstance(game, Objective):
            raise JaxevoError(
                "this champion is of a function, and has no game to play. Its value was "
                f"{self.validation_score:g}, and `jaxevo.load(path).genome` is its genome."
            )
        if opponent is None:
            return Match(game, self.policy, self.genome)
        if not hasattr(game, "versus"):
            raise JaxevoError(f"opponent: {game.name} is a game for one, so it has no duels.")
        own = self.player.policy.build(game.as_duel())
        if opponent == BOT:
            return Match(game.as_duel(), own, self.genome)
        rival = opponent if isinstance(opponent, Champion) else load(opponent)
        if rival.game.name != game.name:
            raise JaxevoError(f"opponent: it plays {rival.game.name}, not {game.name}.")
        duel = game.versus(rival.game)
        policy = Pair(own, rival.player.policy.build(duel.rival_game))
        return Match(duel, policy, np.concatenate([self.genome, rival.genome]))

    @single_precision()
    def _repr_html_(self) -> str | None:
        try:
            gif = base64.b64encode(plugins.viewer().animation(self)).decode()
        except JaxevoError:  # there is nothing to draw, so the notebook shows text
            return None
        return f'<img alt="the champion at play" src="data:image/gif;base64,{gif}">'

    @single_precision()
    def export(self, path: str | os.PathLike[str]) -> None:
        """Write its network as an ONNX model."""
        network, path = self.policy, Path(path)
        if not isinstance(network, MLP):
            raise JaxevoError(
                f"only a network can be exported, and this is a {type(network).__name__}."
            )
        if path.suffix.lower() != ".onnx":
            raise JaxevoError(f"--out {path}: the name must end in .onnx.")
        model = onnx_model(
            network, self.genome, {"jaxevo": json.dumps(player_details(self.player))}
        )
        with replacing(path) as file:
            file.write(model)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `load` opens anywhere."""
        with replacing(Path(path)) as file:
            file.write(self.as_bytes())

    def as_bytes(self) -> bytes:
        """Return the contents of that file."""
        details = {
            **player_details(self.player),
            "generation": self.generation,
            "validation_score": self.validation_score,
            "validation_win_rate": self.validation_win_rate,
        }
        return array_bytes("champion", {"genome": self.genome}, details)


def load(path: str | os.PathLike[str], game: str | None = None) -> Champion:
    """Open a champion file, or the one in a run folder. No code that the file names is run.

    So for a game that lives in a file, `game` must say where: as `file.py:Class`.
    `"shipped-board"` is XPilot's advisory board, with the constants that its authors evolved.
    """
    path = Path(path)
    if str(path) == SHIPPED_BOARD and not path.exists():
        settings, duel = BoardSettings(), XPilot(observation="advisors")
        return Champion(Player(duel, settings), settings.build(duel).shipped(), 0, np.nan, np.nan)
    if path.is_dir():
        path /= CHAMPION_FILE
    with reading_arrays(path, "champion") as (arrays, details):
        player, genome = read_player(path, details, game), arrays["genome"]
        genes = player.policy.build(player.game).genes
        if (genome.shape, genome.dtype) != ((genes,), np.float32):
            raise ValueError(f"its network needs {genes} float32 genes")
        return Champion(
            player,
            genome,
            int(details["generation"]),
            float(details["validation_score"]),
            float(details["validation_win_rate"]),
        )


def load_changed(path: str | os.PathLike[str], overrides: Mapping[str, Any]) -> Champion:
    """Open a champion with `--set`, whose `game.name` may say where its game lives."""
    game, changes = split_game_file(overrides)
    return load(path, game).with_settings(changes)
