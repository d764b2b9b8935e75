"""A graph's forward pass, in the form that suits a CPU and in the form that suits a GPU.

Both compute the hidden neurons in order, each in place. So a connection from a later neuron reads
the value of the step before, and that is all there is to recurrence.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_batching import custom_vmap, sequential_vmap

from games_jax.indexing import put, take
from games_jax.native import call_natively, default_platform
from jaxevo.genomes.graph import Graph

Activations = Sequence[Callable[[Array], Array]]

_END = -1


def activated(functions: Activations, number: Array, sums: Array) -> Array:
    """Apply the function with this number."""
    if len(functions) == 1:
        return functions[0](sums)
    return lax.select_n(number, *(function(sums) for function in functions))


class Lists(NamedTuple):
    """Each neuron's enabled connections as a linked list, so that a step visits nothing else.

    Attributes:
        first: Each neuron's first connection.
        following: For each connection, the next one into the same neuron.
    """

    first: Array
    following: Array
    source: Array
    weight: Array
    bias: Array
    activation: Array
    order: Array
    hidden_count: Array

    def step(self, functions: Activations, values: Array) -> tuple[Array, Array]:
        """Return the nodes' values once the hidden ones are computed, and the outputs' sums."""
        one_lane = jax.tree.map(lambda field: field.reshape(-1, 1), self)
        values, sums = _walker(tuple(functions))(one_lane, values[:, None, None])
        return values[:, 0, 0], sums[:, 0, 0]


class Matrix(NamedTuple):
    """The weights by neuron and node, with zeros. A GPU's loop must have a known length."""

    weights: Array
    bias: Array
    activation: Array
    order: Array
    hidden_count: Array

    def step(self, functions: Activations, values: Array) -> tuple[Array, Array]:
        """As for `Lists`."""
        inputs, outputs = len(values) - len(self.bias), len(self.bias) - len(self.order)

        def compute(turn: Array, values: Array) -> Array:
            neuron = take(self.order, turn)
            total = jnp.sum(take(self.weights, neuron) * values) + take(self.bias, neuron)
            is_its = (jnp.arange(len(values)) == inputs + neuron) & (turn < self.hidden_count)
            value = activated(functions, take(self.activation, neuron), total)
            return jnp.where(is_its, value, values)

        if len(self.order):
            values = lax.fori_loop(0, len(self.order), compute, values)
        return values, jnp.sum(self.weights[:outputs] * values[None], axis=1) + self.bias[:outputs]


def wired(graph: Graph, inputs: int) -> Lists | Matrix:
    """Prepare a graph for many steps."""
    links, neurons = graph.connections, graph.neurons
    shared = neurons.bias, neurons.activation, graph.order, graph.hidden_count
    if default_platform() == "cpu":
        empty = jnp.full(len(neurons.bias), _END, np.int32)
        first, following = _linked(empty, links.target, links.is_enabled)
        return Lists(first, following, links.source, links.weight, *shared)
    zeros = jnp.zeros((len(neurons.bias), inputs + len(neurons.bias)), links.weight.dtype)
    weights = jnp.where(links.is_enabled, links.weight, 0)
    return Matrix(zeros.at[links.target, links.source].add(weights), *shared)


def _link(first: Array, targets: Array, is_enabled: Array) -> tuple[Array, Array]:
    def push(first: Array, connection: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        place, target, is_enabled = connection
        head = take(first, target)
        return put(first, target, jnp.where(is_enabled, place, head)), head

    return lax.scan(push, first, (jnp.arange(len(targets), dtype=np.int32), targets, is_enabled))


_linked = custom_vmap(_link)


@_linked.def_vmap
def _link_each(size: int, batched: Any, *arguments: Array) -> tuple[Any, Any]:
    axes = [0 if is_batched else None for is_batched in batched]
    return call_natively(jax.vmap(sequential_vmap(_link), axes), *arguments), (True, True)


@functools.cache
def _walker(functions: Activations) -> Callable[[Lists, Array], tuple[Array, Array]]:
    """Return `_walk`, for which `vmap` adds lanes if it maps over graphs, and otherwise rows."""

    @custom_vmap
    def walk(lists: Lists, values: Array) -> tuple[Array, Array]:
        return call_natively(functools.partial(_walk, functions), lists, values)

    @walk.def_vmap
    def walk_all(size: int, batched: Any, lists: Lists, values: Array) -> tuple[Any, Any]:
        axis = 1 if any(batched[0]) else 2

        def joined(is_batched: bool, array: Array) -> Array:
            array = array if is_batched else lax.broadcast(array, (size,))
            return lax.collapse(jnp.moveaxis(array, 0, axis), axis, axis + 2)

        def parted(array: Array) -> Array:
            shape = *array.shape[:axis], size, -1, *array.shape[axis + 1 :]
            return jnp.moveaxis(array.reshape(shape), axis, 0)

        lists = jax.tree.map(joined, batched[0], lists) if axis == 1 else lists
        return jax.tree.map(parted, walk(lists, joined(batched[1], values))), (True, True)

    return walk


def _walk(functions: Activations, lists: Lists, values: Array) -> tuple[Array, Array]:
    """Step each lane's graph. `values` are [nodes, lanes, rows], and the lists [n, lanes]."""
    nodes, lanes, rows = values.shape
    inputs, outputs = nodes - len(lists.bias), len(lists.bias) - len(lists.order)

    def step_lane(lane: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        def corner(array: Array, index: Array) -> list[Any]:
            return [index.astype(np.uint32), lane.astype(np.uint32), np.uint32(0)][: array.ndim]

        def read(array: Array, index: Array) -> Array:
            entry = lax.dynamic_slice(array, corner(array, index), (1, 1, *array.shape[2:]))
            return entry[0, 0]

        def written(array: Array, index: Array, entry: Array) -> Array:
            return lax.dynamic_update_slice(array, entry[None, None], corner(array, index))

        def total(neuron: Array, values: Array) -> Array:
            def add(so_far: tuple[Array, Array]) -> tuple[Array, Array]:
                link, sums = so_far
                signal = read(lists.weight, link) * read(values, read(lists.source, link))
                return read(lists.following, link), sums + signal

            start = read(lists.first, neuron), jnp.full(rows, read(lists.bias, neuron))
            return lax.while_loop(lambda so_far: so_far[0] != _END, add, start)[1]

        def compute_hidden(turn: Array, values: Array) -> Array:
            neuron = read(lists.order, turn)
            value = activated(functions, read(lists.activation, neuron), total(neuron, values))
            return written(values, inputs + neuron, value)

        def compute_output(neuron: Array, sums: Array) -> Array:
            return written(sums, neuron, total(neuron, values))

        values, sums = carry
        if len(lists.order):
            values = lax.fori_loop(
                0, read(lists.hidden_count, jnp.int32(0)), compute_hidden, values
            )
        return values, lax.fori_loop(0, outputs, compute_output, sums)

    return lax.fori_loop(0, lanes, step_lane, (values, jnp.zeros_like(values[:outputs])))
