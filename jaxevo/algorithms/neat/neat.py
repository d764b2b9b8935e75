"""NEAT's generations: speciate, share the offspring out, and breed within each species."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from msgspec import Meta

from games_jax import SettingError, random
from games_jax.component import (
    Count,
    NonNegative,
    Positive,
    Share,
    UnusedSettingError,
    component,
    static,
)
from games_jax.indexing import reduced, take
from games_jax.native import map_natively
from jaxevo.algorithms.neat import variation
from jaxevo.algorithms.neat.species import (
    Species,
    Traits,
    allotted,
    compatibility_distance,
    judged,
    speciated,
)
from jaxevo.algorithms.state import as_start, state_class
from jaxevo.genomes import Space, random_genomes
from jaxevo.genomes.graph import GRAPH, Graph, GraphShape, GraphSpace
from jaxevo.operators.ranking import best_first, comparable

_THRESHOLD_RANGE = (1e-3, 1e6)
_FIGURES = ("species", "nodes", "connections", "best_nodes", "best_connections", "full")
_SHARE_FULL_WORTH_A_REMARK = 0.25


@state_class
class NEATState:
    """The last generation's species, and those of its genomes that may breed.

    Attributes:
        space: The genomes to search among.
        population: The number of genomes in a generation.
        parents: [rows, genes], species by species.
        best: The row of the fittest.
        species: All their places.
        threshold: The compatibility distance within which a genome joins a species.
        sizes: The last generation's mean hidden neurons and enabled connections, the same of its
            fittest, and the share of its genomes that had no room to grow.
    """

    space: Space
    population: int = static()
    parents: Array
    best: Array
    species: Species
    threshold: Array
    sizes: Array

    @property
    def shape(self) -> GraphShape:
        """How its genomes are packed."""
        assert isinstance(self.space, GraphSpace)
        return self.space.graph_shape


@component
class NEAT:
    """NeuroEvolution of Augmenting Topologies, which evolves a network's topology and weights.

    Networks start with no hidden neurons, and gain neurons and connections by mutation. Speciation
    protects new structure: similar genomes breed within a species, and each species gets offspring
    according to its members' mean squared rank, which stands in for their fitness. If the run
    starts from a genome, that genome is the parent of the whole first generation, and also its
    elite.

    The genomes must be graphs, from a `NEATNetwork` or `GraphSettings`.

    Attributes:
        species: The target number of species, toward which the compatibility threshold adapts.
            There can be at most twice this many.
        threshold: The initial compatibility threshold. A genome joins a species if its
            compatibility distance from the species' representative is within the threshold.
        weight_coefficient: The paper's c3. The compatibility distance is the number of unmatched
            connections, plus this factor times the mean weight difference of the matching ones.
        survival: The top fraction of each species that breeds.
        stagnation: The number of generations without improvement after which a species gets no
            offspring. The best two species are exempt.
        elite_from: The size from which a species keeps its best member unchanged. The best genome
            of the whole population is always kept.
        crossover_rate: The fraction of children that have two parents.
        interspecies_rate: The fraction of crossovers in which the second parent may come from any
            species.
        weight_rate: The probability that each of a child's weights and biases mutates.
        weight_scale: The standard deviation of the normal noise that is added to a mutated weight
            or bias.
        replace_rate: The fraction of mutated weights and biases that are replaced by a new random
            value instead.
        add_node: The probability that a child splits a connection with a new neuron.
        add_connection: The probability that a child gains a connection.
        remove_node: The probability that a child loses a hidden neuron.
        remove_connection: The probability that a child loses a connection.
        toggle: The probability that one of a child's connections is disabled, or enabled again.
        change_activation: The probability that one of a child's neurons draws a new activation
            function, if the network allows more than one.

    Stanley and Miikkulainen (2002), "Evolving neural networks through augmenting topologies".
    """

    name: ClassVar[str] = "neat"
    own_policy: ClassVar[str] = "graph"
    gene_kinds: ClassVar[tuple[str, ...]] = (GRAPH,)

    species: Annotated[int, Meta(ge=1, le=500)] = static(default=10)
    threshold: Positive = 1.5
    weight_coefficient: NonNegative = 0.4
    survival: Annotated[float, Meta(gt=0, le=1)] = static(default=0.2)
    stagnation: Count = 15
    elite_from: Count = 5
    crossover_rate: Share = 0.75
    interspecies_rate: Share = 0.001
    weight_rate: Share = 0.3
    weight_scale: NonNegative = 0.5
    replace_rate: Share = 0.05
    add_node: Share = 0.15
    add_connection: Share = 0.5
    remove_node: Share = 0.1
    remove_connection: Share = 0.2
    toggle: Share = 0.02
    change_activation: Share = 0.05

    def suited_to(self, game: object, space: Space) -> Self:
        shape = _shape_of(space)
        for key, is_unused, reason in (
            ("change_activation", shape.activations == 1, "policy.activations has no choice"),
            ("interspecies_rate", self.crossover_rate == 0, "algorithm.crossover_rate is 0"),
            ("weight_scale", self.weight_rate == 0, "algorithm.weight_rate is 0"),
            ("replace_rate", self.weight_rate == 0, "algorithm.weight_rate is 0"),
            ("add_node", not shape.hidden, "policy.max_hidden is 0"),
            ("remove_node", not shape.hidden, "policy.max_hidden is 0"),
        ):
            if is_unused and vars(self)[key] != vars(NEAT)[key]:
                raise UnusedSettingError(f"algorithm.{key}", f"it has no effect, as {reason}")
        return self

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> NEATState:
        _shape_of(space)
        species = Species.none(2 * self.species)
        rows = min(math.ceil(self.survival * population) + len(species.size), population)
        genome = random_genomes(key, space, 1)[0] if start is None else as_start(space, start)
        if start is not None:
            one = species.size.at[0].set(1)
            species = species._replace(size=one, share=one.astype(float), parents=one)
        return NEATState(
            space=space,
            population=population,
            parents=lax.broadcast(genome, (rows,)),
            best=jnp.int32(0),
            species=species,
            threshold=jnp.asarray(self.threshold, float),
            sizes=jnp.zeros(len(_FIGURES) - 1, float),
        )

    def ask(self, key: Array, state: NEATState) -> Array:
        return lax.cond(
            (state.species.share > 0).any(),
            lambda: self._bred(key, state),
            lambda: random_genomes(key, state.space, state.population),
        )

    def tell(self, state: NEATState, genomes: Array, fitness: Array) -> NEATState:
        genomes, fitness, shape = jnp.asarray(genomes, float), comparable(fitness), state.shape
        graphs = shape.unpack(genomes)
        everyone = Traits.of(graphs)

        def distances_to(is_parent: Array, row: Array, is_wanted: Array) -> Array:
            genome = jnp.where(is_parent, take(state.parents, row), take(genomes, row))
            shared = Traits.of(shape.unpack(genome)), self.weight_coefficient
            return map_natively(_distance_if, shared, is_wanted, everyone)

        order = best_first(fitness)
        homes = speciated(state.species, fitness, state.threshold, distances_to)[order]
        species = judged(state.species, homes, fitness[order], self.survival, self.stagnation)
        by_species = order[jnp.argsort(homes, stable=True)]
        return dataclasses.replace(
            state,
            parents=genomes[by_species[_survivors(species, len(state.parents))]],
            best=take(species.first, homes[0]),
            species=species,
            threshold=self._adapted(state.threshold, jnp.sum(species.size > 0)),
            sizes=_sizes_of(graphs, order[0]),
        )

    def candidate(self, state: NEATState) -> Array:
        return take(state.parents, state.best)

    @property
    def figure_names(self) -> tuple[str, ...]:
        return (*_FIGURES, *(f"species_{place + 1}" for place in range(2 * self.species)))

    def figures(self, state: NEATState) -> Array:
        size = state.species.size
        return jnp.concatenate([jnp.sum(size > 0)[None], state.sizes, size], dtype=float)

    def remark_on(self, figures: Mapping[str, float]) -> str:
        if figures["full"] < _SHARE_FULL_WORTH_A_REMARK:
            return ""
        return (
            "NEAT's networks have reached their capacity: a quarter of them have no room for "
            "another neuron. To let them grow, start a new run from this one, and raise "
            "policy.max_hidden and policy.max_connections."
        )

    def _adapted(self, threshold: Array, count: Array) -> Array:
        surplus = (count - self.species) / self.species
        return jnp.clip(threshold * jnp.exp(0.2 * surplus), *_THRESHOLD_RANGE)

    def _bred(self, key: Array, state: NEATState) -> Array:
        parents_key, stranger_key, rate_key, child_key = random.split(key, 4)
        species, count = state.species, state.population
        homes, is_first = allotted(species, count - 1)
        homes, is_first = jnp.pad(homes, (1, 0)), jnp.pad(is_first, (1, 0))
        first, choices = species.first[homes], jnp.maximum(species.parents[homes], 1)
        pair = first[None] + random.below(parents_key, choices[None], (2, count))

        chance = random.uniform(rate_key, (count,))
        has_two = chance < self.crossover_rate
        fitter, other = jnp.where(has_two, pair.min(axis=0), pair[0]), pair.max(axis=0)
        stranger = random.below(stranger_key, species.parents.sum(), (count,))
        other = jnp.where(chance < self.crossover_rate * self.interspecies_rate, stranger, other)

        is_elite = is_first & (species.size[homes] >= self.elite_from) & (first != state.best)
        fitter = jnp.where(is_elite, first, fitter).at[0].set(state.best)
        children = fitter, jnp.where(has_two, other, fitter), is_elite.at[0].set(count > 1)
        operators = 2 + len(self._changes(state.shape))
        keys = random.split(child_key, count, operators, variation.KEYS)
        draws = random.uniform(child_key, (count, operators - 2))
        child = functools.partial(_child, state.shape)
        return map_natively(child, (self, state.parents), keys, draws, *children)

    def _changes(self, shape: GraphShape) -> list[tuple[float, Callable[..., Graph]]]:
        """List the mutations that a graph of this shape can have, each with its chance."""
        changes = [
            (shape.hidden > 0, self.remove_node, variation.with_node_removed),
            (True, self.remove_connection, variation.with_connection_removed),
            (True, self.toggle, variation.with_connection_toggled),
            (shape.hidden > 0, self.add_node, variation.with_node_added),
            (True, self.add_connection, variation.with_connection_added),
            (shape.activations > 1, self.change_activation, variation.with_activation_changed),
        ]
        return [(chance, change) for is_possible, chance, change in changes if is_possible]


def _child(
    shape: GraphShape,
    shared: tuple[NEAT, Array],
    keys: Array,
    draws: Array,
    fitter: Array,
    other: Array,
    is_elite: Array,
) -> Array:
    neat, parents = shared
    mother, father = take(parents, fitter), take(parents, other)
    child = variation.crossed(keys[0], shape.unpack(mother), shape.unpack(father))
    rates = neat.weight_rate, neat.weight_scale, neat.replace_rate
    child = variation.with_weights_mutated(keys[1], child, *rates)
    for (chance, change), own_keys, draw in zip(neat._changes(shape), keys[2:], draws, strict=True):
        changed = functools.partial(change, own_keys, shape=shape)
        child = lax.cond(draw < chance, changed, lambda graph: graph, child)
    return jnp.where(is_elite, mother, child.packed())


def _distance_if(shared: Any, is_wanted: Array, own: Traits) -> Array:
    distance = functools.partial(compatibility_distance, own, *shared)
    return lax.cond(is_wanted, distance, lambda: jnp.asarray(np.inf, float))


def _shape_of(space: Space) -> GraphShape:
    if not isinstance(space, GraphSpace):
        raise SettingError(
            "algorithm.name",
            "neat evolves graphs. Set policy.name to graph, or give evolve a NEATNetwork",
        )
    return space.graph_shape


def _survivors(species: Species, rows: int) -> Array:
    """Return where each parent lies, in a population that is sorted by species and by rank."""
    places = jnp.arange(rows)
    is_past = places[:, None] >= (species.first + species.parents)[None]
    return places + jnp.sum(is_past * (species.size - species.parents)[None], axis=1)


def _sizes_of(graphs: Graph, best: Array) -> Array:
    sizes = graphs.hidden_count, reduced(jnp.sum, graphs.connections.is_enabled)
    is_full = ~variation.has_room_for_node(graphs) & (graphs.order.shape[1] > 0)
    figures = [*map(jnp.mean, sizes), *(size[best] for size in sizes), jnp.mean(is_full)]
    return jnp.array(figures, float)
