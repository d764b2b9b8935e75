"""The separate random streams that one seed gives."""

import enum

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import random


class Stream(enum.IntEnum):
    """No episode of one stream is ever played in another."""

    START = 0
    TRAINING = 1
    VALIDATION = 2
    TEST = 3


def seed_words(seed: int) -> np.ndarray:
    """Return a seed of up to 64 bits in a form that `jit` can take."""
    return np.array(divmod(seed, 2**32), np.uint32)


def stream_key(words: Array | np.ndarray, stream: Stream) -> Array:
    """Return the key from which all of a stream's draws derive."""
    return random.fold_in(
        jax.random.wrap_key_data(jnp.asarray(words), impl="threefry2x32"), int(stream)
    )
