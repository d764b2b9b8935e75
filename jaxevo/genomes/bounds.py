"""The range of each gene, in a space that has one."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.genomes.space import Bounded, Space


def rounded_inward(low: np.ndarray, high: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, ...]:
    """Return the nearest ends of this type that do not lie outside the exact ones."""
    near_low, near_high = low.astype(dtype), high.astype(dtype)
    inner_low = np.where(near_low < low, np.nextafter(near_low, near_high), near_low)
    return inner_low, np.where(near_high > high, np.nextafter(near_high, inner_low), near_high)


class Bounds(NamedTuple):
    """Maps genomes to and from unit coordinates, in which each bounded gene runs from -1 to 1.

    Algorithms search in those, so that their default step sizes suit any units. Without bounds,
    the two are the same.

    Attributes:
        low: The least value of all genes, as [1], or of each, as [genes]. None without bounds.
        high: The greatest.
    """

    low: np.ndarray | None
    high: np.ndarray | None

    @staticmethod
    def of(space: Space) -> "Bounds":
        """Return a space's bounds in JAX's default floats, rounded inward."""
        if not (isinstance(space, Bounded) and space.bounds):
            return Bounds(None, None)
        low, high = np.array(space.bounds, np.float64).T
        return Bounds(*rounded_inward(low, high, jax.dtypes.canonicalize_dtype(float)))

    def to_unit(self, genomes: Array) -> Array:
        """Return the unit coordinates of genomes."""
        if self.low is None:
            return genomes
        low, high = self._like(genomes)
        return (2 * genomes - (low + high)) / np.where(high > low, high - low, 1)

    def from_unit(self, points: Array) -> Array:
        """Return the genomes at these unit coordinates, or the nearest that are in range."""
        if self.low is None:
            return points
        low, high = self._like(points)
        return self.clip((low + high) / 2 + points * ((high - low) / 2))

    def clip(self, genomes: Array) -> Array:
        """Return the nearest genomes that are in range."""
        return genomes if self.low is None else jnp.clip(genomes, *self._like(genomes))

    def clip_unit(self, points: Array) -> Array:
        """Return the nearest unit coordinates that are in range."""
        return points if self.low is None else jnp.clip(points, -1, 1)

    def contain(self, genomes: Any) -> Array:
        """Tell for each genome whether it is in range."""
        if self.low is None:
            return jnp.ones(genomes.shape[:-1], bool)
        low, high = self._like(genomes)
        return ((genomes >= low) & (genomes <= high)).all(axis=-1)

    def _like(self, genomes: Array) -> list[np.ndarray]:
        shape = (1,) * (genomes.ndim - 1) + (-1,)
        return [np.reshape(np.asarray(end), shape) for end in self]
