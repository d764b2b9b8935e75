"""Small dense layers, in the forms that XLA turns into vector code alone and in a batch."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_batching import custom_vmap

from games_jax.indexing import take
from games_jax.native import cpu_barrier, default_platform

Activation = Callable[[Array], Array]

FEWEST_INPUTS_WORTH_SKIPPING = 128
_WORD = 32
_VECTOR_WIDTH = 4
_BLOCK = 8  # inputs in each trip of a batch's loop over them
_MOST_UNROLLED_INPUTS = 64
_MOST_UNROLLED_INPUTS_ALONE = 24
_FEWEST_VECTORISED_OUTPUTS = 16  # a shorter loop is unrolled into scalar code


class Layer(NamedTuple):
    """Weights by input and output, padded with zero columns to whole vectors, and biases."""

    padded_weights: Array
    biases: Array

    @property
    def weights(self) -> Array:
        """The weights without their padding."""
        return self.padded_weights[:, : len(self.biases)]


def make_layer(weights: Array, biases: Array) -> Layer:
    """Prepare a layer for `forward`."""
    return Layer(jnp.pad(weights, ((0, 0), (0, -len(biases) % _VECTOR_WIDTH))), biases)


def forward_pass(
    layers: Sequence[Any], values: Array, activation: Activation, dense: Callable[..., Array]
) -> Array:
    """Return the last layer's sums. `dense(values, layer)` gives one layer's."""
    for depth, layer in enumerate(layers):
        values = dense(activation(values) if depth else values, layer)
    return values


def matrix_product(values: Array, layer: tuple[Array, Array]) -> Array:
    """Return a layer's sums for values of shape [inputs, batch], for learning by gradients."""
    weights, biases = layer
    return exact_dot(weights.T, values) + biases[:, None]


def forward(layers: list[Layer], inputs: Array, activation: Activation) -> Array:
    """Pass one vector through the layers, in the form that is fastest for play."""

    def dense(values: Array, layer: Layer) -> Array:
        # Without the barriers, XLA computes a layer again inside each of its consumers.
        return cpu_barrier(_weighted_sums(cpu_barrier(values), layer)) + layer.biases

    def through(layers: list[Layer], values: Array) -> Array:
        return cpu_barrier(forward_pass(layers, values, activation, dense))

    return across_lanes(through)(layers, inputs)


def across_lanes(through: Callable[..., Array]) -> Callable[..., Array]:
    """Have `vmap` call a function once, with a last axis of lanes on every array.

    One vector instruction or GPU warp then serves neighbouring lanes. In an array that they share,
    that axis has a length of 1. The function returns one vector for each lane.
    """
    batchable = custom_vmap(through)

    @batchable.def_vmap
    def through_together(lanes: int, batched: Any, *arguments: Any) -> tuple[Array, bool]:
        def lanes_last(is_batched: bool, value: Array) -> Array:
            return jnp.moveaxis(value, 0, -1) if is_batched else value[..., None]

        return through(*jax.tree.map(lanes_last, tuple(batched), arguments)).T, True

    return batchable


def exact_dot(left: Array, right: Array) -> Array:
    """Multiply matrices in full float32, where a GPU's default would round them to ten bits."""
    # A CPU's default is exact, and asking for more there gets scalar code.
    precision = None if default_platform() == "cpu" else lax.Precision.HIGHEST
    return jnp.dot(left, right, precision=precision)


def _weighted_sums(values: Array, layer: Layer) -> Array:
    """Multiply `values` by the weights. Both may have a last axis of lanes."""
    weights, is_alone = layer.weights, values.ndim == 1
    is_long = len(values) > (_MOST_UNROLLED_INPUTS_ALONE if is_alone else _MOST_UNROLLED_INPUTS)
    if is_alone and len(values) >= FEWEST_INPUTS_WORTH_SKIPPING and default_platform() == "cpu":
        return _dot_skipping_zeros(values, layer.padded_weights)[: len(layer.biases)]
    if is_alone and (is_long or len(layer.biases) < _FEWEST_VECTORISED_OUTPUTS):
        return exact_dot(values, layer.padded_weights)[: len(layer.biases)]
    if is_long and default_platform() != "cpu":
        return jnp.sum(values[:, None] * weights, axis=0)
    return _in_blocks(values, weights) if is_long else _written_out(values, weights)


def _written_out(values: Array, weights: Array) -> Array:
    terms = [values[row][None] * weights[row] for row in range(len(values))]
    # Two chains of additions run side by side, in half the time of one.
    chains = [sum(chain[1:], chain[0]) for chain in (terms[::2], terms[1::2]) if chain]
    return sum(chains[1:], chains[0])


def _in_blocks(values: Array, weights: Array) -> Array:
    """Loop over blocks of inputs. For one sum over them all, a CPU would store every product."""
    first = len(values) % _BLOCK or _BLOCK

    def add_block(block: Array, sums: Array) -> Array:
        start = (first + _BLOCK * block).astype(np.uint32)
        rows = (lax.dynamic_slice_in_dim(array, start, _BLOCK) for array in (values, weights))
        return sums + _written_out(*rows)

    sums = _written_out(values[:first], weights[:first])
    return lax.fori_loop(np.int32(0), np.int32((len(values) - first) // _BLOCK), add_block, sums)


def _dot_skipping_zeros(values: Array, weights: Array) -> Array:
    """Read only the rows whose value is not 0, if those are few, as in the picture of a board."""
    is_set = jnp.pad(values != 0, (0, -len(values) % _WORD)).reshape(-1, _WORD)
    bits = np.uint32(1) << np.arange(_WORD, dtype=np.uint32)
    words = jnp.sum(jnp.where(is_set, bits[None], np.uint32(0)), axis=1, dtype=np.uint32)

    def add_word(place: Array, sums: Array) -> Array:
        def add_row(carry: tuple[Array, Array]) -> tuple[Array, Array]:
            word, sums = carry
            bit = np.uint32(_WORD - 1) - lax.clz(word)
            row = _WORD * place + bit.astype(np.int32)
            return word ^ (np.uint32(1) << bit), sums + take(values, row) * take(weights, row)

        return lax.while_loop(lambda now: now[0] != 0, add_row, (take(words, place), sums))[1]

    nothing = jnp.zeros(weights.shape[1], jnp.result_type(values, weights))
    return lax.cond(
        lax.population_count(words).sum() <= len(values) // 8,
        lambda: lax.fori_loop(0, len(words), add_word, nothing),
        lambda: exact_dot(values, weights),
    )
