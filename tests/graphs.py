"""Graph genomes that have grown, and a plain Python reading of them."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np

from jaxevo import NEAT

RESTLESS = NEAT(add_node=0.6, add_connection=1.0, remove_node=0.3, toggle=0.3)
FUNCTIONS = {
    "tanh": math.tanh,
    "relu": lambda value: max(value, 0),
    "sigmoid": lambda value: 1 / (1 + math.exp(-value)),
}


@functools.cache
def grown(network, population=40, generations=30):
    """Every generation of a run on random fitness, as [generations, population, genes]."""

    def generation(state, key):
        genomes = RESTLESS.ask(key, state)
        return RESTLESS.tell(state, genomes, jax.random.uniform(key, (population,))), genomes

    first = RESTLESS.init(jax.random.key(0), network, population)
    return np.asarray(
        jax.lax.scan(generation, first, jax.random.split(jax.random.key(1), generations))[1]
    )


def genes_of(network, genome):
    """Return {node: (bias, function)} and {(source, target): (weight, is enabled, marking)}."""
    links, neurons, _ = network.graph_shape.unpack(np.asarray(genome))
    nodes = {
        network.inputs + place: (float(bias), FUNCTIONS[network.activations[activation]])
        for place, (marking, bias, activation) in enumerate(zip(*neurons, strict=True))
        if marking
    }
    listed = [gene for gene in zip(*(field.tolist() for field in links), strict=True) if gene[0]]
    edges = {
        (source, network.inputs + target): (weight, is_enabled, marking)
        for marking, source, target, weight, is_enabled in listed
    }
    assert len(edges) == len(listed)
    return nodes, edges


def walked(network, genome, inputs):
    """Compute a feed-forward graph from its outputs backward, with no use of its stored order."""
    nodes, edges = genes_of(network, genome)

    def total(node):
        into = [(source, gene[0]) for (source, to), gene in edges.items() if to == node and gene[1]]
        return nodes[node][0] + sum(weight * value(source) for source, weight in into)

    @functools.cache
    def value(node):
        return float(inputs[node]) if node < network.inputs else nodes[node][1](total(node))

    return [total(network.inputs + output) for output in range(network.outputs)]


def walked_in_time(network, genome, rows):
    """Compute a recurrent graph: the hidden neurons in their order, and then all the outputs."""
    nodes, edges = genes_of(network, genome)
    order = network.graph_shape.unpack(np.asarray(genome)).order[: len(nodes) - network.outputs]
    values, results = dict.fromkeys(nodes, 0.0), []

    def total(node):
        into = [(source, gene[0]) for (source, to), gene in edges.items() if to == node and gene[1]]
        return nodes[node][0] + sum(weight * values[source] for source, weight in into)

    for row in rows.tolist():
        values |= dict(enumerate(row))
        for node in (network.inputs + order).tolist():
            values[node] = nodes[node][1](total(node))
        sums = {node: total(node) for node in sorted(nodes)[: network.outputs]}
        values |= {node: nodes[node][1](own) for node, own in sums.items()}
        results.append(list(sums.values()))
    return results


def outputs_of(network, genomes, rows):
    return jax.jit(jax.vmap(lambda genome: network(genome, rows)))(jnp.asarray(genomes))
