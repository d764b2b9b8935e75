"""CMA-ES with a diagonal covariance."""

from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from games_jax.component import component
from jaxevo.algorithms.strategies.cma import CovarianceAdaptation
from jaxevo.algorithms.strategies.strategy import weighted_sum


@component
class SepCMAES(CovarianceAdaptation):
    """Separable CMA-ES, which has a diagonal covariance matrix.

    It learns each gene's scale, and does so faster than `CMAES`, but it does not learn how genes
    depend on each other. Time and memory are linear in the number of genes.

    Attributes:
        sigma: The initial standard deviation of the samples, relative to that of randomly
            initialised genomes.

    Ros and Hansen (2008), "A simple modification in CMA-ES achieving linear time and space
    complexity".
    """

    name: ClassVar[str] = "sep_cma_es"
    is_diagonal: ClassVar[bool] = True

    def shaped(self, root: Array, noise: Array) -> Array:
        return noise * root[None]

    def whitened(self, root: Array, rows: Array) -> Array:
        return rows * (1 / root)[None]

    def outer_sum(self, weights: Array, rows: Array) -> Array:
        return weighted_sum(weights, rows * rows)

    def root_of(self, covariance: Array) -> Array:
        least = 1e8 * jnp.finfo(covariance.dtype).tiny  # so that whitening cannot overflow
        return jnp.sqrt(jnp.maximum(covariance, least))
