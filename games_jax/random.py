"""Random numbers from a counter hash: far cheaper than Threefry to run and to compile.

The functions take and return ordinary JAX keys. A draw depends on the key and its position
alone, so it is the same in any batch, on any device, and in JAX's 64-bit mode. They are not fit
for cryptography.

Draws from a key are independent of draws from the keys that `split` and `fold_in` derive from it.
`bits`, `below`, `uniform` and `symmetric` are four views of the same words, so give each a key of
its own.
"""

import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

Shape = tuple[int, ...]

_GOLDEN_RATIO = np.uint32(0x9E3779B9)
# Low-bias multipliers, found by the hash-prospector project's search.
_FIRST, _SECOND = np.uint32(0x21F0AAAD), np.uint32(0x735A2D97)
# `normal` needs a key that `fold_in` does not hand out, and makes it by flipping these bits. Any
# irregular words would do; these are the fractional parts of the roots of 2 and 3.
_NORMAL_TWEAK = np.array([0x6A09E667, 0xBB67AE85], np.uint32)
# Outside `jit`, a draw then compiles once and not once for each operation. Inside, nothing changes.
_as_one_call = functools.partial(jax.jit, inline=True)


def _mix(word: Array, salt: ArrayLike) -> Array:
    word = (word ^ (word >> 16)) * _FIRST + salt
    word = (word ^ (word >> 15)) * _SECOND
    return word ^ (word >> 15)


class Draws(NamedTuple):
    """A key's endless row of draws. Kept in a game's state, it makes one draw very cheap."""

    offset: Array
    salt: Array

    @staticmethod
    def of(key: Array) -> "Draws":
        """Stir a key, since users' seeds differ in a bit or two."""
        words = jax.random.key_data(key)
        offset = _mix(words[-1] + _GOLDEN_RATIO, words[0])
        return Draws(offset, _mix(words[0] + _FIRST, offset))

    def bits(self, position: Array) -> Array:
        """Return the uniform 32-bit word at each position."""
        return _mix(position.astype(np.uint32) * _GOLDEN_RATIO + self.offset, self.salt)

    def uniform(self, position: Array) -> Array:
        """Return the float between 0 and 1 at each position."""
        return _as_uniform(self.bits(position))


@jax.jit
def _hash(key: Array, counter: Array) -> Array:
    return Draws.of(key).bits(counter)


def _as_uniform(word: Array) -> Array:
    return ((word >> 9).astype(np.float32) + 0.5) * 2.0**-23


def _counters(shape: Shape) -> Array:
    return lax.iota(np.uint32, math.prod(shape)).reshape(shape)


def _tweaked(key: Array, tweak: np.ndarray) -> Array:
    words = jax.random.key_data(key)
    return jax.random.wrap_key_data(jnp.stack([words[0], words[-1]]) ^ tweak, impl="threefry2x32")


@_as_one_call
def fold_in(key: Array, data: ArrayLike) -> Array:
    """Derive one new key for each integer in `data`.

    Args:
        key: One key.
        data: Integers, of any shape. Only their lowest 31 bits count.

    Returns:
        Keys, in the shape of `data`.

    >>> fold_in(jax.random.key(0), jnp.arange(3)).shape
    (3,)
    """
    # The top bit keeps these counters apart from those of draws made with the same key.
    first = (jnp.asarray(data).astype(np.uint32) << 1) ^ np.uint32(1 << 31)
    words = _hash(key, jnp.stack([first, first + 1], axis=-1))
    return jax.random.wrap_key_data(words, impl="threefry2x32")


def split(key: Array, *shape: int) -> Array:
    """Derive an array of new keys. Key number i is `fold_in(key, i)`, so use only one of the two.

    Args:
        key: One key.
        *shape: The length of each axis of the result.

    >>> split(jax.random.key(0), 4, 2).shape
    (4, 2)
    """
    return fold_in(key, _counters(shape))


def bits(key: Array, shape: Shape = ()) -> Array:
    """Draw uniform 32-bit words.

    Args:
        key: One key.
        shape: The shape of the result, which is uint32.

    >>> bits(jax.random.key(0), (2, 3)).shape
    (2, 3)
    """
    return _hash(key, _counters(shape))


def below(key: Array, limit: ArrayLike, shape: Shape = ()) -> Array:
    """Draw integers from 0 to `limit` - 1, uniform to within `limit` / 2**32.

    Args:
        key: One key.
        limit: A positive integer, which may be traced.
        shape: The shape of the result, which is int32.

    >>> below(jax.random.key(0), 6, (4,)).tolist()
    [3, 4, 4, 5]
    """
    return lax.rem(bits(key, shape), jnp.asarray(limit).astype(np.uint32)).astype(np.int32)


@_as_one_call(static_argnames="shape")
def uniform(key: Array, shape: Shape = ()) -> Array:
    """Draw floats strictly between 0 and 1.

    Args:
        key: One key.
        shape: The shape of the result, which is float32.

    >>> round(float(uniform(jax.random.key(0), (10_000,)).mean()), 1)
    0.5
    """
    return _as_uniform(bits(key, shape))


@_as_one_call(static_argnames="shape")
def symmetric(key: Array, shape: Shape = ()) -> Array:
    """Draw floats strictly between -1 and 1.

    Args:
        key: One key.
        shape: The shape of the result, which is float32.

    >>> round(float(symmetric(jax.random.key(0), (10_000,)).min()), 1)
    -1.0
    """
    return 2 * uniform(key, shape) - 1


@_as_one_call(static_argnames="shape")
def normal(key: Array, shape: Shape = ()) -> Array:
    """Draw from the standard normal distribution, to within 3e-5, and out to 5.4 deviations.

    Args:
        key: One key.
        shape: The shape of the result, which is float32.

    >>> round(float(normal(jax.random.key(0), (10_000,)).std()), 1)
    1.0
    """
    word = bits(_tweaked(key, _NORMAL_TWEAK), shape)
    return _quantile(_as_uniform(word << 1) / 2, word >> 31 == 1)


def _quantile(share: Array, is_upper: ArrayLike) -> Array:
    """Return where the normal's upper or lower tail of this share begins, up to a half.

    Both formulas are minimax fits. XLA's own logarithm and inverse error function are far slower.
    """
    word = lax.bitcast_convert_type(share, np.int32)
    exponent = ((word >> 23) - 127).astype(np.float32)
    m = (word & (2**23 - 1)).astype(np.float32) * 2.0**-23  # share = (1 + m) * 2**exponent
    bend = (0.44191703 - 0.26717935 * m) + m * m * (0.14842653 - 0.045148982 * m)
    x = jnp.sqrt(-(exponent + m + m * (1 - m) * bend)) - 1  # that sum is log2(share)
    numerator = x * (1.7373483 + x * (1.537355 + x * 0.29292913))
    size = numerator / (1 + x * (1.0774159 + x * 0.2481121))
    return jnp.where(is_upper, size, -size)


def without_keys(tree: Any) -> Any:
    """Replace each key in a pytree by its raw words, which NumPy can hold."""
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if _is_key(leaf) else leaf, tree)


def with_keys(tree: Any, like: Any) -> Any:
    """Undo `without_keys`, for a pytree that had the types of `like`."""

    def wrapped(leaf: Array, model: Any) -> Array:
        return jax.random.wrap_key_data(leaf, impl="threefry2x32") if _is_key(model) else leaf

    return jax.tree.map(wrapped, tree, like)


def _is_key(leaf: Any) -> bool:
    return jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
