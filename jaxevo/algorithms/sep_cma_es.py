"""CMA-ES with a diagonal covariance (Ros and Hansen, 2008)."""

from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from games_jax.component import component
from jaxevo.algorithms.cma import CovarianceAdaptation
from jaxevo.algorithms.strategy import weighted_sum


@component
class SepCMAES(CovarianceAdaptation):
    """Learn each gene's own scale. Time and memory are linear in the genes."""

    name: ClassVar[str] = "sep_cma_es"
    is_diagonal: ClassVar[bool] = True

    def shaped(self, root: Array, noise: Array) -> Array:
        return noise * root[None]

    def whitened(self, root: Array, rows: Array) -> Array:
        return rows * (1 / root)[None]

    def outer_sum(self, weights: Array, rows: Array) -> Array:
        return weighted_sum(weights, rows * rows)

    def root_of(self, covariance: Array) -> Array:
        return jnp.sqrt(jnp.maximum(covariance, 1e-30))
