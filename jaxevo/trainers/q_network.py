"""An `MLP` read as action values, and the targets that Q-learning fits them to."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxevo.policies import MLP
from jaxevo.policies.activations import ACTIVATIONS
from jaxevo.policies.layers import forward_pass, matrix_product


class QWeights(NamedTuple):
    """A policy's layers, whose outputs are the actions' advantages, and a head for the value.

    The head changes no choice of action, so a champion is the layers alone: an ordinary genome.
    """

    layers: list[tuple[Array, Array]]
    value: tuple[Array, Array]

    @staticmethod
    def of(network: MLP, genome: Array) -> "QWeights":
        """Give a genome a blank value head."""
        return QWeights(network.split(genome), (jnp.zeros((network.sizes[-2], 1)), jnp.zeros(1)))


def action_values(network: MLP, weights: QWeights, observations: Array) -> Array:
    """Return Q as [actions, games], for observations as [inputs, games]."""
    *hidden_layers, last_layer = network.for_raw_inputs(weights.layers)
    both_heads = tuple(map(jnp.hstack, zip(last_layer, weights.value, strict=True)))
    activation = ACTIVATIONS[network.activation]
    sums = forward_pass([*hidden_layers, both_heads], observations, activation, matrix_product)
    advantages, value = sums[:-1], sums[-1:]
    if len(advantages) == 1:  # a single output is the second action's advantage over the first
        advantages = jnp.concatenate([jnp.zeros_like(advantages), advantages])
    return value + advantages - advantages.max(axis=0, keepdims=True)


class Feedback(NamedTuple):
    """What came of some moves, as [moves, games].

    `best_value` is the highest Q before a move. `final_value` stands for the future after one that
    ends its episode.
    """

    best_value: Array
    is_greedy: Array
    reward: Array
    done: Array
    final_value: Array


def q_lambda_returns(
    moves: Feedback, last_value: Array, discount: ArrayLike, trace_decay: ArrayLike
) -> Array:
    """Return Watkins's Q(λ) target for each move. An exploring move cuts the trace before it."""

    def earlier(onward: Array, move: Feedback) -> tuple[Array, Array]:
        onward = jnp.where(move.done, move.final_value, onward)
        target = move.reward + discount * onward
        return move.best_value + trace_decay * move.is_greedy * (target - move.best_value), target

    return lax.scan(earlier, last_value, moves, reverse=True)[1]
