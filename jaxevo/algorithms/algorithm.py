"""What the engine needs from a search algorithm, and what else an algorithm may offer."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.genomes import Space


@runtime_checkable
class Algorithm(Protocol):
    """Proposes genomes and learns from their fitness, which it maximises. A `component`.

    Its state is any pytree, and may hold random keys: to draw in `tell`, keep the key from `init`
    and split it there. The engine keeps genomes within the space's bounds.
    """

    def init(self, key: Array, space: Space, population: int, start: Array | None = None) -> Any:
        """Return the state before the first generation, which grows from `start` if given."""

    def ask(self, key: Array, state: Any) -> Array:
        """Return the next genomes to score, as [population, genes]."""

    def tell(self, state: Any, genomes: Array, fitness: Array) -> Any:
        """Return the state after those genomes earned this fitness, of shape [population].

        Minus infinity is the fitness of a genome that has failed, or was not scored.
        """

    def candidate(self, state: Any) -> Array:
        """Return the genome that the algorithm now thinks best, as [genes]."""


class Elites(NamedTuple):
    """What an archive holds, on the host: a row for each elite.

    Attributes:
        genomes: [elites, genes].
        fitness: [elites].
        traits: [elites, traits], in the order of `trait_names`.
        places: Integers that name each elite: its cell's indices, or its number on a front.
        ranges: For a grid, the (low, high) of each trait.
        cells: For a grid, the number of cells along each trait.
    """

    genomes: np.ndarray
    fitness: np.ndarray
    traits: np.ndarray
    places: np.ndarray
    ranges: tuple[tuple[float, float], ...] = ()
    cells: int = 0


@runtime_checkable
class ArchiveAlgorithm(Protocol):
    """An algorithm that judges by traits, and whose result is an archive."""

    @property
    def trait_names(self) -> tuple[str, ...]:
        """The traits that `tell` takes."""

    def init(self, key: Array, space: Space, population: int, start: Array | None = None) -> Any:
        """As an `Algorithm`'s."""

    def ask(self, key: Array, state: Any) -> Array:
        """As an `Algorithm`'s."""

    def tell(self, state: Any, genomes: Array, fitness: Array, traits: Array) -> Any:
        """As an `Algorithm`'s, with the traits as [population, traits]."""

    def candidate(self, state: Any) -> Array:
        """As an `Algorithm`'s."""

    def restart(self, key: Array, state: Any) -> Any:
        """Return a state that keeps the archive, and asks for random genomes next."""

    def elites(self, state: Any) -> Elites:
        """Return the archive to save. The state's arrays are NumPy's."""


@runtime_checkable
class FitsProblem(Protocol):
    """A part whose settings depend on the game or on the genomes."""

    def suited_to(self, game: object, space: Space) -> Self:
        """Fill in defaults from the game, which is None for a function, or raise `SettingError`."""


@runtime_checkable
class SearchesKinds(Protocol):
    """An algorithm that knows genomes whose genes are more than numbers."""

    @property
    def gene_kinds(self) -> tuple[str, ...]:
        """The `gene_kind` of each space that it can search, such as "graph"."""


@runtime_checkable
class HasOwnPolicy(Protocol):
    """An algorithm that needs another policy than a config's default."""

    @property
    def own_policy(self) -> str:
        """The name of the one that it takes unless it is given another. It is a `ClassVar`."""


@runtime_checkable
class ReportsFigures(Protocol):
    """An algorithm or a trainer that adds columns to metrics.csv."""

    @property
    def figure_names(self) -> tuple[str, ...]:
        """The columns' names."""

    def figures(self, state: Any) -> Array:
        """Return a number for each, from the state after a generation."""


@runtime_checkable
class Remarks(Protocol):
    """An algorithm that `ReportsFigures`, and can tell from them that something is amiss."""

    def remark_on(self, figures: Mapping[str, float]) -> str:
        """Return a warning about one generation, or an empty text. A run shows only the first."""


@runtime_checkable
class RoundsPopulation(Protocol):
    """An algorithm that cannot take every population."""

    def population_for(self, space: Space, population: int) -> int:
        """Return the population that it uses when this one is asked for."""


@runtime_checkable
class OwnPopulation(Protocol):
    """An algorithm for which `population` is no setting."""

    def own_population(self, space: Space) -> int:
        """Return the population that it uses."""


@runtime_checkable
class AsksFewer(Protocol):
    """An algorithm that does not always need a whole population scored."""

    def asked(self, state: Any) -> Array:
        """Return how many of the next genomes, from the first, are to be scored."""


@runtime_checkable
class Converges(Protocol):
    """An algorithm that can tell when it has nothing left to find."""

    def has_converged(self, state: Any) -> Array:
        """Tell whether it has. The engine then restarts it, unless `stop.converged` is set."""


@runtime_checkable
class RowWise(Protocol):
    """An algorithm whose `tell` only picks genomes out, and never adds them up.

    Its population can stay split among devices. Any other's is gathered first, since a sum would
    round differently for each number of devices.
    """

    @property
    def is_row_wise(self) -> bool:
        """Whether that holds."""


@runtime_checkable
class NeedsOneScale(Protocol):
    """An algorithm that learns badly from observations of unlike scales."""

    @property
    def needs_one_scale(self) -> bool:
        """Whether a game's raw observations should be normalised for it, by default."""


@runtime_checkable
class Shrinkable(Protocol):
    """An algorithm whose state can be much larger than its population."""

    @property
    def memory_advice(self) -> str:
        """What to do when it does not fit, such as "use sep_cma_es"."""


def population_of(algorithm: object, space: Space, population: int) -> int:
    """Return how many genomes the algorithm's generations have, when this many are asked for."""
    if isinstance(algorithm, OwnPopulation):
        return algorithm.own_population(space)
    if isinstance(algorithm, RoundsPopulation):
        return algorithm.population_for(space, population)
    return population


def figure_names_of(part: object) -> tuple[str, ...]:
    """Return the columns that an algorithm or a trainer adds to metrics.csv."""
    return tuple(part.figure_names) if isinstance(part, ReportsFigures) else ()


def figures_of(part: object, state: Any) -> Array:
    """Return their values."""
    return jnp.asarray(part.figures(state) if isinstance(part, ReportsFigures) else [], float)
