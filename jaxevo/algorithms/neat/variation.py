"""NEAT's crossover and mutations, each for one genome.

Each takes `KEYS` keys. Splitting one would make chains of hashes, which JAX 0.10 compiles slowly.
"""

from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import random
from games_jax.indexing import put, reduced, take
from jaxevo.genomes.graph import Connections, Graph, GraphShape, Neurons, marking_of

Genes = TypeVar("Genes", Connections, Neurons)

KEYS = 3
_STAYS_DISABLED = 0.75
_TRIES_TO_CONNECT = 8
_LARGEST_WEIGHT = 1e4


def crossed(keys: Array, fitter: Graph, other: Graph) -> Graph:
    """Take each matching gene from either parent, and all the others from the fitter.

    A connection that only one of the two has enabled is enabled in a quarter of the children.
    """
    link_key, neuron_key, enabling_key = keys
    ours, theirs = fitter.connections, other.connections
    is_matching = (ours.marking == theirs.marking) & (ours.marking != 0)
    is_theirs = is_matching & (random.uniform(link_key, ours.weight.shape) < 0.5)
    is_disputed = is_matching & (ours.is_enabled != theirs.is_enabled)
    wakes = random.uniform(enabling_key, ours.weight.shape) >= _STAYS_DISABLED
    connections = ours._replace(
        weight=jnp.where(is_theirs, theirs.weight, ours.weight),
        is_enabled=jnp.where(is_disputed, wakes, ours.is_enabled),
    )
    is_matching = fitter.neurons.marking == other.neurons.marking
    is_theirs = is_matching & (random.uniform(neuron_key, is_matching.shape) < 0.5)
    return Graph(connections, _either(is_theirs, other.neurons, fitter.neurons), fitter.order)


def with_weights_mutated(keys: Array, graph: Graph, rate: Any, scale: Any, replaced: Any) -> Graph:
    """Add normal noise to a share of the weights and biases, and draw a share of those anew."""

    def mutated(key: Array, values: Array, markings: Array) -> Array:
        chance, noise = random.uniform(key, values.shape), random.normal(key, values.shape)
        changed = jnp.where(chance < rate * replaced, noise, values + scale * noise)
        changed = jnp.clip(changed, -_LARGEST_WEIGHT, _LARGEST_WEIGHT)
        return jnp.where((chance < rate) & (markings != 0), changed, values)

    (links, neurons, order), (weight_key, bias_key, _) = graph, keys
    return Graph(
        links._replace(weight=mutated(weight_key, links.weight, links.marking)),
        neurons._replace(bias=mutated(bias_key, neurons.bias, neurons.marking)),
        order,
    )


def with_node_added(keys: Array, graph: Graph, shape: GraphShape) -> Graph:
    """Split an enabled connection, if there is room. Weight 1 leads in, and the old weight out."""
    link_key, turn_key, activation_key = keys
    links, neurons, order = graph
    split_place = _any_of(link_key, links.is_enabled)
    old = _gene_at(links, split_place)
    marking = marking_of(old.marking, 0)
    neuron = shape.outputs + _place_for(marking, neurons.marking[shape.outputs :])
    activation = random.below(activation_key, shape.activations)
    neurons = _with_gene(neurons, neuron, Neurons(marking, jnp.zeros(()), activation))

    # It is computed after the source, and if that leaves a choice, before the target.
    is_from_hidden = old.source >= shape.inputs + shape.outputs
    earliest = jnp.where(is_from_hidden, _turn_of(graph, old.source - shape.inputs) + 1, 0)
    choices = jnp.maximum(_turn_of(graph, old.target) - earliest, 0) + 1
    turn, turns = earliest + random.below(turn_key, choices), jnp.arange(shape.hidden)
    order = jnp.where(turns == turn, neuron, jnp.where(turns < turn, order, jnp.roll(order, 1)))

    links = _with_gene(links, split_place, old._replace(is_enabled=jnp.bool(False)))
    grown = _connected(Graph(links, neurons, order), shape, old.source, neuron, jnp.ones(()))
    grown = _connected(grown, shape, shape.inputs + neuron, old.target, old.weight)
    return _either(old.is_enabled & has_room_for_node(graph), grown, graph)


def with_connection_added(keys: Array, graph: Graph, shape: GraphShape) -> Graph:
    """Join two nodes that are not joined yet, if a few tries find such a pair and there is room."""
    target_key, source_key, weight_key = keys
    links, hidden, tries = graph.connections, graph.hidden_count, (_TRIES_TO_CONNECT,)
    # Everyone is listed in the order of computing, so those before a neuron are its sources.
    turns = random.below(target_key, hidden + shape.outputs, tries)
    before = hidden + shape.outputs if shape.is_recurrent else jnp.minimum(turns, hidden)
    picks = random.below(source_key, shape.inputs + before, tries)

    def neuron_at(turn: Array) -> Array:
        return jnp.where(turn < hidden, take(jnp.pad(graph.order, (0, 1)), turn), turn - hidden)

    def pair(turn_and_pick: tuple[Array, Array]) -> tuple[Array, Array, Array]:
        turn, pick = turn_and_pick
        source = jnp.where(pick < shape.inputs, pick, shape.inputs + neuron_at(pick - shape.inputs))
        is_same = (links.source == source) & (links.target == neuron_at(turn))
        return source, neuron_at(turn), reduced(jnp.sum, is_same & (links.marking != 0)) == 0

    pairs = lax.map(pair, (turns, picks))
    source, target, is_new = (take(column, jnp.argmax(pairs[2])) for column in pairs)
    grown = _connected(graph, shape, source, target, random.normal(weight_key))
    return _either(is_new & (reduced(jnp.sum, links.marking == 0) > 0), grown, graph)


def with_node_removed(keys: Array, graph: Graph, shape: GraphShape) -> Graph:
    """Remove a hidden neuron, and its connections."""
    (links, neurons, order), hidden = graph, graph.hidden_count
    turn, turns = random.below(keys[0], jnp.maximum(hidden, 1)), jnp.arange(shape.hidden)
    neuron = take(order, turn)
    is_its = (links.source == shape.inputs + neuron) | (links.target == neuron)
    shrunk = Graph(
        _without(links, is_its),
        _without(neurons, jnp.arange(shape.neurons) == neuron),
        jnp.where(turns < turn, order, jnp.pad(order[1:], (0, 1))),
    )
    return _either(hidden > 0, shrunk, graph)


def with_connection_removed(keys: Array, graph: Graph, shape: GraphShape) -> Graph:
    """Remove a connection."""
    place = _any_of(keys[0], graph.connections.marking != 0)
    links = _without(graph.connections, jnp.arange(shape.connections) == place)
    return graph._replace(connections=links)


def with_connection_toggled(keys: Array, graph: Graph, shape: GraphShape) -> Graph:
    """Disable a connection, or enable it again."""
    links = graph.connections
    exists = links.marking != 0
    is_chosen = exists & (jnp.arange(shape.connections) == _any_of(keys[0], exists))
    return graph._replace(connections=links._replace(is_enabled=links.is_enabled ^ is_chosen))


def with_activation_changed(keys: Array, graph: Graph, shape: GraphShape) -> Graph:
    """Draw a neuron's activation function anew."""
    (neuron_key, activation_key, _), neurons = keys, graph.neurons
    neuron = _any_of(neuron_key, neurons.marking != 0)
    activation = put(neurons.activation, neuron, random.below(activation_key, shape.activations))
    return graph._replace(neurons=neurons._replace(activation=activation))


def has_room_for_node(graph: Graph) -> Array:
    """Tell whether a hidden neuron and its two connections would fit."""
    vacancies = reduced(jnp.sum, graph.connections.marking == 0)
    return (graph.hidden_count < graph.order.shape[-1]) & (vacancies >= 2)


def _connected(graph: Graph, shape: GraphShape, source: Any, target: Any, weight: Any) -> Graph:
    links, markings = graph.connections, graph.neurons.marking
    of_source = jnp.where(source < shape.inputs, source + 1, take(markings, source - shape.inputs))
    marking = marking_of(of_source, take(markings, target))
    gene = Connections(marking, source, target, weight, jnp.bool(True))
    return graph._replace(connections=_with_gene(links, _place_for(marking, links.marking), gene))


def _place_for(marking: Array, markings: Array) -> Array:
    """Return the first empty place from one that the marking decides.

    So genomes that make the same innovation put it in the same place, unless one has filled it.
    """
    count = len(markings)
    ahead = jnp.arange(count, dtype=np.int32) - marking % count
    distance = jnp.where(ahead < 0, ahead + count, ahead)
    nearest = reduced(jnp.min, jnp.where(markings == 0, distance, count), count)
    return (marking % count + nearest) % count


def _turn_of(graph: Graph, neuron: Array) -> Array:
    """An output's turn comes after the last hidden neuron's."""
    turns = jnp.arange(len(graph.order), dtype=np.int32)
    return jnp.min(jnp.where(graph.order == neuron, turns, graph.hidden_count)).clip(
        max=graph.hidden_count
    )


def _any_of(key: Array, is_eligible: Array) -> Array:
    return jnp.argmax(jnp.where(is_eligible, random.uniform(key, is_eligible.shape), 0))


def _gene_at(genes: Genes, place: Array) -> Genes:
    return jax.tree.map(lambda field: take(field, place), genes)


def _with_gene(genes: Genes, place: Array, gene: Genes) -> Genes:
    is_its = jnp.arange(len(genes.marking)) == place
    return _either(is_its, gene, genes)


def _without(genes: Genes, is_removed: Array) -> Genes:
    return _either(is_removed, jax.tree.map(jnp.zeros_like, genes), genes)


def _either(condition: Array, chosen: Any, otherwise: Any) -> Any:
    def choose(new: Array, old: Array) -> Array:
        return jnp.where(condition, new, old).astype(old.dtype)

    return jax.tree.map(choose, chosen, otherwise)
