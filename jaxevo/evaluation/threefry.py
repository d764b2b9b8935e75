"""The draws of `jax.random`, bit for bit, without the loop in which a CPU makes them."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend import core

from jaxevo.evaluation.interpreting import dtype_of, shape_of

_DRAWS = ("random_bits", "random_split", "random_fold_in")
# Threefry-2x32's constants, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".
_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_KEY_PARITY = np.uint32(0x1BD11BDA)
_KEY_INJECTIONS = 5


def is_draw(equation: core.JaxprEqn) -> bool:
    """Tell whether an operation makes keys or 32-bit words from one key, in JAX's default way."""
    if equation.primitive.name not in _DRAWS or any(map(shape_of, equation.invars)):
        return False
    with equation.ctx.manager:  # the settings under which it was traced
        is_default = jax.threefry_partitionable.value
    is_threefry = dtype_of(equation.invars[0]) == jax.random.key_dtype("threefry2x32")
    return is_default and is_threefry and equation.params.get("bit_width", 32) == 32


def drawn(equation: core.JaxprEqn, key: Array, data: Array | None = None) -> Array:
    """Return the result of such an operation. `data` is what `fold_in` folds in."""
    shape, words = shape_of(equation.outvars[0]), jax.random.key_data(key)
    counters = lax.iota(np.uint32, math.prod(shape)).reshape(shape) if data is None else data
    left, right = _encrypted(words[0], words[1], jnp.asarray(counters, np.uint32))
    if equation.primitive.name == "random_bits":
        return lax.optimization_barrier(left ^ right)
    words = lax.optimization_barrier(jnp.stack([left, right], axis=-1))
    return jax.random.wrap_key_data(words, impl="threefry2x32")


def _encrypted(first: Array, second: Array, counters: Array) -> tuple[Array, Array]:
    schedule = first, second, first ^ second ^ _KEY_PARITY
    left, right = first, counters + second
    for injection in range(1, _KEY_INJECTIONS + 1):
        for places in _ROTATIONS[(injection - 1) % 2]:
            left = left + right
            right = ((right << places) | (right >> (32 - places))) ^ left
        left = left + schedule[injection % 3]
        right = right + schedule[(injection + 1) % 3] + np.uint32(injection)
    return left, right
