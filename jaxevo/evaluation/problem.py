"""Problems: what an algorithm's genomes are scored on."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import Game, random
from games_jax.component import Count, component, part, static
from games_jax.game import lined_up, score_sign
from jaxevo.algorithms import Space
from jaxevo.errors import JaxevoError
from jaxevo.evaluation.episode import Outcome
from jaxevo.evaluation.evaluator import evaluate, evaluate_one
from jaxevo.evaluation.layout import Layout, judging_layout
from jaxevo.evaluation.means import mean
from jaxevo.policies import Policy


class Scores(NamedTuple):
    """A population's results: a mean over episodes for each genome, and every episode's steps.

    Here and in a `Verdict`, a score is multiplied by `score_sign`, so that higher is always better.
    """

    fitness: Array
    score: Array
    steps: Array
    keys: Array | None = None  # of each genome's first episode
    played: Array | None = None  # which genomes were scored, if not all
    traits: dict[str, Array] | None = None  # means too, in their own units; `score` is one


class Verdict(NamedTuple):
    """One genome's results on validation episodes."""

    score: Array
    win_rate: Array


class Problem(Protocol):
    """Scores genomes. A `component`."""

    @property
    def space(self) -> Space:
        """The genomes that it can score."""

    @property
    def layout(self) -> Layout:
        """The devices that it scores them on."""

    def score(self, key: Array, genomes: Array, count: Array | None = None) -> Scores:
        """Score a population, for training; with `count`, only so many from the first."""

    def validate(self, key: Array, genome: Array) -> Verdict:
        """Judge a candidate for champion."""


@component
class GameProblem:
    """A policy plays a game."""

    game: Game = part()
    policy: Policy = part()
    layout: Layout = static()
    episodes: Count = static(default=1)
    shared_episodes: bool = static(default=True)
    validation_episodes: Count = static(default=100)

    @property
    def space(self) -> Space:
        return self.policy

    @property
    def play(self) -> Callable[..., Outcome]:
        """The evaluator."""
        return evaluate

    def score(self, key: Array, genomes: Array, count: Array | None = None) -> Scores:
        shape = (self.episodes,) if self.shared_episodes else (len(genomes), self.episodes)
        game = lined_up(self.game, len(genomes))
        keys = random.split(key, *shape)
        played = self.play(game, self.policy, genomes, keys, self.layout, count=count)
        firsts = jnp.broadcast_to(keys[..., 0], len(genomes))
        scores = score_sign(self.game) * mean(played.score)
        traits = jax.tree.map(mean, {"score": played.score, "steps": played.steps} | played.traits)
        return Scores(mean(played.fitness), scores, played.steps, firsts, traits=traits)

    def validate(self, key: Array, genome: Array) -> Verdict:
        keys = random.split(key, self.validation_episodes)
        layout = judging_layout(self.policy, self.layout.devices)
        played = evaluate_one(self.game, self.policy, genome, keys, layout, self.play)
        return Verdict(score_sign(self.game) * mean(played.score), mean(played.won))


def require_finite(game: Any, scores: Any) -> None:
    """Raise `JaxevoError` if a score is not finite, in a game that says what that means."""
    if hasattr(game, "non_finite_means") and not np.isfinite(scores).all():
        raise JaxevoError(f"{game.non_finite_means}.")
