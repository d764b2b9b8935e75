"""What an algorithm needs to know about genomes, and what else a space may tell it.

A genome is a vector of JAX's default floats: float32, or float64 in its 64-bit mode.
"""

from typing import Any, Protocol, runtime_checkable

import jax
from jax import Array

from games_jax import random

Layers = list[tuple[Array, Array]]


@runtime_checkable
class Space(Protocol):
    """A search space, which gives the length of a genome and draws random genomes.

    A space is a `component`. Every policy is also a space.
    """

    @property
    def genes(self) -> int:
        """The number of genes in a genome."""

    def init(self, key: Array) -> Array:
        """Return a random genome, of shape [genes]."""


@runtime_checkable
class Bounded(Protocol):
    """A space whose genes have ranges."""

    @property
    def bounds(self) -> tuple[tuple[float, float], ...]:
        """One (low, high) for all genes, or one for each. With none, the genes are free."""


@runtime_checkable
class Stepped(Protocol):
    """A space that knows the smallest change of a gene that is worth trying."""

    @property
    def gene_steps(self) -> tuple[float | None, ...]:
        """That change for each gene, or None where there is none."""


@runtime_checkable
class BitString(Protocol):
    """A space whose genes are 0 or 1, and form whole numbers."""

    @property
    def gene_widths(self) -> tuple[int, ...]:
        """The bits of each number."""


@runtime_checkable
class OfAKind(Protocol):
    """A space whose genes are more than numbers, so that only some algorithms can search it."""

    @property
    def gene_kind(self) -> str:
        """What they are, such as "graph"."""


@runtime_checkable
class HasFirstGenome(Protocol):
    """A space with a genome from which runs start, unless they are given another."""

    @property
    def first_genome(self) -> Any:
        """That genome, as a NumPy vector."""


@runtime_checkable
class Network(Protocol):
    """A space whose genomes are fully connected layers, such as an `MLP`."""

    def split(self, genome: Any) -> Layers:
        """Return each layer's weights, as [inputs, outputs], and its biases."""

    def join(self, layers: Layers) -> Array:
        """Undo `split`."""


@runtime_checkable
class NamedGenes(Protocol):
    """A space whose genomes people read."""

    def constants(self, genome: Any) -> dict[str, Any]:
        """Return a genome as named numbers."""


def random_genomes(key: Array, space: Space, count: int) -> Array:
    """Draw genomes as the space does, as [count, genes]."""
    return jax.vmap(space.init)(random.split(key, count)).astype(float)


def first_genomes(key: Array, space: Space, count: int, start: Array | None) -> Array:
    """Draw genomes as the space does, but let the first be `start` if that is given."""
    genomes = random_genomes(key, space, count)
    return genomes if start is None else genomes.at[0].set(start)
