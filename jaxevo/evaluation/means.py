"""An average that can be compared with a threshold, and that does not overflow."""

import jax.numpy as jnp
from jax import Array, lax


def mean(values: Array, where: Array | None = None) -> Array:
    """Average over the last axis, so that n equal whole numbers give exactly that number."""
    values = values.astype(float)
    if where is None:
        where = jnp.ones(values.shape, bool)
    # Scaling by a power of two is exact, and keeps a sum of huge values finite.
    shrink = 2.0 ** -(values.shape[-1] - 1).bit_length()
    total = jnp.sum(values * shrink, axis=-1, where=where)
    # XLA would divide by a known count by multiplying with its rounded reciprocal.
    return total / lax.optimization_barrier(where.sum(axis=-1) * shrink)
