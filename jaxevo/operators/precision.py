"""What follows from the width of the floats in use: float32, or float64 in JAX's 64-bit mode."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


def default_float() -> np.dtype:
    """Return the type of genomes, and of the numbers in an algorithm's state."""
    return jax.dtypes.canonicalize_dtype(float)


def sigma_range() -> tuple[float, float]:
    """Return the least and the greatest step size. Their squares still fit in a float."""
    return (1e-12, 1e12) if default_float() == np.float32 else (1e-100, 1e100)


def as_wide_as(genomes: Array, draws: Array) -> Array:
    """Widen random draws, which are always float32, so that what follows is not rounded to that."""
    return draws.astype(jnp.result_type(genomes, float))
