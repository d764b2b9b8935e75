"""An `MLP` read as action values, and the targets that Q-learning fits them to."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxevo.policies import MLP
from jaxevo.policies.activations import ACTIVATIONS
from jaxevo.policies.layers import exact_dot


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

    def through(matrix: Array, biases: Array, values: Array) -> Array:
        return exact_dot(matrix.T, values) + biases[:, None]

    hidden, (*first_layers, last_layer) = observations, network.for_raw_inputs(weights.layers)
    for layer in first_layers:
        hidden = ACTIVATIONS[network.activation](through(*layer, hidden))
    matrix, biases = map(jnp.hstack, zip(last_layer, weights.value, strict=True))
    advantages, value = jnp.split(through(matrix, biases, hidden), [len(biases) - 1])
    if len(advantages) == 1:  # a single output is the second action's advantage over the first
        advantages = jnp.concatenate([jnp.zeros_like(advantages), advantages])
    return value + advantages - advantages.max(axis=0, keepdims=True)


class Feedback(NamedTuple):
    """What came of some moves, as [moves, games]. `best_value` is the highest Q before each."""

    best_value: Array
    is_greedy: Array
    reward: Array
    done: Array
    won: Array


def q_lambda_returns(
    moves: Feedback, last_value: Array, discount: ArrayLike, trace_decay: ArrayLike
) -> Array:
    """Return Watkins's Q(λ) target for each move. An exploring move cuts the trace before it."""

    def earlier(onward: Array, move: Feedback) -> tuple[Array, Array]:
        # A win caps the game's length unseen, so its future is taken to be like its present.
        onward = jnp.where(move.done, jnp.where(move.won, move.best_value, 0), onward)
        target = move.reward + discount * onward
        return move.best_value + trace_decay * move.is_greedy * (target - move.best_value), target

    return lax.scan(earlier, last_value, moves, reverse=True)[1]
