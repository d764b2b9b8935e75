"""A portfolio for real genes: restarts of CMA-ES with growing and varied populations."""

import dataclasses
import enum
import functools
import math
from collections.abc import Callable
from typing import ClassVar, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import random
from games_jax.component import Positive, component
from games_jax.indexing import take
from jaxevo.algorithms.real_genes import RealGenesOnly
from jaxevo.algorithms.state import next_key
from jaxevo.algorithms.strategies.cma import CMAConstants, CMAState, constants_for
from jaxevo.algorithms.strategies.cma_es import CMAES
from jaxevo.algorithms.strategies.folding import unfolded
from jaxevo.genomes import Bounds, Space
from jaxevo.operators.ranking import comparable, is_valid

Result = TypeVar("Result")

_SMALL_SHARE, _SCAN_SHARE = 0.5, 0.1  # of the large runs' evaluations
_SCAN_POPULATION, _SWEEPS = 128, 5
_POLISH_SIGMA = 0.01
_FEWEST_GENES_WORTH_BRANCHES = 40  # which add a second to compiling
_HOPELESS_GAP = 8  # from the best so far, in spreads of a generation's fitness


class Regime(enum.IntEnum):
    """What the search is doing."""

    LARGE = 0  # CMA-ES, with four times the population of the last such run
    SMALL = 1  # CMA-ES, with a small population and a small first step
    SCAN = 2  # trying other values for one gene of the best genome at a time
    POLISH = 3  # CMA-ES, from close by what the scan has found


class Leg(NamedTuple):
    """One search between two restarts.

    Attributes:
        regime: Its `Regime`.
        size: The number of its population, among the sizes.
        generation: How many it has had.
        record: Its best fitness of an upper quartile, which is less a matter of luck than the best.
        stalled: Generations since that rose.
        best_before: The best fitness when it began.
    """

    regime: Array
    size: Array
    generation: Array
    record: Array
    stalled: Array
    best_before: Array


class BIPOPState(NamedTuple):
    """The current search, and what the earlier ones have left.

    Attributes:
        cma: The distribution of the current search, or of the last.
        leg: Its progress.
        spent: The evaluations so far in each regime.
        largest: The number of the last large run's size.
        spread: The standard deviation of random genomes.
        best: The best genome so far.
        fitness: That one's.
        is_noisy: Whether the best genome has given another value in a scan.
        key: Decides the restarts.
    """

    cma: CMAState
    leg: Leg
    spent: Array
    largest: Array
    spread: Array
    best: Array
    fitness: Array
    is_noisy: Array
    key: Array


def default_population(genes: int) -> int:
    """Return CMA-ES's own, rounded up to an even number so that two workers share it evenly."""
    return 2 * math.ceil((4 + int(3 * math.log(genes))) / 2)


@functools.cache
def _sizes(genes: int, most: int) -> tuple[int, ...]:
    sizes = [min(default_population(genes), most)]
    while sizes[-1] < most:
        sizes.append(min(2 * sizes[-1], most))
    return tuple(sizes)


@component
class BIPOP(RealGenesOnly):
    """CMA-ES with restarts at varied population sizes, for a function that you know little about.

    It alternates among three kinds of search:

    - Large runs of CMA-ES quadruple their population at each restart, up to the config's
      `population`. They follow the global trend of a function with many local optima.
    - Small runs have small populations and small initial step sizes, to find an optimum that no
      trend leads to. They get about half as many evaluations as the large runs.
    - Scans vary one gene of the best genome at a time, which solves separable functions. They get
      about a tenth as many evaluations as the large runs.

    A run of CMA-ES ends early when it is too far behind the best fitness so far to catch up.

    If the best genome gets a different fitness when a scan scores it again, the function is treated
    as noisy. Only large runs follow, each starting from the previous one's mean. The population
    then grows whenever progress stalls, which averages out the noise.

    Attributes:
        sigma: The initial standard deviation of a large run, relative to that of randomly
            initialised genomes.

    Hansen (2009), "Benchmarking a BI-population CMA-ES on the BBOB-2009 function testbed".
    """

    name: ClassVar[str] = "bipop"
    memory_advice: ClassVar[str] = "use sep_cma_es"

    sigma: Positive = 0.7

    def population_for(self, space: Space, population: int) -> int:
        return max(population, 4)

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> BIPOPState:
        cma = CMAES().init(key, space, population, start)
        lowest, none = jnp.asarray(-np.inf, float), jnp.int32(0)
        # The first run's size is four doublings, which two restarts make, short of the largest.
        first = jnp.int32(max(len(_sizes(space.genes, population)) - 5, 0))
        return BIPOPState(
            cma=dataclasses.replace(cma, sigma=self.sigma * cma.sigma),
            leg=Leg(jnp.int32(Regime.LARGE), first, none, lowest, none, lowest),
            spent=jnp.zeros(len(Regime), float),
            largest=first,
            spread=cma.sigma,
            best=CMAES().candidate(cma) if start is None else jnp.asarray(start, float),
            fitness=lowest,
            is_noisy=jnp.bool(False),
            key=next_key(next_key(key)),
        )

    def asked(self, state: BIPOPState) -> Array:
        sizes = np.array(_sizes(len(state.best), state.cma.population), np.int32)
        scanned = min(_SCAN_POPULATION, state.cma.population)
        return jnp.where(state.leg.regime == Regime.SCAN, scanned, take(sizes, state.leg.size))

    def ask(self, key: Array, state: BIPOPState) -> Array:
        def sampled(cma: CMAState) -> Array:
            samples, spare = CMAES().ask(key, cma), state.cma.population - cma.population
            return jnp.concatenate([samples, lax.broadcast(samples[0], (spare,))])

        is_scan = state.leg.regime == Regime.SCAN
        return lax.cond(is_scan, lambda: _scan(key, state), lambda: _on_few_rows(state, sampled))

    def tell(self, state: BIPOPState, genomes: Array, fitness: Array) -> BIPOPState:
        count, leg = self.asked(state), state.leg
        genomes = jnp.asarray(genomes, float)
        fitness = jnp.where(jnp.arange(len(fitness)) < count, comparable(fitness), -np.inf)
        is_scan, top = leg.regime == Regime.SCAN, fitness.max()
        is_new_value = ~jnp.isclose(fitness[0], state.fitness, 1e-5, 0) & is_valid(state.fitness)
        state = state._replace(
            spent=state.spent.at[leg.regime].add(count),
            best=jnp.where(top > state.fitness, genomes[jnp.argmax(fitness)], state.best),
            fitness=jnp.maximum(top, state.fitness),
            is_noisy=state.is_noisy | (is_scan & is_new_value),
            leg=leg._replace(generation=leg.generation + 1),
        )

        def scanned() -> tuple[BIPOPState, Array]:
            return state, state.is_noisy | (state.leg.generation >= _SWEEPS * len(state.best))

        state, has_ended = lax.cond(
            is_scan, scanned, lambda: _adapted(state, genomes, fitness, count)
        )
        return lax.cond(has_ended, self._restarted, lambda state: state, state)

    def candidate(self, state: BIPOPState) -> Array:
        return jnp.where(state.is_noisy, CMAES().candidate(state.cma), state.best)

    def _restarted(self, state: BIPOPState) -> BIPOPState:
        start_key, size_key, sigma_key = random.split(state.key, 3)
        space, population, leg = state.cma.space, state.cma.population, state.leg
        last = len(_sizes(space.genes, population)) - 1
        large, small, scan, polish = state.spent
        regime = jnp.select(
            [
                state.is_noisy,
                (leg.regime == Regime.SCAN) & (state.fitness > leg.best_before),
                scan + polish <= _SCAN_SHARE * large,
                small < _SMALL_SHARE * large,
            ],
            [Regime.LARGE, Regime.POLISH, Regime.SCAN, Regime.SMALL],
            Regime.LARGE,
        ).astype(np.int32)
        largest = jnp.minimum(state.largest + 2 * (regime == Regime.LARGE), last).astype(np.int32)
        small_size = (random.uniform(size_key) ** 2 * largest).astype(np.int32)
        size = jnp.where(regime == Regime.LARGE, largest, (regime == Regime.SMALL) * small_size)

        shares = self.sigma * jnp.stack([1, 0.01 ** random.uniform(sigma_key), 1, _POLISH_SIGMA])
        fresh = CMAES().init(start_key, space, population)
        mean = jnp.where(regime == Regime.POLISH, unfolded(space, state.best), fresh.mean)
        mean = jnp.where(state.is_noisy, state.cma.mean, mean)
        fresh = dataclasses.replace(fresh, mean=mean, sigma=state.spread * take(shares, regime))
        none = jnp.int32(0)
        return state._replace(
            cma=lax.cond(regime == Regime.SCAN, lambda: state.cma, lambda: fresh),
            leg=Leg(regime, size, none, jnp.full_like(leg.record, -np.inf), none, state.fitness),
            largest=largest,
            key=next_key(state.key),
        )


def _on_few_rows(state: BIPOPState, work: Callable[[CMAState], Result]) -> Result:
    """Do CMA-ES's work on few more rows than this run has, and not on the whole population's.

    There is a branch for each of the three sizes that a large run can have.
    """
    if len(state.best) < _FEWEST_GENES_WORTH_BRANCHES:
        return work(state.cma)
    sizes = _sizes(len(state.best), state.cma.population)
    largest_first = sizes[::-2][:3]
    branches = [
        functools.partial(work, dataclasses.replace(state.cma, population=rows))
        for rows in largest_first
    ]
    halvings = len(sizes) - 1 - state.leg.size
    return lax.switch(jnp.minimum(halvings // 2, len(branches) - 1), branches)


def _adapted(
    state: BIPOPState, genomes: Array, fitness: Array, count: Array
) -> tuple[BIPOPState, Array]:
    """Let CMA-ES learn from a generation, and tell whether its run has ended."""
    (population, genes), leg = genomes.shape, state.leg
    constants = jax.tree.map(
        lambda table: take(jnp.asarray(table, float), leg.size), _tables(genes, population)
    )

    def told(cma: CMAState) -> tuple[CMAState, Array, Array, Array]:
        rows = slice(cma.population)
        own = constants._replace(weights=constants.weights[rows])
        cma = CMAES().told(cma, genomes[rows], fitness[rows], own)
        ranked = -jnp.sort(-fitness[rows])
        quantiles = ranked[0], take(ranked, count // 4), take(ranked, count // 2)
        return dataclasses.replace(cma, population=population), *quantiles

    cma, top, quartile, median = _on_few_rows(state, told)
    stalled = jnp.where(quartile > leg.record, 0, leg.stalled + 1)
    leg = leg._replace(record=jnp.maximum(quartile, leg.record), stalled=stalled)

    width = top - median
    is_hopeless = ~state.is_noisy & (state.fitness - top > _HOPELESS_GAP * width)
    is_exact = width <= 8 * jnp.finfo(width.dtype).eps * abs(top)
    is_stalled = stalled > 30 + 100 * genes / count
    is_stalled &= ~state.is_noisy | (count < population)
    is_over = ((is_hopeless | is_exact) & (leg.generation > genes)) | is_stalled
    return state._replace(cma=cma, leg=leg), is_over | CMAES().has_converged(cma)


@functools.cache
def _tables(genes: int, population: int) -> CMAConstants:
    """Return each constant for each size, with weights of 0 for the rows that it leaves out."""
    each = [constants_for(genes, size, False) for size in _sizes(genes, population)]
    padded = [
        one._replace(weights=np.pad(one.weights, (0, population - len(one.weights))))
        for one in each
    ]
    return jax.tree.map(lambda *values: np.array(values), *padded)


def _scan(key: Array, state: BIPOPState) -> Array:
    """Return the best genome, and others that differ from it in one gene, by steps of all sizes."""
    bounds, shape = Bounds.of(state.cma.space), (state.cma.population, 1)
    steps = 3 * state.spread * random.normal(key, shape) * 0.003 ** random.uniform(key, shape)
    moved = bounds.from_unit(bounds.to_unit(state.best)[None] + steps)
    is_scanned = jnp.arange(len(state.best)) == state.leg.generation % len(state.best)
    return jnp.where(is_scanned[None], moved, state.best[None]).at[0].set(state.best)
