"""Sorting a population into species, and sharing the next generation among them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.indexing import reduced, take
from jaxevo.genomes.graph import Graph
from jaxevo.operators.ranking import is_valid

_ALWAYS_KEPT = 2  # the best species, however long they have stagnated


class Species(NamedTuple):
    """Each field has a value for each place that a species can have.

    Attributes:
        size: Its members in the last generation, or 0 in a vacant place.
        record: The best fitness that it has had.
        stagnation: Generations since then.
        share: Its share of the next generation.
        first: The row of its best member, which also represents it, among the parents.
        parents: How many of its members breed. They lie in the rows from there on, best first.
    """

    size: Array
    record: Array
    stagnation: Array
    share: Array
    first: Array
    parents: Array

    @staticmethod
    def none(places: int) -> "Species":
        """Return vacant places."""
        counts, figures = jnp.zeros(places, np.int32), jnp.zeros(places, float)
        return Species(counts, figures - np.inf, counts, figures, counts, counts)


class Traits(NamedTuple):
    """What of a graph decides its species: its connections' markings, weights and number."""

    marking: Array
    weight: Array
    genes: Array

    @staticmethod
    def of(graph: Graph) -> "Traits":
        """Take them from a graph, or from rows of graphs."""
        links = graph.connections
        return Traits(links.marking, links.weight, reduced(jnp.sum, links.marking != 0))


def compatibility_distance(first: Traits, second: Traits, weight_coefficient: Any) -> Array:
    """Count the genes that do not match, and add the matching ones' mean difference in weight.

    That is the paper's equation 1 with c1 = c2 = N = 1, as in all of its experiments.
    """
    is_matching = (first.marking == second.marking) & (first.marking != 0)
    matching = reduced(jnp.sum, is_matching)
    difference = reduced(jnp.sum, jnp.where(is_matching, abs(first.weight - second.weight), 0))
    unmatched = first.genes + second.genes - 2 * matching
    return unmatched + weight_coefficient * difference / jnp.maximum(matching, 1)


def speciated(
    species: Species, fitness: Array, threshold: Array, distances_to: Callable[..., Array]
) -> Array:
    """Put each genome in the first species that is within the threshold, and return its place.

    The fittest that is left over founds a species, and so on. When the places run out, the rest
    join the nearest. A genome that has failed gets the place past the last.

    Args:
        species: As they were in the last generation.
        fitness: [population].
        threshold: Of the compatibility distance.
        distances_to: Gives the distances to a row of the parents, or else of the population, for
            the genomes that a mask picks.
    """
    places = len(species.size)
    is_living = species.share > 0
    # A place stays vacant for a generation, which tells one species from the next in the metrics.
    is_open = is_living | (species.size == 0)
    queue = jnp.argsort(jnp.where(is_living, 0, jnp.where(is_open, 1, 2)), stable=True)

    def gather(carry: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        turn, is_left, homes, nearest = carry
        place = take(queue, turn).astype(np.int32)
        founder = jnp.argmax(jnp.where(is_left, fitness, -np.inf)).astype(np.int32)
        is_old = take(is_living, place)
        row = jnp.where(is_old, take(species.first, place), founder)
        distances = distances_to(is_old, row, is_left)
        is_nearer = is_left & (distances < nearest)
        homes, nearest = jnp.where(is_nearer, place, homes), jnp.minimum(distances, nearest)
        return turn + 1, is_left & (distances > threshold), homes, nearest

    def goes_on(carry: tuple[Array, Array, Array, Array]) -> Array:
        return (carry[0] < is_open.sum()) & carry[1].any()

    homeless = jnp.full(len(fitness), places, np.int32)
    start = jnp.int32(0), is_valid(fitness), homeless, jnp.full_like(fitness, np.inf)
    return lax.while_loop(goes_on, gather, start)[2]


def judged(
    species: Species, homes: Array, fitness: Array, survival: float, patience: Any
) -> Species:
    """Return the species after a generation, whose genomes are given from the best down.

    Under explicit fitness sharing, a species' offspring are in proportion to its mean fitness.
    Squared ranks stand in for fitness here, so that its sign and scale do not matter.
    """
    places, population = len(species.size), len(homes)
    is_member = homes[None] == jnp.arange(places)[:, None]
    size = is_member.sum(axis=1, dtype=np.int32)
    best = jnp.max(jnp.where(is_member, fitness[None], -np.inf), axis=1)
    is_new = species.size == 0
    stagnation = jnp.where(is_new | (best > species.record), 0, species.stagnation + 1)
    record = jnp.where(is_new, best, jnp.maximum(best, species.record))

    utility = jnp.linspace(1, 1 / population, population) ** 2
    mean = jnp.sum(jnp.where(is_member, utility[None], 0), axis=1) / jnp.maximum(size, 1)
    is_leading = jnp.sum(best[None] > best[:, None], axis=1) < _ALWAYS_KEPT
    share = jnp.where((stagnation < patience) | is_leading, mean, 0)
    parents = jnp.ceil(survival * size).astype(np.int32)
    first = jnp.cumsum(parents, dtype=np.int32) - parents
    return Species(
        size, record, stagnation, share / jnp.maximum(share.sum(), 1e-30), first, parents
    )


def allotted(species: Species, children: int) -> tuple[Array, Array]:
    """Return each child's species, and whether it is the first child of that one."""
    totals = jnp.cumsum(species.share)
    points = (jnp.arange(children) + 0.5) / max(children, 1) * totals[-1]
    homes = jnp.sum(points[:, None] >= totals[None], axis=1, dtype=np.int32)
    return homes, homes != jnp.pad(homes, (1, 0), constant_values=-1)[:-1]
