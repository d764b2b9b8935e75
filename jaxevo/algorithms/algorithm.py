"""What the engine needs from a search algorithm."""

from typing import Any, Protocol

from jax import Array


class Space(Protocol):
    """The genomes to search among, as a pytree. Every policy is one."""

    @property
    def genes(self) -> int:
        """Length of a genome."""

    def init(self, key: Array) -> Array:
        """Return a random genome."""


class Algorithm(Protocol):
    """Proposes genomes and learns from their fitness, which it maximises. A `component`."""

    def init(self, key: Array, space: Space, population: int, start: Array | None = None) -> Any:
        """Return the state before the first generation, which grows from `start` if given."""

    def ask(self, key: Array, state: Any) -> Array:
        """Return the next genomes to score, as [population, genes]."""

    def tell(self, state: Any, genomes: Array, fitness: Array) -> Any:
        """Return the state after those genomes earned this fitness."""

    def candidate(self, state: Any) -> Array:
        """Return the genome that the algorithm now thinks best."""
