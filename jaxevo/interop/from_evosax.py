"""An evosax algorithm as one of ours."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import SettingError, random
from games_jax.component import component, static
from jaxevo.errors import suggestion
from jaxevo.genomes import Bounds, Space, first_genomes
from jaxevo.interop.libraries import imported

_WORST = 1e30


class EvosaxState(NamedTuple):
    """evosax's `ask` changes its state, and ours does not. So the next genomes wait here."""

    space: Space
    inner: Any
    points: Array
    key: Array  # raw words


@component
class EvosaxAlgorithm:
    """Runs the evosax class that `strategy` names, with its default parameters."""

    name: ClassVar[str] = "evosax"
    sums_over_genomes: ClassVar[bool] = True
    strategy: str = static(default="CMA_ES")

    def __post_init__(self) -> None:
        if self.strategy not in (known := imported("evosax.algorithms").algorithms):
            raise SettingError(
                "strategy", f"evosax has none of that name. {suggestion(self.strategy, known)[:-1]}"
            )

    def _inner(self, population: int, genes: int) -> Any:
        kind = imported("evosax.algorithms").algorithms[self.strategy]
        with jax.core.eval_context():
            algorithm = kind(population_size=population, solution=jnp.zeros(genes))
            return algorithm, algorithm.default_params

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> EvosaxState:
        algorithm, params = self._inner(population, space.genes)
        points = Bounds.of(space).to_unit(first_genomes(key, space, population, start))
        if hasattr(algorithm, "get_mean"):
            inner = algorithm.init(key, points[0], params)
        else:
            inner = algorithm.init(key, points, jnp.full(population, _WORST, np.float32), params)
        return self._asked(EvosaxState(space, inner, points, jax.random.key_data(key)))

    def ask(self, key: Array, state: EvosaxState) -> Array:
        return Bounds.of(state.space).from_unit(state.points)

    def tell(self, state: EvosaxState, genomes: Array, fitness: Array) -> EvosaxState:
        algorithm, params = self._inner(*state.points.shape)
        cost = jnp.where(jnp.isfinite(fitness), -fitness, _WORST)
        inner, _ = algorithm.tell(
            jax.random.wrap_key_data(state.key), state.points, cost, state.inner, params
        )
        told = self._asked(state._replace(inner=inner))
        return jax.tree.map(lambda new, old: jnp.asarray(new, jnp.result_type(old)), told, state)

    def candidate(self, state: EvosaxState) -> Array:
        algorithm, _ = self._inner(*state.points.shape)
        best = getattr(algorithm, "get_mean", None) or algorithm.get_best_solution
        return Bounds.of(state.space).from_unit(best(state.inner))

    def _asked(self, state: EvosaxState) -> EvosaxState:
        algorithm, params = self._inner(*state.points.shape)
        key, ask_key = random.split(jax.random.wrap_key_data(state.key), 2)
        points, inner = algorithm.ask(ask_key, state.inner, params)
        return EvosaxState(state.space, inner, points, jax.random.key_data(key))
