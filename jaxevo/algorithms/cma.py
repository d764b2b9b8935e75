"""What both forms of CMA-ES share, after Hansen's tutorial (2016): rates, paths and step size."""

import abc
import functools
import math
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import random
from games_jax.component import Positive, component
from games_jax.native import cpu_barrier
from jaxevo.algorithms.strategy import (
    SIGMA_RANGE,
    Start,
    Strategy,
    by_rank,
    steps_from,
    weighted_sum,
)
from jaxevo.genomes import Bounds, Space

_FLAT_GENERATIONS = 20
_SMALLEST_STEP = 1e-6  # of the mean's size: float32 cannot tell smaller ones apart


class Rates(NamedTuple):
    """The default constants, for a number of genes and a population."""

    weights: np.ndarray  # by rank; the worse half's are negative
    effective: float  # the number of parents that the positive weights amount to
    path: float
    sigma_path: float
    damping: float
    rank_one: float
    rank_mu: float


@functools.cache
def rates_for(genes: int, population: int, speed_up: float) -> Rates:
    """Work the constants out. A diagonal matrix can learn `speed_up` times as fast."""
    raw = math.log((population + 1) / 2) - np.log(np.arange(1, population + 1))
    good, bad = np.maximum(raw, 0), np.minimum(raw, 0)
    effective, effective_bad = (float(part.sum() ** 2 / (part**2).sum()) for part in (good, bad))
    rank_one = min(speed_up * 2 / ((genes + 1.3) ** 2 + effective), 0.5)
    rank_mu: float = (
        speed_up * 2 * (0.25 + effective + 1 / effective - 2) / ((genes + 2) ** 2 + effective)
    )
    rank_mu = min(rank_mu, 1 - rank_one)
    keeps_it_positive = (1 - rank_one - rank_mu) / (genes * rank_mu)
    negative: float = min(
        1 + rank_one / rank_mu, 1 + 2 * effective_bad / (effective + 2), keeps_it_positive
    )
    sigma_path = (effective + 2) / (genes + effective + 3)
    return Rates(
        weights=(good / good.sum() - negative * bad / bad.sum()).astype(np.float32),
        effective=effective,
        path=(4 + effective / genes) / (genes + 4 + 2 * effective / genes),
        sigma_path=sigma_path,
        damping=1 + 2 * max(math.sqrt((effective - 1) / (genes + 1)) - 1, 0) + sigma_path,
        rank_one=rank_one,
        rank_mu=rank_mu,
    )


class CMAState(NamedTuple):
    """`root` times its own transpose is the covariance. Either may be just a diagonal."""

    space: Space
    mean: Array
    sigma: Array
    covariance: Array
    root: Array
    path: Array
    sigma_path: Array
    generation: Array
    stalled: Array  # generations that have told it nothing
    places: Array


@component
class CovarianceAdaptation(Strategy, abc.ABC):
    """A subclass supplies the matrix arithmetic."""

    is_diagonal: ClassVar[bool]
    sigma: Positive = 1.0

    @abc.abstractmethod
    def shaped(self, root: Array, noise: Array) -> Array:
        """Give rows of normal noise the covariance."""

    @abc.abstractmethod
    def whitened(self, root: Array, rows: Array) -> Array:
        """Undo `shaped`."""

    @abc.abstractmethod
    def outer_sum(self, weights: Array, rows: Array) -> Array:
        """Return the weighted sum of each row's outer product with itself."""

    @abc.abstractmethod
    def root_of(self, covariance: Array) -> Array:
        """Return a root, with NaN in it if there is none."""

    def squared_lengths(self, root: Array, rows: Array) -> Any:
        """Measure rows by the covariance."""
        return jnp.sum(self.whitened(root, rows) ** 2, axis=1)

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> CMAState:
        mean, spread = Start.of(key, space, start)
        identity = jnp.ones(space.genes) if self.is_diagonal else jnp.eye(space.genes)
        zeros, zero = jnp.zeros_like(mean), jnp.int32(0)
        return CMAState(
            space,
            mean,
            self.sigma * spread,
            identity,
            identity,
            zeros,
            zeros,
            zero,
            zero,
            jnp.zeros((population, 0)),
        )

    def ask(self, key: Array, state: CMAState) -> Array:
        steps = self.shaped(state.root, random.normal(key, (len(state.places), state.space.genes)))
        return cpu_barrier(Bounds.of(state.space).from_unit(state.mean[None] + state.sigma * steps))

    def tell(self, state: CMAState, genomes: Array, fitness: Array) -> CMAState:
        count, genes = genomes.shape
        rates = rates_for(genes, count, (genes + 2) / 3 if self.is_diagonal else 1)
        steps, weights = steps_from(state, genomes) / state.sigma, by_rank(fitness, rates.weights)
        step = weighted_sum(by_rank(fitness, np.maximum(rates.weights, 0)), steps)

        def faded(path: Array, rate: float, addition: Array) -> Array:
            return (1 - rate) * path + math.sqrt(rate * (2 - rate) * rates.effective) * addition

        sigma_path = faded(
            state.sigma_path, rates.sigma_path, self.whitened(state.root, step[None])[0]
        )
        normal_length = math.sqrt(genes) * (1 - 1 / (4 * genes) + 1 / (21 * genes**2))
        stretch = jnp.linalg.norm(sigma_path) / normal_length
        warmth = jnp.sqrt(1 - (1 - rates.sigma_path) ** (2.0 * (state.generation + 1)))
        is_steady = stretch < (1.4 + 2 / (genes + 1)) * warmth
        path = faded(state.path, rates.path, is_steady * step)

        lost = ~is_steady * rates.path * (2 - rates.path)
        kept = 1 + rates.rank_one * (lost - 1) - rates.rank_mu * float(rates.weights.sum())
        weights *= jnp.where(
            weights < 0, genes / (self.squared_lengths(state.root, steps) + 1e-8), 1
        )
        covariance = kept * state.covariance + self.outer_sum(
            jnp.full(1, rates.rank_one), path[None]
        )
        covariance += self.outer_sum(rates.rank_mu * weights, steps)
        root = self.root_of(covariance)
        is_sound = jnp.isfinite(root).all()
        sigma = state.sigma * jnp.exp(
            jnp.minimum(rates.sigma_path / rates.damping * (stretch - 1), 1)
        )
        has_differences = jnp.nanmax(fitness) > jnp.nanmin(fitness)
        return state._replace(
            mean=state.mean + state.sigma * step,
            sigma=jnp.clip(sigma, *SIGMA_RANGE),
            covariance=jnp.where(is_sound, covariance, state.covariance),
            root=jnp.where(is_sound, root, state.root),
            path=jnp.where(is_sound, path, 0),
            sigma_path=jnp.nan_to_num(sigma_path, posinf=0, neginf=0),
            generation=state.generation + 1,
            stalled=jnp.where(is_sound & has_differences, 0, state.stalled + 1),
        )

    def has_converged(self, state: CMAState) -> Array:
        variances = state.covariance if self.is_diagonal else jnp.diagonal(state.covariance)
        deviations = state.sigma * jnp.sqrt(variances)
        is_tiny = (deviations < _SMALLEST_STEP * abs(state.mean) + SIGMA_RANGE[0]).all()
        return (
            is_tiny | (state.stalled >= _FLAT_GENERATIONS) | (deviations.max() > SIGMA_RANGE[1] / 2)
        )
