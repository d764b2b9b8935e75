"""An evosax algorithm as one of ours."""

import functools
import math
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import random
from games_jax.component import Options, component, options, static
from jaxevo.algorithms.real_genes import RealGenesOnly
from jaxevo.algorithms.state import as_start
from jaxevo.algorithms.strategies.folding import folded, is_bounded, overshoot, unfolded
from jaxevo.genomes import Space, first_genomes, random_genomes
from jaxevo.interop.evosax_strategies import (
    Recipe,
    built,
    keeps_population,
    require_known,
    require_workable,
)
from jaxevo.operators.ranking import comparable, is_valid

_GAP = 1e-3  # between the finite costs and what stands for an infinite one, relative to their size


class EvosaxState(NamedTuple):
    """evosax's `ask` changes its state, and ours does not. So the next genomes wait here.

    Attributes:
        space: The genomes to search among.
        inner: evosax's state.
        points: The next generation, as [population, genes]. With bounds it is in unit coordinates,
            and not yet folded into them.
        key: The raw words of evosax's next random key.
        perfect: A genome whose fitness was infinite, or else NaN, as [genes].
    """

    space: Space
    inner: Any
    points: Array
    key: Array
    perfect: Array


@component
class EvosaxAlgorithm(RealGenesOnly):
    """Run one of evosax's algorithms.

    evosax knows no bounds, so its samples are folded into them as our own strategies' are. `tell`
    must be given the fitness of the genomes that `ask` returned, in their order. The candidate is
    a distribution's mean, or a population's best, until some genome has an infinite fitness.

    Attributes:
        strategy: Its name in `evosax.algorithms.algorithms`.
        params: Changes to its `default_params`, such as `{"std_init": 0.1}`.
        options: Arguments for its class. A table stands for optax's function of that `name`, and
            a number for a constant schedule.

    Lange (2022), "evosax: JAX-based evolution strategies".
    """

    name: ClassVar[str] = "evosax"
    strategy: str = static(default="CMA_ES")
    params: Options | None = options()
    options: Options | None = options()

    @property
    def _recipe(self) -> Recipe:
        return Recipe(self.strategy, self.options, self.params)

    def __post_init__(self) -> None:
        require_known(self._recipe)

    def population_for(self, space: Space, population: int) -> int:
        """Return the same population, or raise `SettingError` if the strategy cannot take it."""
        require_workable(self._recipe, population, space.genes)
        return population

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> EvosaxState:
        require_workable(self._recipe, population, space.genes)
        algorithm, params = built(self._recipe, population, space.genes)
        key, genomes_key, init_key, ask_key = random.split(key, 4)
        start = None if start is None else as_start(space, start)
        if keeps_population(algorithm):
            points = unfolded(space, first_genomes(genomes_key, space, population, start))
            # It needs a scored population, so the first `tell` makes this state again.
            inner = algorithm.init(init_key, points, jnp.full(population, np.inf, float), params)
        else:
            mean = unfolded(space, first_genomes(genomes_key, space, 1, start)[0])
            points, inner = algorithm.ask(ask_key, algorithm.init(init_key, mean, params), params)
        inner = _typed_as(inner, inner)
        perfect = jnp.full(space.genes, np.nan, float)
        return EvosaxState(space, inner, points.astype(float), jax.random.key_data(key), perfect)

    def ask(self, key: Array, state: EvosaxState) -> Array:
        return folded(state.space, state.points)

    def tell(self, state: EvosaxState, genomes: Array, fitness: Array) -> EvosaxState:
        algorithm, params = built(self._recipe, *state.points.shape)
        key, tell_key, ask_key = random.split(jax.random.wrap_key_data(state.key), 3)
        fitness, old = comparable(fitness), state.inner
        has_population = keeps_population(algorithm)
        known = jnp.append(old.fitness, old.best_fitness) if has_population else old.best_fitness
        cost = _finite_cost(fitness, known)
        if is_bounded(state.space) and not has_population:
            # evosax's first samples are so wide that they wrap around, and can then grow wider.
            # A penalty draws them back, and vanishes as they close in on a point.
            weight = abs(cost - cost.mean()).mean() / math.sqrt(state.space.genes)
            penalty = weight * jnp.sum(overshoot(state.points) ** 2, axis=1)
            cost = _finite_cost(fitness - penalty, known)

        inner, _ = algorithm.tell(tell_key, state.points, cost, old, params)
        if has_population:
            first = algorithm.init(tell_key, state.points, cost, params)
            choose = functools.partial(jnp.where, old.generation_counter == 0)
            inner = jax.tree.map(choose, first.replace(generation_counter=1), inner)
        points, inner = algorithm.ask(ask_key, inner, params)
        # Some strategies end in NaN when they run out of precision. They then stay as they were.
        points, inner = lax.cond(
            is_valid(fitness).any() & jnp.isfinite(points).all(),
            lambda: _typed_as((state.points, old), (points, inner)),
            lambda: _typed_as((state.points, old), self._asked_again(ask_key, state)),
        )

        best = jnp.argmax(fitness)
        perfect = jnp.where(
            fitness[best] == np.inf, jnp.asarray(genomes, float)[best], state.perfect
        )
        return EvosaxState(state.space, inner, points, jax.random.key_data(key), perfect)

    def candidate(self, state: EvosaxState) -> Array:
        algorithm, _ = built(self._recipe, *state.points.shape)
        best = algorithm.get_best_solution if keeps_population(algorithm) else algorithm.get_mean
        genome = folded(state.space, best(state.inner))
        return jnp.where(jnp.isnan(state.perfect), genome, state.perfect)

    def _asked_again(self, key: Array, state: EvosaxState) -> tuple[Array, Any]:
        """Return another generation from the state that made the last, and evosax's state then."""
        algorithm, params = built(self._recipe, *state.points.shape)
        points, inner = algorithm.ask(key, state.inner, params)
        if keeps_population(algorithm):
            fresh = unfolded(state.space, random_genomes(key, state.space, len(points)))
            points = jnp.where(inner.generation_counter > 0, points, fresh)
        return points, inner


def _finite_cost(fitness: Array, known: Array) -> Array:
    """Negate fitness, and put each infinity just beyond the finite costs, `known` ones included.

    Many of evosax's strategies add costs up, and an infinite or a huge one would swamp them.
    """
    costs = jnp.append(-fitness, known)
    is_finite = jnp.isfinite(costs)
    lowest = jnp.where(is_finite.any(), costs.min(where=is_finite, initial=np.inf), 0)
    highest = jnp.where(is_finite.any(), costs.max(where=is_finite, initial=-np.inf), 0)
    gap = _GAP * jnp.maximum(abs(lowest), abs(highest))
    gap = jnp.where(gap > 0, gap, 1)
    return jnp.clip(-fitness, lowest - gap, highest + gap)


def _typed_as(model: Any, tree: Any) -> Any:
    """Make arrays of a model's types. evosax's states hold Python numbers, and change types."""
    return jax.tree.map(lambda old, new: jnp.asarray(new, jnp.result_type(old)), model, tree)
