"""The plainest space: so many numbers, which may stand for the arrays of a pytree."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import Dial, SettingError, random
from games_jax.component import Count, Finite, Positive, component, static


@component
class Vector:
    """Random genomes are normal around `centre`, by `spread`, or uniform within `bounds`.

    `bounds` is one [low, high] for all genes, or one for each.

    >>> Vector(3, bounds=[(-5, 5)]).init(jax.random.key(0)).shape
    (3,)
    """

    genes: Count = static()
    bounds: tuple[tuple[Finite, Finite], ...] = static(default=())
    spread: Positive = 1.0
    centre: Any = None

    def __post_init__(self) -> None:
        if len(self.bounds) not in (0, 1, self.genes) or any(
            low > high for low, high in self.bounds
        ):
            raise SettingError("bounds", f"give one rising [low, high], or {self.genes} of them")

    @property
    def gene_dials(self) -> tuple[Dial, ...]:
        """Each gene's range, if they have any."""
        dials = tuple(Dial(f"gene_{index}", *ends) for index, ends in enumerate(self.bounds))
        return dials * self.genes if len(dials) == 1 else dials

    def init(self, key: Array) -> Array:
        if self.bounds:
            low, high = np.array(self.bounds, np.float32).T
            return random.uniform(key, (self.genes,)) * (high - low) + low
        return self.spread * random.normal(key, (self.genes,)) + (
            0 if self.centre is None else self.centre
        )


def _is_evolved(leaf: Any) -> bool:
    return isinstance(leaf, float) or jnp.issubdtype(getattr(leaf, "dtype", int), np.floating)


def genome_of(tree: Any) -> np.ndarray:
    """Return a pytree's floats as one genome. Other leaves, such as functions, do not evolve."""
    leaves = [np.ravel(leaf) for leaf in jax.tree.leaves(tree) if _is_evolved(leaf)]
    return np.concatenate([np.zeros(0), *leaves], dtype=np.float32)


def tree_of(genome: Any, like: Any) -> Any:
    """Return `like`, with a genome's values in place of its floats.

    >>> tree_of(np.arange(3.0), {"a": np.zeros((1, 2)), "b": 0.0, "size": 7})
    {'a': array([[0., 1.]]), 'b': array(2.), 'size': 7}
    """
    leaves, structure = jax.tree.flatten(like)
    end = 0
    for index, leaf in enumerate(leaves):
        if _is_evolved(leaf):
            start, end = end, end + np.size(leaf)
            leaves[index] = genome[start:end].reshape(np.shape(leaf))
    return jax.tree.unflatten(structure, leaves)
