"""The plainest space: so many real numbers."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from games_jax import SettingError, random
from games_jax.component import Count, Finite, Positive, component, static
from jaxevo.genomes.bounds import Bounds


@component
class Vector:
    """A search space of real vectors, with optional bounds.

    Random genomes are normally distributed around `centre`. If there are `bounds` and no `centre`,
    they are uniform within the bounds.

    Attributes:
        genes: The length of a genome.
        bounds: One (low, high) pair for all genes, or one for each gene. By default, the genes are
            unbounded.
        spread: The standard deviation of the normal distribution. With bounds, it is measured in
            units of half a gene's range.
        centre: The mean of the normal distribution, of shape [genes]. By default, zero.

    >>> import jax
    >>> Vector(3, bounds=[(-5, 5)]).init(jax.random.key(0)).shape
    (3,)
    """

    genes: Count = static()
    bounds: tuple[tuple[Finite, Finite], ...] = static(default=())
    spread: Positive = 1.0
    centre: Any = None

    def __post_init__(self) -> None:
        are_rising = all(low <= high for low, high in self.bounds)
        if len(self.bounds) not in (0, 1, self.genes) or not are_rising:
            raise SettingError("bounds", f"give one rising [low, high], or {self.genes} of them")

    def init(self, key: Array) -> Array:
        bounds = Bounds.of(self)
        if self.bounds and self.centre is None:
            return bounds.from_unit(random.symmetric(key, (self.genes,)).astype(float))
        noise = self.spread * random.normal(key, (self.genes,)).astype(float)
        if self.centre is None:
            return noise
        return bounds.from_unit(bounds.to_unit(jnp.asarray(self.centre, float)) + noise)
