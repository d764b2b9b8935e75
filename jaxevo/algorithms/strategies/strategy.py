"""What the evolution strategies share: where they start, and how they sample."""

import abc
from typing import Any, ClassVar, Generic, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import SettingError, random
from games_jax.component import static
from games_jax.game import name_of
from games_jax.native import cpu_barrier
from jaxevo.algorithms.real_genes import RealGenesOnly
from jaxevo.algorithms.spread import spread_of
from jaxevo.algorithms.state import as_start, next_key, state_class
from jaxevo.algorithms.strategies.folding import folded, is_bounded, unfolded
from jaxevo.genomes import Bounds, Space, random_genomes

_LEAST_POPULATION = 2


@state_class
class StrategyState:
    """What every evolution strategy keeps.

    Attributes:
        space: The genomes to search among.
        population: The number of samples in a generation.
        mean: Their centre, as [genes]. With bounds it is in unit coordinates, before any folding.
        key: If samples are folded into bounds, the key of the next ones, since a folded genome
            does not tell which sample it came from. Otherwise None.
    """

    space: Space
    population: int = static()
    mean: Array
    key: Array | None


State = TypeVar("State", bound=StrategyState)


class Strategy(RealGenesOnly, abc.ABC, Generic[State]):
    """An evolution strategy: it samples around a mean, and offers that mean as its best guess.

    With bounds, a strategy that `folds` has its samples folded into them to be scored, and learns
    from the samples as they were drawn. `ask` then draws from the state's key and not from the one
    it is given, and `tell` needs the fitness of those very genomes, in their order.

    Any other clips its samples and its mean, and learns from the clipped ones. That is sound only
    if each gene has a step size of its own, which can shrink at a bound while the others do not.
    """

    folds: ClassVar[bool]

    @abc.abstractmethod
    def _first_state(self, spread: Array, **shared: Any) -> State:
        """Add the strategy's own fields to those of a `StrategyState`."""

    @abc.abstractmethod
    def _steps(self, key: Array, state: State) -> Array:
        """Draw each sample's offset from the mean, as [population, genes]."""

    def population_for(self, space: Space, population: int) -> int:
        return max(population, _LEAST_POPULATION)

    def init(self, key: Array, space: Space, population: int, start: Array | None = None) -> State:
        if population < _LEAST_POPULATION:
            raise SettingError("population", f"{name_of(self)} needs at least {_LEAST_POPULATION}")
        genome = random_genomes(key, space, 1)[0] if start is None else as_start(space, start)
        is_folded = self.folds and is_bounded(space)
        return self._first_state(
            spread_of(key, space),
            space=space,
            population=population,
            mean=unfolded(space, genome) if is_folded else Bounds.of(space).to_unit(genome),
            key=next_key(key) if is_folded else None,
        )

    def ask(self, key: Array, state: State) -> Array:
        steps = self._steps(key if state.key is None else state.key, state)
        return _genomes_at(state, state.mean[None] + steps)

    def candidate(self, state: State) -> Array:
        return _genomes_at(state, state.mean)

    def _steps_to(self, genomes: Array, state: State) -> Array:
        """Return the offsets of the samples that these genomes came from."""
        if state.key is None:
            return Bounds.of(state.space).to_unit(jnp.asarray(genomes, float)) - state.mean[None]
        return self._steps(state.key, state)


def _genomes_at(state: StrategyState, points: Array) -> Array:
    if state.key is None:
        return Bounds.of(state.space).from_unit(points)
    return folded(state.space, points)


def key_after(state: StrategyState) -> Array | None:
    """Return the next state's key."""
    return None if state.key is None else next_key(state.key)


def normal_noise(key: Array, count: int, genes: int) -> Array:
    """Draw rows of independent standard normal numbers."""
    return random.normal(key, (count, genes)).astype(float)


def antithetic_noise(key: Array, count: int, genes: int) -> Array:
    """Draw normal rows, of which the second half are the first half's opposites."""
    half = cpu_barrier(normal_noise(key, (count + 1) // 2, genes))
    # A concatenation would compile to scalar code.
    signs = np.array([1, -1], half.dtype)[:, None, None]
    return (half[None] * signs).reshape(-1, genes)[:count]


def weighted_sum(weights: Array, rows: Array) -> Array:
    """Add up rows, at full precision on any device."""
    return jnp.matmul(weights, rows, precision="highest")
