"""Test episodes, which no run trains or validates on: their results, records and replays."""

import dataclasses
import functools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from games_jax import Game, random
from games_jax.component import Count, CountOrZero, component, static
from games_jax.indexing import where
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
from jaxevo.evaluation.problem import require_finite
from jaxevo.policies import Policy
from jaxevo.training.config import Seed
from jaxevo.training.storage import replacing
from jaxevo.training.streams import Stream, seed_words, stream_key
from jaxevo.training.tables import from_table

_EPISODES_PER_CALL = 2**16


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


@dataclasses.dataclass(frozen=True)
class DuelEvaluation(Evaluation):
    """Results of duels, which come in pairs with the sides swapped."""

    wins: int
    losses: int
    draws: int


class Match(NamedTuple):
    """A genome in a game. In a duel between champions, it is both of theirs."""

    game: Game
    policy: Policy
    genome: np.ndarray

    def evaluate(
        self, episodes: int, seed: int, devices: int | None, record: Path | None
    ) -> Evaluation:
        """Play the seed's first test episodes."""
        trial = from_table(_Trial, {"episodes": episodes, "seed": seed, "devices": devices})
        layout = judging_layout(self.policy, claim_devices(trial.devices))
        results = self._play(trial, layout) if record is None else self._record(trial, record)
        scores, wins, steps = (np.concatenate(column) for column in zip(*results, strict=True))
        require_finite(self.game, scores)
        figures: Any = (
            *(trial.episodes, float(scores.mean(dtype=np.float64))),
            *(float(scores.min()), float(scores.max())),
            *(float(wins.mean()), int(steps.sum(dtype=np.int64))),
        )
        if getattr(self.game, "is_duel", False):
            return DuelEvaluation(
                *figures, *(int(np.sum(np.sign(scores) == s)) for s in (1, -1, 0))
            )
        return Evaluation(*figures)

    def replay(self, episode: int, seed: int) -> Replay:
        """Return one test episode, as `evaluate` records it, with every step in reach."""
        claim_devices()
        return Replay(*self, key_of_test_episode(self.game, episode, seed))

    def _play(self, trial: _Trial, layout: Layout) -> Iterator[tuple[Any, Any, Any]]:
        for first in range(0, trial.episodes, _EPISODES_PER_CALL):
            numbers = np.arange(first, min(first + _EPISODES_PER_CALL, trial.episodes))
            played = _play_tests(self, seed_words(trial.seed), numbers, layout)
            yield jax.device_get((played.score, played.won, played.steps))

    def _record(self, trial: _Trial, path: Path) -> Iterator[tuple[Any, Any, Any]]:
        if path.suffix.lower() != ".json":
            raise JaxevoError(f"record: {path} must end in .json.")
        with replacing(path) as file:
            file.write(b'{"episodes": [')
            for number in range(trial.episodes):
                key = key_of_test_episode(self.game, number, trial.seed)
                states, actions = record_episode(*self, key)
                entry = {"score": states.score[-1].item(), **self.game.record(states, actions)}
                file.write((b",\n" if number else b"\n") + json.dumps(entry).encode())
                yield [states.score[-1]], [states.won[-1]], [len(actions)]
            file.write(b"\n]}\n")


def key_of_test_episode(game: Game, episode: int, seed: int) -> Array:
    """Return the key of one of a seed's test episodes, which are numbered from 0."""
    trial = from_table(_Trial, {"episode": episode, "seed": seed})
    return _test_keys(game, seed_words(trial.seed), np.int32(trial.episode))


@jax.jit
def _test_keys(game: Any, words: np.ndarray, number: Any) -> Array:
    stream = stream_key(words, Stream.TEST)
    if not getattr(game, "is_duel", False):
        return random.fold_in(stream, number)
    keys = random.fold_in(stream, number // 2)
    return where(number % 2 == 1, game.swapped(keys), keys)


@functools.partial(jax.jit, static_argnames="layout")
def _play_tests(match: Match, words: np.ndarray, numbers: ArrayLike, layout: Layout) -> Outcome:
    game, policy, genome = match
    return evaluate_one(
        game, policy, jax.numpy.asarray(genome), _test_keys(game, words, numbers), layout
    )
