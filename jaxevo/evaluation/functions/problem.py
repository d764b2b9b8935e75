"""A fitness function, as a problem."""

import dataclasses
from typing import Protocol

import jax
import jax.numpy as jnp
from jax import Array

from games_jax import random
from games_jax.component import static
from jaxevo.evaluation.layout import Layout
from jaxevo.evaluation.means import mean
from jaxevo.evaluation.problem import Scores
from jaxevo.genomes import Space


class BatchedFunction(Protocol):
    """A user's function, in a form that a compiled program can call. A pytree."""

    def values(self, keys: Array, genomes: Array, count: Array) -> tuple[Array, dict[str, Array]]:
        """Return the values and traits of at least the first `count` genomes, on their keys.

        The keys and the results are [population, episodes].
        """

    def mean_value(self, keys: Array, genome: Array) -> tuple[Array, Array]:
        """Return one genome's mean value over these keys, and the calls that this took."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class FunctionProblem:
    """A genome's score is the function's mean over some keys. `sign` is -1 to minimise it."""

    function: BatchedFunction
    space: Space
    layout: Layout = static()
    sign: int = static(default=1)
    episodes: int = static(default=1)
    shared_episodes: bool = static(default=True)
    validation_episodes: int = static(default=1)

    def score(self, key: Array, genomes: Array, count: Array | None = None) -> Scores:
        shape = len(genomes), self.episodes
        if self.shared_episodes:
            keys = jnp.broadcast_to(random.split(key, self.episodes), shape)
        else:
            keys = random.split(key, *shape)
        count = jnp.int32(len(genomes) if count is None else count)
        value, traits = jax.tree.map(mean, self.function.values(keys, genomes, count))
        merit, calls = self.sign * value, count * self.episodes
        return Scores(merit, merit, calls, keys=keys[:, 0], traits={"score": value} | traits)

    def validate(self, key: Array, genome: Array) -> Scores:
        keys = random.split(key, self.validation_episodes)
        value, calls = self.function.mean_value(keys, genome)
        return Scores(self.sign * value, self.sign * value, calls)
