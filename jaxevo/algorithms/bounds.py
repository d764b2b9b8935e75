"""The range of each gene, in a space that has one."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array


class Bounds(NamedTuple):
    """Maps genomes to and from coordinates in which each bounded gene runs from -1 to 1.

    Algorithms search in those, so that their default step sizes suit any units. Without bounds,
    the two are the same.
    """

    low: np.ndarray | None
    high: np.ndarray | None

    @staticmethod
    def of(space: Any) -> "Bounds":
        """Read a space's `gene_dials`, if it has any."""
        dials = getattr(space, "gene_dials", ())
        if not dials:
            return Bounds(None, None)
        return Bounds(*np.array([(dial.low, dial.high) for dial in dials], np.float32).T)

    def to_unit(self, genomes: Array) -> Array:
        """Return the coordinates of genomes."""
        if self.low is None:
            return genomes
        low, high = self._like(genomes)
        return (2 * genomes - (low + high)) / np.where(high > low, high - low, 1)

    def from_unit(self, points: Array) -> Array:
        """Return the genomes at these coordinates, or the nearest that are in range."""
        if self.low is None:
            return points
        low, high = self._like(points)
        return jnp.clip((low + high) / 2 + points * ((high - low) / 2), low, high)

    def clip_unit(self, points: Array) -> Array:
        """Return the nearest coordinates that are in range."""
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
