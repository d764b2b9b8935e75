"""CMA-ES with a full covariance. Its root is a Cholesky factor, far cheaper than eigenvectors."""

import itertools
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.component import component
from jaxevo.algorithms.strategies.cma import CovarianceAdaptation
from jaxevo.algorithms.strategies.strategy import weighted_sum

_MANY_GENES = 128
_MOST_BANDS = 4


def _bands(genes: int) -> list[tuple[int, int]]:
    """Cut a triangular matrix into bands of rows, so that products skip most of its zeros."""
    edges = np.linspace(0, genes, min(genes // _MANY_GENES + 1, _MOST_BANDS) + 1).astype(int)
    return list(itertools.pairwise(edges.tolist()))


@component
class CMAES(CovarianceAdaptation):
    """The covariance matrix adaptation evolution strategy (CMA-ES), with a full covariance matrix.

    It learns how the genes depend on each other, uses negative recombination weights (active CMA),
    and adapts its step size by the length of its evolution path. Time and memory grow with the
    square of the number of genes: the state holds two matrices of shape [genes, genes], and `tell`
    needs about six at once.

    Attributes:
        sigma: The initial standard deviation of the samples, relative to that of randomly
            initialised genomes.

    Hansen (2016), "The CMA evolution strategy: a tutorial".

    >>> import jax
    >>> from jaxevo.genomes import Vector
    >>> es, key = CMAES(), jax.random.key(0)
    >>> state = es.init(key, Vector(3), population=8)
    >>> genomes = es.ask(key, state)
    >>> state = jax.jit(es.tell)(state, genomes, -jnp.sum(genomes**2, axis=1))
    >>> genomes.shape, es.candidate(state).shape
    ((8, 3), (3,))
    """

    name: ClassVar[str] = "cma_es"
    is_diagonal: ClassVar[bool] = False
    memory_advice: ClassVar[str] = "use sep_cma_es"

    def shaped(self, root: Array, noise: Array) -> Array:
        noise = lax.optimization_barrier(noise)
        return jnp.hstack(
            [
                weighted_sum(noise[:, :end], root[start:end, :end].T)
                for start, end in _bands(len(root))
            ]
        )

    def whitened(self, root: Array, rows: Array) -> Array:
        return lax.linalg.triangular_solve(root, rows, lower=True, transpose_a=True)

    def squared_lengths(self, root: Array, rows: Array) -> Any:
        # Among many genes, every sample has much the same length.
        return len(root) if len(root) >= _MANY_GENES else super().squared_lengths(root, rows)

    def outer_sum(self, weights: Array, rows: Array) -> Array:
        """Only the lower triangle is kept up, and read."""
        genes = rows.shape[1]
        bands = [
            jnp.pad(
                weighted_sum((weights[:, None] * rows[:, start:end]).T, rows[:, :end]),
                ((0, 0), (0, genes - end)),
            )
            for start, end in _bands(genes)
        ]
        return jnp.vstack(bands)

    def root_of(self, covariance: Array) -> Array:
        return lax.linalg.cholesky(covariance, symmetrize_input=False)
