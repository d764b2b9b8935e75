"""A trained player: its file, its moves and its results on test episodes."""

import base64
import dataclasses
import functools
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from games_jax import GAMES, Game, random
from games_jax.component import Count, CountOrZero, component, part, static
from jaxevo import plugins
from jaxevo.errors import JaxevoError
from jaxevo.evaluation import (
    Layout,
    Outcome,
    Replay,
    claim_devices,
    evaluate_one,
    judging_layout,
    record_episode,
)
from jaxevo.evaluation.devices import single_precision
from jaxevo.evaluation.problem import require_finite
from jaxevo.policies import POLICIES, Policy
from jaxevo.policies.policy import PolicySettings
from jaxevo.training.config import Seed
from jaxevo.training.storage import reading_arrays, replacing, write_arrays
from jaxevo.training.streams import Stream, seed_words, stream_key
from jaxevo.training.tables import from_table, overridden, to_table

CHAMPION_FILE = "champion.safetensors"
_EPISODES_PER_CALL = 2**16


@component
class Player:
    """All that gives a genome its meaning."""

    game: Game = part(kinds=GAMES)
    policy: PolicySettings = part(kinds=POLICIES)


@component
class _Trial:
    episodes: Count = static(default=1)
    episode: CountOrZero = static(default=0)
    seed: Seed = static(default=0)
    devices: Count | None = static(default=None)


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """Results on test episodes. `steps` is their total."""

    episodes: int
    score_mean: float
    score_min: float
    score_max: float
    win_rate: float
    steps: int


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

    @single_precision()
    def act(self, observation: ArrayLike) -> Any:
        """Return the action for one observation: an integer, or a list of floats."""
        observation = np.asarray(observation, np.float32)
        if observation.shape != (self.game.observation_size,):
            raise JaxevoError(
                f"an observation of {self.game.name} is {self.game.observation_size} numbers, "
                f"not an array of shape {observation.shape}."
            )
        claim_devices()
        return _act(self.policy, self.genome, observation).tolist()

    def with_settings(self, overrides: Mapping[str, Any]) -> "Champion":
        """Return this champion in a changed game, such as `{"game.size": 12}`."""
        player = from_table(Player, overridden(to_table(self.player), overrides))
        if player.policy.build(player.game) != self.policy or player.game.name != self.game.name:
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
    ) -> Evaluation:
        """Play test episodes, which no run trains or validates on.

        `record` names a JSON file in which to keep each episode's moves and random draws.
        """
        trial = from_table(_Trial, {"episodes": episodes, "seed": seed, "devices": devices})
        layout = judging_layout(self.policy, claim_devices(trial.devices))
        results = self._play(trial, layout) if record is None else self._record(trial, Path(record))
        scores, wins, steps = (np.concatenate(column) for column in zip(*results, strict=True))
        require_finite(self.game, scores)
        return Evaluation(
            episodes=trial.episodes,
            score_mean=float(scores.mean(dtype=np.float64)),
            score_min=float(scores.min()),
            score_max=float(scores.max()),
            win_rate=float(wins.mean()),
            steps=int(steps.sum(dtype=np.int64)),
        )

    def _play(self, trial: _Trial, layout: Layout) -> Iterator[tuple[Any, Any, Any]]:
        for first in range(0, trial.episodes, _EPISODES_PER_CALL):
            numbers = np.arange(first, min(first + _EPISODES_PER_CALL, trial.episodes))
            words = seed_words(trial.seed)
            played = _play_tests(self.game, self.policy, self.genome, words, numbers, layout)
            yield jax.device_get((played.score, played.won, played.steps))

    def _record(self, trial: _Trial, path: Path) -> Iterator[tuple[Any, Any, Any]]:
        if path.suffix.lower() != ".json":
            raise JaxevoError(f"record: {path} must end in .json.")
        with replacing(path) as file:
            file.write(b'{"episodes": [')
            for number in range(trial.episodes):
                key = key_of_test_episode(number, trial.seed)
                states, actions = record_episode(self.game, self.policy, self.genome, key)
                entry = {"score": states.score[-1].item(), **self.game.record(states, actions)}
                file.write((b",\n" if number else b"\n") + json.dumps(entry).encode())
                yield [states.score[-1]], [states.won[-1]], [len(actions)]
            file.write(b"\n]}\n")

    def replay(self, episode: int = 0, *, seed: int = 0) -> Replay:
        """Return a test episode, as `evaluate` records it, with every step in reach."""
        claim_devices()
        return Replay(self.game, self.policy, self.genome, key_of_test_episode(episode, seed))

    @single_precision()
    def _repr_html_(self) -> str:
        gif = base64.b64encode(plugins.viewer().animation(self)).decode()
        return f'<img alt="the champion at play" src="data:image/gif;base64,{gif}">'

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `load` opens anywhere."""
        details = {
            **player_details(self.player),
            "generation": self.generation,
            "validation_score": self.validation_score,
            "validation_win_rate": self.validation_win_rate,
        }
        write_arrays(Path(path), "champion", {"genome": self.genome}, details)


def load(path: str | os.PathLike[str]) -> Champion:
    """Open a champion file, or the one in a run folder. No code that the file names is run."""
    path = Path(path)
    if path.is_dir():
        path /= CHAMPION_FILE
    with reading_arrays(path, "champion") as (arrays, details):
        player, genome = read_player(path, details), arrays["genome"]
        genes = player.policy.build(player.game).genes
        if (genome.shape, genome.dtype) != ((genes,), np.float32):
            raise ValueError(f"its network needs {genes} float32 genes")
        return Champion(
            player,
            genome,
            details["generation"],
            details["validation_score"],
            details["validation_win_rate"],
        )


def game_from(table: Mapping[str, Any], overrides: Mapping[str, Any]) -> Game:
    """Build a game from its table, with changes such as `{"game.size": 12}`."""
    return from_table(
        Player, overridden({"game": table, "policy": {"name": "mlp"}}, overrides)
    ).game


def player_details(player: Player) -> dict[str, Any]:
    """Return what a file must hold for `read_player`."""
    return {"player": to_table(player), "rules_version": player.game.rules_version}


def read_player(path: Path, details: Mapping[str, Any]) -> Player:
    """Rebuild the game and policy that a file describes."""
    try:
        player = from_table(Player, details["player"])
    except JaxevoError as error:
        raise JaxevoError(f"{path}: {error}") from None
    if details["rules_version"] != player.game.rules_version:
        raise JaxevoError(
            f"{path} plays version {details['rules_version']} of {player.game.name}'s rules, and "
            f"this jaxevo has version {player.game.rules_version}. Upgrade jaxevo."
        )
    return player


def key_of_test_episode(episode: int, seed: int) -> Array:
    """Return the key of one of a seed's test episodes, which are numbered from 0."""
    trial = from_table(_Trial, {"episode": episode, "seed": seed})
    return _test_keys(seed_words(trial.seed), np.int32(trial.episode))


@jax.jit
def _test_keys(words: np.ndarray, number: ArrayLike) -> Array:
    return random.fold_in(stream_key(words, Stream.TEST), number)


@functools.partial(jax.jit, static_argnames="layout")
def _play_tests(
    game: Game, policy: Policy, genome: Array, words: np.ndarray, numbers: Array, layout: Layout
) -> Outcome:
    return evaluate_one(game, policy, genome, _test_keys(words, numbers), layout)


@jax.jit
def _act(policy: Policy, genome: Array, observation: Array) -> Array:
    return policy.act(policy.decode(genome), policy.blank_memory(), observation)[0]
