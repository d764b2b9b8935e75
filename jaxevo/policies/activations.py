"""Activation functions, by name."""

from collections.abc import Callable
from typing import Literal

import jax.numpy as jnp
from jax import Array

# A minimax fit of tanh(x) / x on [0, 8], as a ratio of quartics in x squared.
_NUMERATOR = (0.13446794, 0.003574313, 2.1939115e-05, 1.5292448e-08)
_DENOMINATOR = (0.46780124, 0.026174802, 0.00034157178, 8.547689e-07)
_SATURATION = 8.0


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


def relu(value: Array) -> Array:
    """Return the positive part."""
    return jnp.maximum(value, 0)


ActivationName = Literal["sigmoid", "tanh", "relu"]
ACTIVATIONS: dict[ActivationName, Callable[[Array], Array]] = {
    "sigmoid": sigmoid,
    "tanh": tanh,
    "relu": relu,
}
