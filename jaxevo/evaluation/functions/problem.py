"""A fitness function, as a problem."""

import dataclasses
from typing import Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import random
from games_jax.component import static
from jaxevo.evaluation.layout import Layout
from jaxevo.evaluation.means import mean
from jaxevo.evaluation.problem import Scores
from jaxevo.genomes import Space
from jaxevo.genomes.feasibility import is_infeasible


class BatchedFunction(Protocol):
    """A user's function, in a form that a compiled program can call. A pytree."""

    def values(
        self, keys: Array, genomes: Array, count: Array | None
    ) -> tuple[Array, dict[str, Array], Array]:
        """Return the values and traits of the genomes on their keys, and the calls that it took.

        The keys and the results are [population, episodes]. With a `count`, only so many genomes
        from the first need values.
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
    is_constrained: bool = static(default=False)

    def score(self, key: Array, genomes: Array, count: Array | None = None) -> Scores:
        shape = len(genomes), self.episodes
        if self.shared_episodes:
            keys = jnp.broadcast_to(random.split(key, self.episodes), shape)
        else:
            keys = random.split(key, *shape)
        *figures, calls = self.function.values(keys, genomes, count)
        value, traits = jax.tree.map(mean, figures)
        return self._scores(value, calls)._replace(
            keys=keys[:, 0], traits={"score": value} | traits
        )

    def validate(self, key: Array, genome: Array) -> Scores:
        keys = random.split(key, self.validation_episodes)
        return self._scores(*self.function.mean_value(keys, genome))

    def _scores(self, value: Array, calls: Array) -> Scores:
        """An infeasible genome has a fitness, and so may breed, but no score to be crowned for."""
        merit = self.sign * value
        is_barred = self.is_constrained & is_infeasible(merit)
        return Scores(merit, jnp.where(is_barred, -np.inf, merit), calls)
