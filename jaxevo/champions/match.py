"""Test episodes, which no run trains or validates on: their results, records and replays."""

import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from games_jax import Game, random
from games_jax.component import Count, CountOrZero, component, static
from games_jax.game import HasHorizon, Recordable, has_won, longest_episode_of
from games_jax.two_players import Contest, is_duel
from jaxevo.config.config import Seed
from jaxevo.config.tables import from_table
from jaxevo.errors import JaxevoError
from jaxevo.evaluation import (
    Layout,
    Replay,
    Rollouts,
    claim_devices,
    computing_in,
    evaluate,
    evaluate_one,
    judging_layout,
    record_episode,
)
from jaxevo.evaluation.devices import Precision
from jaxevo.evaluation.duels import Duel, paired_keys
from jaxevo.evaluation.problem import require_finite
from jaxevo.evaluation.streams import Stream, seed_words, stream_key
from jaxevo.policies import Policy
from jaxevo.storage import replacing, strict_json

_EPISODES_PER_CALL = 2**16


@component
class _Request:
    episodes: Count = static(default=1)
    episode: CountOrZero = static(default=0)
    seed: Seed = static(default=0)
    devices: Count | None = static(default=None)


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """A champion's results on test episodes.

    Attributes:
        episodes: The number of episodes played.
        score_mean: The mean score.
        score_min: The lowest score.
        score_max: The highest score.
        win_rate: The fraction of episodes won, or 0 if the game cannot be won.
        steps: The total number of steps in all the episodes.
        cut_off: The number of episodes that lasted until `max_episode_steps`.
    """

    episodes: int
    score_mean: float
    score_min: float
    score_max: float
    win_rate: float
    steps: int
    cut_off: int


@dataclasses.dataclass(frozen=True)
class DuelEvaluation(Evaluation):
    """An `Evaluation` of duels, which are played in pairs with the sides swapped.

    Attributes:
        wins: The number of duels that the champion won.
        losses: The number of duels that it lost.
        draws: The number of duels that were drawn.
    """

    wins: int
    losses: int
    draws: int


class Match(NamedTuple):
    """A genome in a game. In a duel with an opponent, the policy holds both players."""

    game: Game
    policy: Policy
    genome: np.ndarray
    max_steps: int | None = None
    precision: Precision | None = None

    def evaluate(
        self, episodes: int, seed: int, devices: int | None, record: Path | None
    ) -> Evaluation:
        """Play the seed's first test episodes."""
        request = from_table(_Request, {"episodes": episodes, "seed": seed, "devices": devices})
        layout = judging_layout(self.policy, claim_devices(request.devices))
        with computing_in(self.precision):
            parts = self._play(request, layout) if record is None else self._record(request, record)
            scores, wins, steps = (np.concatenate(column) for column in zip(*parts, strict=True))
        require_finite(self.game, scores)
        result = Evaluation(
            episodes=request.episodes,
            score_mean=float(scores.mean(dtype=np.float64)),
            score_min=float(scores.min()),
            score_max=float(scores.max()),
            win_rate=float(wins.mean()),
            steps=int(steps.sum(dtype=np.int64)),
            cut_off=count_cut_off(self.game, self.max_steps, steps),
        )
        if not is_duel(self.game):
            return result
        won, lost = int(np.sum(scores > 0)), int(np.sum(scores < 0))
        return DuelEvaluation(**vars(result), wins=won, losses=lost, draws=len(scores) - won - lost)

    def replay(self, episode: int, seed: int) -> Replay:
        """Return one test episode, as `evaluate` records it, with every step in reach."""
        claim_devices()
        with computing_in(self.precision):
            key = key_of_test_episode(self.game, episode, seed)
            return Replay(self.game, self.policy, self.genome, key, self.max_steps)

    def _play(self, request: _Request, layout: Layout) -> Iterator[tuple[Any, Any, Any]]:
        for first in range(0, request.episodes, _EPISODES_PER_CALL):
            numbers = np.arange(first, min(first + _EPISODES_PER_CALL, request.episodes))
            played = _play_tests(
                self._replace(precision=None), seed_words(request.seed), numbers, layout
            )
            yield jax.device_get((played.score, played.won, played.steps))

    def _record(self, request: _Request, path: Path) -> Iterator[tuple[Any, Any, Any]]:
        if path.suffix.lower() != ".json":
            raise JaxevoError(f"record: {path} must end in .json.")
        with replacing(path) as file:
            file.write(b'{"episodes": [')
            for number in range(request.episodes):
                key = key_of_test_episode(self.game, number, request.seed)
                states, actions = record_episode(*self[:3], key, self.max_steps)
                entry = {"score": states.score[-1].item(), "actions": actions.tolist()}
                if isinstance(self.game, Recordable):
                    entry = {"score": entry["score"], **self.game.record(states, actions)}
                file.write((b",\n" if number else b"\n") + strict_json(entry).encode())
                yield [states.score[-1]], [has_won(states)[-1]], [len(actions)]
            file.write(b"\n]}\n")


def count_cut_off(game: object, max_steps: int | None, steps: ArrayLike) -> int:
    """Count the episodes that lasted until a limit which is not the game's own."""
    rules = game.rules if isinstance(game, Duel) else game
    if max_steps is None and isinstance(rules, HasHorizon):
        return 0
    return int(np.sum(np.asarray(steps) >= (max_steps or longest_episode_of(rules))))


def key_of_test_episode(game: Game, episode: int, seed: int) -> Array:
    """Return the key of one of a seed's test episodes, which are numbered from 0."""
    request = from_table(_Request, {"episode": episode, "seed": seed})
    return _test_keys(game, seed_words(request.seed), np.int32(request.episode))


@jax.jit
def _test_keys(game: Game, words: np.ndarray, number: Any) -> Array:
    stream = stream_key(words, Stream.TEST)
    if isinstance(game, Contest) and game.is_duel:
        return paired_keys(game, stream, number)
    return random.fold_in(stream, number)


@functools.partial(jax.jit, static_argnames="layout")
def _play_tests(match: Match, words: np.ndarray, numbers: ArrayLike, layout: Layout) -> Rollouts:
    keys, genome = _test_keys(match.game, words, numbers), jax.numpy.asarray(match.genome)
    play = functools.partial(evaluate, max_steps=match.max_steps)
    return evaluate_one(match.game, match.policy, genome, keys, layout, play)
