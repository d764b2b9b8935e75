"""What both forms of CMA-ES share: the constants, the evolution paths and the step size.

The symbols are those of Hansen (2016), "The CMA evolution strategy: a tutorial".
"""

import abc
import dataclasses
import functools
import math
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.component import Positive, component
from games_jax.native import cpu_barrier
from jaxevo.algorithms.state import state_class
from jaxevo.algorithms.strategies.folding import WIDEST_DEVIATION, is_bounded
from jaxevo.algorithms.strategies.strategy import (
    Strategy,
    StrategyState,
    key_after,
    normal_noise,
    weighted_sum,
)
from jaxevo.operators.precision import default_float, sigma_range
from jaxevo.operators.ranking import best_first, comparable, is_valid

_FLAT_GENERATIONS = 20
_SMALLEST_STEP = 8  # in rounding errors of the mean


class CMAConstants(NamedTuple):
    """The default strategy parameters, for a number of genes and a population.

    Attributes:
        weights: The recombination weights, by rank. The better half's add up to 1, and the worse
            half's are negative.
        c_c: The learning rate of the covariance's evolution path.
        c_sigma: The learning rate of the step size's evolution path.
        d_sigma: The damping of the step size.
        c_1: The learning rate of the rank-one update.
        c_mu: The learning rate of the rank-mu update.
    """

    weights: np.ndarray
    c_c: float
    c_sigma: float
    d_sigma: float
    c_1: float
    c_mu: float


@functools.cache
def constants_for(n: int, population: int, is_diagonal: bool) -> CMAConstants:
    """Work out the constants for `n` genes."""
    raw = math.log((population + 1) / 2) - np.log(np.arange(1, population + 1))
    positive, negative = np.maximum(raw, 0), np.minimum(raw, 0)
    mu_eff = float(positive.sum() ** 2 / (positive**2).sum())
    mu_eff_minus = float(negative.sum() ** 2 / (negative**2).sum())

    speed_up = (n + 2) / 3 if is_diagonal else 1.0  # a diagonal has less to learn
    c_1 = min(speed_up * 2 / ((n + 1.3) ** 2 + mu_eff), 0.5)
    c_mu = min(speed_up * 2 * (0.25 + mu_eff + 1 / mu_eff - 2) / ((n + 2) ** 2 + mu_eff), 1 - c_1)
    c_sigma = (mu_eff + 2) / (n + mu_eff + 3)

    alpha_mu = 1 + c_1 / c_mu
    alpha_mu_eff = 1 + 2 * mu_eff_minus / (mu_eff + 2)
    alpha_pos_def = (1 - c_1 - c_mu) / (n * c_mu)
    alpha = min(alpha_mu, alpha_mu_eff, alpha_pos_def)
    return CMAConstants(
        weights=positive / positive.sum() - alpha * negative / negative.sum(),
        c_c=(4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n),
        c_sigma=c_sigma,
        d_sigma=1 + 2 * max(math.sqrt((mu_eff - 1) / (n + 1)) - 1, 0) + c_sigma,
        c_1=c_1,
        c_mu=c_mu,
    )


@state_class
class CMAState(StrategyState):
    """The distribution of the next samples, and the paths that it has taken.

    Attributes:
        sigma: The step size.
        covariance: C, as [genes, genes], of which only the lower triangle is kept up. In the
            diagonal form it is [genes].
        root: A matrix that, times its own transpose, is C. It has C's shape.
        p_c: The evolution path of the covariance, as [genes].
        p_sigma: The evolution path of the step size, as [genes].
        generation: How many generations it has learnt from.
        stalled: How many generations in a row have told it nothing.
    """

    sigma: Array
    covariance: Array
    root: Array
    p_c: Array
    p_sigma: Array
    generation: Array
    stalled: Array


@component
class CovarianceAdaptation(Strategy[CMAState]):
    """CMA-ES, but for the matrix arithmetic, which a subclass supplies.

    Attributes:
        sigma: The first standard deviation of the samples, relative to that of random genomes.
    """

    folds: ClassVar[bool] = True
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
        """Return each row's squared Mahalanobis length."""
        return jnp.sum(self.whitened(root, rows) ** 2, axis=1)

    def ask(self, key: Array, state: CMAState) -> Array:
        return cpu_barrier(super().ask(key, state))

    def tell(self, state: CMAState, genomes: Array, fitness: Array) -> CMAState:
        population, n = genomes.shape
        return self.told(state, genomes, fitness, constants_for(n, population, self.is_diagonal))

    def told(
        self, state: CMAState, genomes: Array, fitness: Array, constants: CMAConstants
    ) -> CMAState:
        """As `tell`, with constants that may be traced."""
        n, (defaults, c_c, c_sigma, d_sigma, c_1, c_mu) = genomes.shape[1], constants
        fitness = comparable(fitness)
        has_parents = is_valid(fitness).any()

        # Selection and recombination.
        y = self._steps_to(genomes, state) / state.sigma
        weights = _recombination_weights(fitness, defaults)
        positive = jnp.maximum(weights, 0)
        mu_eff = 1 / jnp.where(has_parents, jnp.sum(positive**2), 1)
        y_w = weighted_sum(positive, y)

        # Step-size control.
        z_w = self.whitened(state.root, y_w[None])[0]
        p_sigma = (1 - c_sigma) * state.p_sigma + jnp.sqrt(c_sigma * (2 - c_sigma) * mu_eff) * z_w
        chi_n = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))
        relative_length = jnp.linalg.norm(p_sigma) / chi_n
        sigma = state.sigma * jnp.exp(jnp.minimum(c_sigma / d_sigma * (relative_length - 1), 1))
        sigma = jnp.clip(sigma, *sigma_range())

        # Covariance matrix adaptation.
        path_variance = 1 - (1 - c_sigma) ** (2 * (state.generation.astype(float) + 1))
        h_sigma = (relative_length < (1.4 + 2 / (n + 1)) * jnp.sqrt(path_variance)).astype(float)
        p_c = (1 - c_c) * state.p_c + h_sigma * jnp.sqrt(c_c * (2 - c_c) * mu_eff) * y_w
        delta_h = (1 - h_sigma) * c_c * (2 - c_c)
        decay = 1 + c_1 * delta_h - c_1 - c_mu * defaults.sum()
        weights *= jnp.where(weights < 0, n / (self.squared_lengths(state.root, y) + 1e-8), 1)
        rank_one = self.outer_sum(jnp.full(1, c_1, float), p_c[None])
        covariance = decay * state.covariance + rank_one + self.outer_sum(c_mu * weights, y)
        if is_bounded(state.space):
            covariance = self._narrowed(covariance, WIDEST_DEVIATION / sigma)
        root = self.root_of(covariance)

        is_sound = has_parents & jnp.isfinite(root).all()
        worst = jnp.min(fitness, where=is_valid(fitness), initial=np.inf)
        p_sigma = jnp.nan_to_num(p_sigma, posinf=0, neginf=0)
        return dataclasses.replace(
            state,
            mean=state.mean + state.sigma * y_w,
            sigma=jnp.where(has_parents, sigma, state.sigma),
            covariance=jnp.where(is_sound, covariance, state.covariance),
            root=jnp.where(is_sound, root, state.root),
            p_c=jnp.where(is_sound, p_c, 0),
            p_sigma=jnp.where(has_parents, p_sigma, state.p_sigma),
            generation=state.generation + has_parents,
            stalled=jnp.where(is_sound & (fitness.max() > worst), 0, state.stalled + 1),
            key=key_after(state),
        )

    def has_converged(self, state: CMAState) -> Array:
        least, greatest = sigma_range()
        deviations = state.sigma * jnp.sqrt(self._variances(state.covariance))
        resolution = _SMALLEST_STEP * np.finfo(default_float()).eps * abs(state.mean) + least
        is_flat = state.stalled >= _FLAT_GENERATIONS
        return (deviations < resolution).all() | is_flat | (deviations.max() > greatest / 2)

    def _first_state(self, spread: Array, **shared: Any) -> CMAState:
        n = shared["space"].genes
        identity = jnp.ones(n, float) if self.is_diagonal else jnp.eye(n, dtype=float)
        return CMAState(
            **shared,
            sigma=self.sigma * spread,
            covariance=identity,
            root=identity,
            p_c=jnp.zeros(n, float),
            p_sigma=jnp.zeros(n, float),
            generation=jnp.int32(0),
            stalled=jnp.int32(0),
        )

    def _steps(self, key: Array, state: CMAState) -> Array:
        noise = normal_noise(key, state.population, state.space.genes)
        if state.key is not None:
            noise = cpu_barrier(noise)  # `ask` and `tell` then share one draw
        return state.sigma * self.shaped(state.root, noise)

    def _variances(self, covariance: Array) -> Array:
        return covariance if self.is_diagonal else jnp.diagonal(covariance)

    def _narrowed(self, covariance: Array, widest: Array) -> Array:
        """Scale down each gene whose standard deviation is over `widest`."""
        deviations = jnp.sqrt(self._variances(covariance))
        factors = jnp.where(deviations > widest, widest / deviations, 1)
        return covariance * (factors**2 if self.is_diagonal else factors[:, None] * factors[None])


def _recombination_weights(fitness: Array, by_rank: np.ndarray) -> Array:
    """Give each sample the weight of its rank. Failures leave their positive weights to the rest.

    Ties keep the order of the samples, which is random, so on a plateau the paths are those of a
    random walk and the step size holds. Sharing the weights among ties would shrink it.
    """
    weights = jnp.zeros_like(fitness).at[best_first(fitness)].set(jnp.asarray(by_rank, float))
    positive = jnp.where(is_valid(fitness), jnp.maximum(weights, 0), 0)
    total = positive.sum()
    return jnp.minimum(weights, 0) + positive / jnp.where(total > 0, total, 1)
