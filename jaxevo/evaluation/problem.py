"""Problems: what an algorithm's genomes are scored on."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import Game, random
from games_jax.component import Count, component, part, static
from games_jax.game import Overflowing, lined_up, score_sign
from jaxevo.errors import JaxevoError
from jaxevo.evaluation.episode import Rollouts
from jaxevo.evaluation.evaluator import evaluate, evaluate_one
from jaxevo.evaluation.layout import Layout, judging_layout
from jaxevo.evaluation.means import mean
from jaxevo.genomes import Space
from jaxevo.policies import Policy
from jaxevo.user_code import place_of


class Scores(NamedTuple):
    """The results of scoring genomes, averaged over each genome's episodes.

    The fields are vectors for a population, and scalars for a single genome.

    Attributes:
        fitness: The value that the algorithm maximises.
        score: The game's score or the function's value, negated if lower is better.
        steps: The steps that count against the run's budget, in an array of any shape.
        win_rate: The fraction of episodes won.
        keys: The random key of each genome's first episode.
        played: A boolean mask of the genomes that were scored, or None if all of them were.
        traits: Named measurements in their own units, including `score`.
    """

    fitness: Array
    score: Array
    steps: Array
    win_rate: Array | float = 0.0
    keys: Array | None = None
    played: Array | None = None
    traits: dict[str, Array] | None = None


class Problem(Protocol):
    """A pytree through which a trainer scores genomes, on a game or with a fitness function."""

    @property
    def space(self) -> Space:
        """The space of genomes that the problem can score."""

    @property
    def layout(self) -> Layout:
        """The devices on which genomes are scored, and how the work is arranged on them."""

    def score(self, key: Array, genomes: Array, count: Array | None = None) -> Scores:
        """Score a population for training, or only its first `count` genomes if that is given."""

    def validate(self, key: Array, genome: Array) -> Scores:
        """Score one genome on the validation episodes, as a candidate for champion."""


@component
class GameProblem:
    """A policy plays a game."""

    game: Game = part()
    policy: Policy = part()
    layout: Layout = static()
    episodes: Count = static(default=1)
    shared_episodes: bool = static(default=True)
    validation_episodes: Count = static(default=100)
    max_steps: Count | None = None

    @property
    def space(self) -> Space:
        return self.policy

    def play(
        self,
        game: Game,
        policy: Policy,
        genomes: Array,
        keys: Array,
        layout: Layout,
        count: Array | None = None,
    ) -> Rollouts:
        """Call the evaluator."""
        return evaluate(game, policy, genomes, keys, layout, count=count, max_steps=self.max_steps)

    def score(self, key: Array, genomes: Array, count: Array | None = None) -> Scores:
        game, keys = lined_up(self.game, len(genomes)), self.training_keys(key, len(genomes))
        return self.scores_of(self.play(game, self.policy, genomes, keys, self.layout, count), keys)

    def training_keys(self, key: Array, population: int) -> Array:
        """Return [episodes] keys if everyone shares them, and else [population, episodes]."""
        if self.shared_episodes:
            return random.split(key, self.episodes)
        return random.split(key, population, self.episodes)

    def scores_of(self, played: Rollouts, keys: Array) -> Scores:
        """Sum up each genome's training episodes."""
        traits = jax.tree.map(mean, {"score": played.score, "steps": played.steps} | played.traits)
        firsts = jnp.broadcast_to(keys[..., 0], len(played.score))
        return self.means(played)._replace(keys=firsts, traits=traits)

    def validate(self, key: Array, genome: Array) -> Scores:
        keys = random.split(key, self.validation_episodes)
        layout = judging_layout(self.policy, self.layout.devices)
        played = evaluate_one(self.game, self.policy, genome, keys, layout, self.play)
        return self.means(played)._replace(steps=jnp.int32(0))

    def means(self, played: Rollouts) -> Scores:
        """Average over the episodes."""
        score = score_sign(self.game) * mean(played.score)
        return Scores(mean(played.fitness), score, played.steps, mean(played.won))


def rated_by(game: Game, function: Callable[[Any], Any]) -> Game:
    """Return the game with `function(final_state)` as its fitness."""
    game_class: Any = type(game)
    return _rated_class(game_class, function)(**vars(game))


@functools.lru_cache(maxsize=64)
def _rated_class(game_class: type, function: Callable[[Any], Any]) -> type:
    def fitness_of(self: Game, state: Any) -> Array:
        value = function(state)
        if value is None or jnp.shape(value) != ():
            raise JaxevoError(f"{place_of(function)}: a fitness must be one number, not {value!r}.")
        return jnp.asarray(value)

    return type(game_class.__name__, (game_class,), {"fitness_of": fitness_of})


def require_finite(game: object, scores: Any) -> None:
    """Raise `JaxevoError` if a score is not finite, in a game that says what that means."""
    if isinstance(game, Overflowing) and not np.isfinite(scores).all():
        raise JaxevoError(f"{game.non_finite_means}.")
