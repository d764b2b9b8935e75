"""What the algorithms' states have in common."""

import dataclasses
from typing import TypeVar, dataclass_transform

import jax
import jax.numpy as jnp
from jax import Array

from games_jax import random
from games_jax.component import static
from jaxevo.genomes import Bounds, Space

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(static,))
def state_class(cls: type[T]) -> type[T]:
    """Make `cls` a frozen dataclass and a pytree, for a state that has a `static` field.

    Unlike `component`, it checks nothing, since its fields are not settings.
    """
    return jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, eq=False)(cls))


def as_start(space: Space, start: Array) -> Array:
    """Return a genome to start from, in JAX's default floats and within the space's bounds."""
    start = jnp.asarray(start, float)
    if start.shape != (space.genes,):
        raise ValueError(f"start must have shape {(space.genes,)}, not {start.shape}")
    return Bounds.of(space).clip(start)


def next_key(key: Array) -> Array:
    """Return the key that a state keeps after this one. It is none of the keys split from it."""
    return random.fold_in(key, 2**31 - 1)
