"""The protocols that a search algorithm must follow, and the optional ones that it may add."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.genomes import Space


@runtime_checkable
class Algorithm(Protocol):
    """An ask-and-tell algorithm, which proposes genomes and learns from their fitness.

    An algorithm is a `component`, and it maximises fitness. Its state can be any pytree, and may
    hold random keys. `tell` receives no key, so if it needs random numbers, keep the key from
    `init` in the state and split it there. The engine clips genomes to the space's bounds.
    """

    def init(self, key: Array, space: Space, population: int, start: Array | None = None) -> Any:
        """Return the initial state. If a genome `start` is given, the search begins from it."""

    def ask(self, key: Array, state: Any) -> Array:
        """Return the next genomes to score, of shape [population, genes]."""

    def tell(self, state: Any, genomes: Array, fitness: Array) -> Any:
        """Return the next state, given the genomes and their fitness, of shape [population].

        A genome that has failed, or was not scored, has a fitness of minus infinity.
        """

    def candidate(self, state: Any) -> Array:
        """Return the current best guess, of shape [genes], as the candidate for champion."""


class Elites(NamedTuple):
    """The contents of an archive, as NumPy arrays with one row for each elite.

    Attributes:
        genomes: The elites' genomes, of shape [elites, genes].
        fitness: Their fitness, of shape [elites].
        traits: Their traits, of shape [elites, traits], in the order of `trait_names`.
        places: A row of integers that identifies each elite, such as its cell's indices or its
            position on a Pareto front.
        ranges: For a grid, the (low, high) range of each trait.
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
    """A quality-diversity or multi-objective algorithm, whose result is an archive of elites.

    It is like an `Algorithm`, but its `tell` also receives traits, which are named numbers that
    describe each genome's behaviour.
    """

    @property
    def trait_names(self) -> tuple[str, ...]:
        """The names of the traits that `tell` receives, in the order of their columns."""

    def init(self, key: Array, space: Space, population: int, start: Array | None = None) -> Any:
        """Return the initial state. If a genome `start` is given, the search begins from it."""

    def ask(self, key: Array, state: Any) -> Array:
        """Return the next genomes to score, of shape [population, genes]."""

    def tell(self, state: Any, genomes: Array, fitness: Array, traits: Array) -> Any:
        """Return the next state, given the genomes, their fitness and their traits.

        `fitness` has the shape [population], and `traits` has the shape [population, traits].
        """

    def candidate(self, state: Any) -> Array:
        """Return the current best guess, of shape [genes], as the candidate for champion."""

    def restart(self, key: Array, state: Any) -> Any:
        """Return a state that keeps the archive, and asks for random genomes next."""

    def elites(self, state: Any) -> Elites:
        """Return the archive to save. The state is passed with NumPy arrays in place of JAX's."""


@runtime_checkable
class FitsProblem(Protocol):
    """An algorithm or operator whose settings depend on the game or the search space."""

    def suited_to(self, game: object, space: Space) -> Self:
        """Return the part with its defaults filled in, or raise `SettingError` if it does not fit.

        `game` is None if the run optimises a fitness function.
        """


@runtime_checkable
class SearchesKinds(Protocol):
    """An algorithm that can search structured genomes, such as permutations or graphs."""

    @property
    def gene_kinds(self) -> tuple[str, ...]:
        """The `gene_kind` of each such space that it can search, such as "graph"."""


@runtime_checkable
class HasOwnPolicy(Protocol):
    """An algorithm that needs a policy other than the default, as NEAT needs a graph."""

    @property
    def own_policy(self) -> str:
        """The name of the policy to use unless the config gives one. Declare it as a `ClassVar`."""


@runtime_checkable
class ReportsFigures(Protocol):
    """An algorithm or trainer that adds its own metrics, as columns of `metrics.csv`."""

    @property
    def figure_names(self) -> tuple[str, ...]:
        """The names of the added columns."""

    def figures(self, state: Any) -> Array:
        """Return one number for each added column, from the state after a generation."""


@runtime_checkable
class Remarks(Protocol):
    """An algorithm that follows `ReportsFigures`, and can warn the user based on those metrics."""

    def remark_on(self, figures: Mapping[str, float]) -> str:
        """Return a warning about one generation's metrics, or an empty string.

        A run shows only the first warning.
        """


@runtime_checkable
class RoundsPopulation(Protocol):
    """An algorithm that supports only some population sizes, such as even ones."""

    def population_for(self, space: Space, population: int) -> int:
        """Return the population size that it uses when the config asks for `population`."""


@runtime_checkable
class OwnPopulation(Protocol):
    """An algorithm that sets its own population size, and does not use the config's."""

    def own_population(self, space: Space) -> int:
        """Return the population size that it uses for this search space."""


@runtime_checkable
class AsksFewer(Protocol):
    """An algorithm that sometimes needs only part of the population to be scored."""

    def asked(self, state: Any) -> Array:
        """Return how many genomes to score, counted from the first row of the next `ask`."""


@runtime_checkable
class Converges(Protocol):
    """An algorithm that can tell when its search has converged."""

    def has_converged(self, state: Any) -> Array:
        """Return whether the search has converged.

        If it has, the engine restarts the algorithm, or ends the run if `stop.converged` is set.
        """


@runtime_checkable
class RowWise(Protocol):
    """An algorithm whose `tell` only selects rows of the genomes, and never sums over them.

    Its population can stay sharded across devices. Any other algorithm's population is gathered
    first, because a sum would round differently for each number of devices.
    """

    @property
    def is_row_wise(self) -> bool:
        """Whether `tell` only selects rows, so that the population can stay sharded."""


@runtime_checkable
class NeedsOneScale(Protocol):
    """An algorithm that learns poorly when the observations have very different scales."""

    @property
    def needs_one_scale(self) -> bool:
        """Whether to normalise observations by default, in a game with `has_raw_observations`."""


@runtime_checkable
class Shrinkable(Protocol):
    """An algorithm whose state can need much more memory than its population does."""

    @property
    def memory_advice(self) -> str:
        """The advice to show if a run does not fit in memory, such as "use sep_cma_es"."""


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
