"""A population of networks that share their weights, and differ by noise of low rank."""

import itertools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import random
from games_jax.component import component, part, static
from games_jax.native import cpu_barrier
from jaxevo.policies.actions import NetworkPolicy, Ranges
from jaxevo.policies.activations import ACTIVATIONS
from jaxevo.policies.layers import across_lanes, exact_dot, forward_pass
from jaxevo.policies.mlp import MLP


class Factors(NamedTuple):
    """One layer's noise. That of its weights is `left.T @ right`, with a variance of 1."""

    left: Array  # [rank, inputs]
    right: Array  # [rank, outputs]
    biases: Array

    def times(self, factor: Array) -> "Factors":
        """Return so many times this noise."""
        return Factors(self.left, factor * self.right, factor * self.biases)


@component
class LowRankPopulation(NetworkPolicy):
    """As a policy, its genome is one number: a member's place in the population.

    Members 2n and 2n + 1 are a pair, and have opposite noise. The key decides all of it.
    """

    mean: Any  # the network's layers, as `split` gives them
    sigma: Array
    key: Array
    network: MLP = part()
    rank: int = static()

    @property
    def observation_size(self) -> int:
        return self.network.observation_size

    @property
    def action_count(self) -> int:
        return self.network.action_count

    @property
    def ranges(self) -> Ranges:  # type: ignore[override]
        """The network's."""
        return self.network.ranges

    @property
    def temperature(self) -> float:  # type: ignore[override]
        """The network's."""
        return self.network.temperature

    @property
    def genes(self) -> int:
        return 1

    def init(self, key: Array) -> Array:
        return jnp.zeros(1)

    def noise_of_pair(self, pair: Array) -> list[Factors]:
        """Draw the noise of a pair's first member."""
        layers = list(itertools.pairwise(self.network.sizes))
        keys = random.split(random.fold_in(self.key, pair), len(layers), len(Factors._fields))
        return [
            Factors(
                random.normal(own[0], (self.rank, inputs)).astype(float),
                random.normal(own[1], (self.rank, outputs)).astype(float) / math.sqrt(self.rank),
                random.normal(own[2], (outputs,)).astype(float),
            )
            for own, (inputs, outputs) in zip(keys, layers, strict=True)
        ]

    def decode(self, genome: Array) -> list[Factors]:
        place = genome[0].astype(np.int32)
        signed_sigma = jnp.where(place & 1, -self.sigma, self.sigma)
        return [factors.times(signed_sigma) for factors in self.noise_of_pair(place >> 1)]

    def blank_hidden(self) -> Any:
        return self.network.blank_hidden()

    def forward(self, weights: list[Factors], hidden: Any, observation: Array) -> tuple[Array, Any]:
        def dense(values: Array, layer: tuple[tuple[Array, Array], Factors]) -> Array:
            (shared, biases), own = layer
            values = cpu_barrier(values)
            along = cpu_barrier(jnp.sum(own.left * values[None], axis=1))
            noise = sum((along[row][None] * own.right[row] for row in range(self.rank)), own.biases)
            return cpu_barrier(_shared_sums(values, shared)) + biases + noise

        def through(layers: list[Any], values: Array) -> Array:
            activation = ACTIVATIONS[self.network.activation]
            return cpu_barrier(forward_pass(layers, values, activation, dense))

        layers = list(zip(self.mean, weights, strict=True))
        inputs = self.network.inputs_for(hidden, self.network.normalised(observation))
        return self.network.outputs_and_hidden(across_lanes(through)(layers, inputs))

    def dense_genome(self, genome: Array) -> Array:
        """Return a member as an ordinary genome of the network."""
        return self.network.join(
            [
                (shared + exact_dot(own.left.T, own.right), biases + own.biases)
                for (shared, biases), own in zip(self.mean, self.decode(genome), strict=True)
            ]
        )

    def weighted_noise(self, weights: Array) -> Array:
        """Add up the members' noise, as a genome, without making any member's matrices."""
        by_pair = weights[::2] - weights[1::2]
        noise = cpu_barrier(jax.vmap(self.noise_of_pair)(jnp.arange(len(by_pair))))

        def summed(factors: Factors) -> tuple[Array, Array]:
            left, right = factors.left * by_pair[:, None, None], factors.right
            left, right = (side.reshape(-1, side.shape[-1]) for side in (left, right))
            return exact_dot(left.T, right), exact_dot(by_pair, factors.biases)

        return self.network.join([summed(factors) for factors in noise])


def _shared_sums(values: Array, weights: Array) -> Array:
    """Multiply by the weights, in one matrix product for all lanes if there is an axis of them."""
    if values.ndim == 1:
        return exact_dot(values, weights)
    return exact_dot(weights.squeeze(-1).T, values)
