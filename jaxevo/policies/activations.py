"""Activation functions, by name."""

import itertools
from collections.abc import Callable
from typing import Literal

import jax.numpy as jnp
from jax import Array

# A minimax fit of tanh(x) / x on [0, 8], as a ratio of quartics in x squared.
_NUMERATOR = (0.13446794, 0.003574313, 2.1939115e-05, 1.5292448e-08)
_DENOMINATOR = (0.46780124, 0.026174802, 0.00034157178, 8.547689e-07)
_SATURATION = 8.0
STEPWISE_KNOTS = ((0, 0.5), (1.098612, 0.75), (2.944439, 0.95), (5.293306, 0.995))


def tanh(value: Array) -> Array:
    """Return tanh to within 4e-7, by a much shorter chain of dependent steps than XLA's own."""
    value = jnp.clip(value, -_SATURATION, _SATURATION)
    square = value * value
    fourth = square * square

    def quartic(a: float, b: float, c: float, d: float) -> Array:
        return (1 + a * square) + fourth * ((b + c * square) + d * fourth)

    return value * quartic(*_NUMERATOR) / quartic(*_DENOMINATOR)


def sigmoid(value: Array) -> Array:
    """Return the logistic function to within 3e-7."""
    return 0.5 + 0.5 * tanh(0.5 * value)


def stepwise_sigmoid(value: Array) -> Array:
    """Return the FANN library's default sigmoid: straight lines between six points on it."""
    size, rise = abs(value), jnp.zeros_like(value)
    for (start, low), (end, high) in itertools.pairwise(STEPWISE_KNOTS):
        rise += jnp.clip(size - start, 0, end - start) * ((high - low) / (end - start))
    return 0.5 + jnp.sign(value) * jnp.where(size < STEPWISE_KNOTS[-1][0], rise, 0.5)


def relu(value: Array) -> Array:
    """Return the positive part."""
    return jnp.maximum(value, 0)


ActivationName = Literal["sigmoid", "stepwise_sigmoid", "tanh", "relu"]
ACTIVATIONS: dict[ActivationName, Callable[[Array], Array]] = {
    "sigmoid": sigmoid,
    "stepwise_sigmoid": stepwise_sigmoid,
    "tanh": tanh,
    "relu": relu,
}
