"""A genome that says how a network is wired, as well as its weights.

Nodes are numbered from the inputs, through the outputs, to the hidden ones. The last two kinds are
*neurons*, and are also numbered on their own, from the first output.

A gene keeps the place that it was born in, in every descendant. So two genomes' matching genes lie
in the same places, and aligning them is one comparison of their historical markings.
"""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.random import Draws

GRAPH = "graph"


class Connections(NamedTuple):
    """The connection genes, each field with a value for each place.

    Attributes:
        marking: The historical marking, or 0 in an empty place.
        source: The node that it reads.
        target: The neuron that it feeds.
        weight: What it multiplies by.
        is_enabled: Whether it is expressed. It is false in an empty place.
    """

    marking: Array
    source: Array
    target: Array
    weight: Array
    is_enabled: Array


class Neurons(NamedTuple):
    """The node genes of the outputs, and then a place for each hidden neuron.

    Attributes:
        marking: The historical marking, or 0 in an empty place.
        bias: What it adds to its inputs.
        activation: Its function's number among the network's.
    """

    marking: Array
    bias: Array
    activation: Array


class Graph(NamedTuple):
    """A genome, unpacked.

    `order` starts with the hidden neurons, in the order in which they are computed. The outputs
    come after all of them. A feed-forward connection always leads to a later neuron.
    """

    connections: Connections
    neurons: Neurons
    order: Array

    @property
    def outputs(self) -> int:
        """How many there are."""
        return self.neurons.bias.shape[-1] - self.order.shape[-1]

    @property
    def hidden_count(self) -> Array:
        """How many hidden neurons it has."""
        return jnp.sum(self.neurons.marking[..., self.outputs :] != 0, axis=-1, dtype=np.int32)

    def packed(self) -> Array:
        """Return it as a genome."""
        return jnp.concatenate([field.astype(float) for field in jax.tree.leaves(self)], axis=-1)


class Neuron(NamedTuple):
    """One neuron on the host: its number among the nodes, its genes, and its enabled inputs."""

    node: int
    bias: float
    activation: int
    sources: list[int]
    weights: Any


class GraphShape(NamedTuple):
    """A network's inputs and outputs, and its room for hidden neurons and connections."""

    inputs: int
    outputs: int
    hidden: int
    connections: int
    activations: int
    is_recurrent: bool

    @property
    def neurons(self) -> int:
        """The places for neurons."""
        return self.outputs + self.hidden

    @property
    def genes(self) -> int:
        """Length of a genome."""
        return sum(self._field_lengths)

    @property
    def _field_lengths(self) -> list[int]:
        connections = [self.connections] * len(Connections._fields)
        return [*connections, *[self.neurons] * len(Neurons._fields), self.hidden]

    def unpack(self, genomes: Any) -> Graph:
        """Return a genome's fields, or those of rows of genomes."""
        if genomes.shape[-1:] != (self.genes,):
            raise ValueError(f"this network has {self.genes} genes, not {genomes.shape}")
        ends = np.cumsum(self._field_lengths).tolist()
        fields = [genomes[..., start:end] for start, end in zip([0, *ends], ends, strict=False)]
        *links, weight, is_enabled, marking, bias, activation, order = fields
        link_marking, source, target = (field.astype(np.int32) for field in links)
        return Graph(
            Connections(link_marking, source, target, weight, is_enabled != 0),
            Neurons(marking.astype(np.int32), bias, activation.astype(np.int32)),
            order.astype(np.int32),
        )

    def widened(self, genome: np.ndarray, old: "GraphShape") -> np.ndarray:
        """Return the genome of a shape that had less room, with empty places added."""
        fields = np.split(genome, np.cumsum(old._field_lengths)[:-1])
        pairs = zip(fields, self._field_lengths, strict=True)
        return np.concatenate([np.pad(field, (0, length - len(field))) for field, length in pairs])

    def expressed(self, genome: np.ndarray) -> list[Neuron]:
        """List a NumPy genome's neurons in the order of computing, with what each one reads."""
        links, neurons, order = self.unpack(np.asarray(genome))
        hidden = order[: np.count_nonzero(neurons.marking[self.outputs :])].tolist()
        listed = []
        for neuron in [*hidden, *range(self.outputs)]:
            is_its = links.is_enabled & (links.target == neuron)
            own = float(neurons.bias[neuron]), int(neurons.activation[neuron])
            sources = links.source[is_its].tolist()
            listed.append(Neuron(self.inputs + neuron, *own, sources, links.weight[is_its]))
        return listed

    def minimal(self, weights: Array) -> Graph:
        """Return the graph that joins every input to every output, with these weights."""
        sources, targets = np.indices((self.inputs, self.outputs), np.int32).reshape(2, -1)
        output_markings = self.inputs + 1 + np.arange(self.outputs, dtype=np.int32)
        markings = marking_of(sources + 1, output_markings[targets])
        fields = markings, sources, targets, weights, np.ones(len(sources), bool)
        spare = self.connections - len(sources)
        return Graph(
            Connections(*(jnp.pad(field, (0, spare)) for field in fields)),
            Neurons(
                jnp.pad(output_markings, (0, self.hidden)),
                jnp.zeros(self.neurons),
                jnp.zeros(self.neurons, np.int32),
            ),
            jnp.zeros(self.hidden, np.int32),
        )


def marking_of(first: Any, second: Any) -> Array:
    """Return the historical marking of a gene that is made from genes with these markings.

    The paper counts innovations, and looks up whether one has been seen. A hash gives the same
    innovation the same marking with no table. It has 24 bits, as float32 does, and is never 0.
    """
    word = Draws(jnp.asarray(first).astype(np.uint32), jnp.uint32(1)).bits(jnp.asarray(second))
    return jnp.maximum(word >> 8, 1).astype(np.int32)


@runtime_checkable
class GraphSpace(Protocol):
    """A space whose genomes are graphs."""

    @property
    def graph_shape(self) -> GraphShape:
        """How they are packed."""
