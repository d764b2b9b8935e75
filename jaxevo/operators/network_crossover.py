"""Crossovers that know which genes belong to which neuron."""

import abc
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import SettingError, random
from games_jax.component import Share, component, static
from games_jax.game import name_of
from jaxevo.genomes import Layers, Network, Space


class _LayerCrossover(abc.ABC):
    """Crosses each pair of parents as the layers of a `Network`."""

    @abc.abstractmethod
    def _cross(self, key: Array, mother: Layers, father: Layers) -> Layers: ...

    def suited_to(self, game: object, space: Space) -> Self:
        self._network(space)
        return self

    def __call__(self, key: Array, mothers: Array, fathers: Array, space: Any = None) -> Array:
        network = self._network(space)

        def child(key: Array, mother: Array, father: Array) -> Array:
            return network.join(self._cross(key, network.split(mother), network.split(father)))

        return jax.vmap(child)(random.split(key, len(mothers)), mothers, fathers)

    def _network(self, space: object) -> Network:
        if not isinstance(space, Network):
            raise SettingError(
                "algorithm.crossover.name",
                f"{name_of(self)} needs a network as the policy or genome, such as an MLP. "
                "Choose another, such as uniform",
            )
        return space


@component
class BiasCrossover(_LayerCrossover):
    """One-point crossover of a network's biases, which keeps all of the mother's weights.

    The biases from a random neuron onward come from the father. The inputs count as neurons
    although they have no biases, so some children get all of the father's biases. The genome must
    be a fully connected network, such as an `MLP`.
    """

    name: ClassVar[str] = "biases"

    def _cross(self, key: Array, mother: Layers, father: Layers) -> Layers:
        starts = np.cumsum([len(mother[0][0]), *(len(biases) for _, biases in mother)])
        cut = random.below(key, starts[-1])
        return [
            (weights, jnp.where(start + np.arange(len(hers)) >= cut, his, hers))
            for start, (weights, hers), (_, his) in zip(starts[:-1], mother, father, strict=True)
        ]


@component
class NeuronCrossover(_LayerCrossover):
    """Crossover for a network that takes each whole neuron from one parent or the other.

    A neuron consists of its bias and its incoming weights, and in the last hidden layer also its
    outgoing weights. The genome must be a fully connected network, such as an `MLP`.

    Attributes:
        rate: The probability that a neuron comes from the father.
        align: Whether the father's hidden neurons are first reordered to match the mother's. This
            does not change what his network computes, and it helps to keep a child from inheriting
            the same feature twice. Its time grows with the cube of a layer's width.

    Montana and Davis (1989), "Training feedforward neural networks using genetic algorithms".
    """

    name: ClassVar[str] = "neuron"
    rate: Share = 0.5
    align: bool = static(default=True)

    def _cross(self, key: Array, mother: Layers, father: Layers) -> Layers:
        father = aligned(father, mother) if self.align else father
        from_father = [
            random.uniform(random.fold_in(key, depth), biases.shape) < self.rate
            for depth, (_, biases) in enumerate(mother)
        ]
        weight_masks = [mask[None] for mask in from_father]
        if len(mother) > 1:
            weight_masks[-1] = from_father[-2][:, None]
        masks = list(zip(weight_masks, from_father, strict=True))
        return jax.tree.map(jnp.where, masks, father, mother)


def aligned(layers: Layers, model: Layers) -> Layers:
    """Reorder each hidden layer's neurons, so that their weights lie near those of `model`."""
    layers = list(layers)
    for depth in range(len(layers) - 1):
        apart = _neurons(model, depth)[:, None] - _neurons(layers, depth)[None]
        order = _closest_first(jnp.sum(apart * apart, axis=-1))
        (incoming, biases), (outgoing, later_biases) = layers[depth : depth + 2]
        layers[depth] = incoming[:, order], biases[order]
        layers[depth + 1] = outgoing[order], later_biases
    return layers


def _neurons(layers: Layers, depth: int) -> Array:
    incoming, biases = layers[depth]
    # Weights into another hidden layer say nothing until that layer is in order too.
    outgoing = [layers[-1][0]] if depth == len(layers) - 2 else []
    return jnp.concatenate([incoming.T, biases[:, None], *outgoing], axis=1)


def _closest_first(distances: Array) -> Array:
    """Give each row a column of its own, always pairing the closest two that are left."""
    size = len(distances)
    places = jnp.arange(size)

    def pair(_: int, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        left, order = carry
        row, column = jnp.divmod(jnp.argmin(left), size)
        is_taken = (places == row)[:, None] | (places == column)[None]
        return jnp.where(is_taken, np.inf, left), jnp.where(places == row, column, order)

    finite = jnp.nan_to_num(distances, nan=float(jnp.finfo(distances.dtype).max))
    return lax.fori_loop(0, size, pair, (finite, places))[1]
