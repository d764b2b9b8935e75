"""A convolutional network, for games that are seen as a grid."""

import functools
import math
from typing import Annotated, Any, ClassVar

import jax.numpy as jnp
from jax import Array
from msgspec import Meta

from games_jax import Game, SettingError
from games_jax.component import Count, component, static
from games_jax.game import name_of, observation_shape_of
from games_jax.native import cpu_barrier
from jaxevo.policies.actions import Ranges, Temperature, ranges_of
from jaxevo.policies.activations import ACTIVATIONS, ActivationName
from jaxevo.policies.blocks import BlockNetwork
from jaxevo.policies.layers import Layer, exact_dot
from jaxevo.policies.mlp import MLP, WIDEST, Width

Channels = Annotated[
    tuple[Annotated[int, Meta(ge=1, le=128)], ...], Meta(min_length=1, max_length=16)
]
Span = Annotated[int, Meta(ge=1, le=11)]
Shape = tuple[int, int, int]

_MOST_UNROLLED_TERMS = 100


@component
class CNN(BlockNetwork):
    """Convolutions with no padding, and then fully connected layers.

    Grids are [height, width, channels]. A convolution's genes are its weights, as
    [kernel, kernel, inputs, outputs], and then its biases.
    """

    shape: Shape = static()
    channels: Channels = static()
    kernel: Span = static()
    stride: Span = static()
    hidden: tuple[Width, ...] = static()
    action_count: Count = static()
    activation: ActivationName = static(default="relu")
    ranges: Ranges = static(default=())
    temperature: Temperature = static(default=0.0)

    @property
    def observation_size(self) -> int:
        return math.prod(self.shape)

    @property
    def shapes(self) -> list[Shape]:
        """The observation's shape, and the shape after each convolution."""
        shapes = [self.shape]
        for depth in self.channels:
            height, width = ((side - self.kernel) // self.stride + 1 for side in shapes[-1][:2])
            shapes.append((height, width, depth))
        return shapes

    @functools.cached_property
    def blocks(self) -> list[MLP]:
        """Each convolution, as a layer over one patch, and then the fully connected layers."""
        inputs = [self.kernel**2 * shape[2] for shape in self.shapes]
        sizes = math.prod(self.shapes[-1]), *self.hidden, self.action_count
        return [*map(MLP, inputs, self.channels), MLP(*sizes, activation=self.activation)]

    def forward(self, weights: Any, hidden: Any, observation: Array) -> tuple[Array, Any]:
        grid = observation.reshape(self.shape)
        for (layer,), shape in zip(weights[:-1], self.shapes[1:], strict=True):
            grid = ACTIVATIONS[self.activation](self._convolved(cpu_barrier(grid), layer, shape))
        return self.blocks[-1].outputs(weights[-1], grid.ravel()), hidden

    def _convolved(self, grid: Array, layer: Layer, shape: Shape) -> Array:
        """XLA's own convolution is slow where each lane has its own weights."""
        (height, width, _), stride = shape, self.stride
        windows = [
            grid[down::stride, across::stride][:height, :width]
            for down in range(self.kernel)
            for across in range(self.kernel)
        ]
        biases = layer.biases[None, None]
        if len(layer.weights) > _MOST_UNROLLED_TERMS:
            return exact_dot(jnp.concatenate(windows, axis=-1), layer.weights) + biases
        planes = [window[..., depth, None] for window in windows for depth in range(grid.shape[2])]
        terms = (plane * layer.weights[row][None, None] for row, plane in enumerate(planes))
        return sum(terms, biases)


@component
class CNNSettings:
    """The settings of a convolutional network, for a game whose `observation_shape` is a grid.

    The network has convolutions without padding, followed by fully connected layers.

    Attributes:
        channels: The number of output channels of each convolution.
        kernel: The height and width of the filters.
        stride: The stride of the convolutions.
        hidden: The widths of the fully connected hidden layers.
        activation: The activation function: "tanh", "relu", "sigmoid" or "stepwise_sigmoid".
        temperature: Above 0, actions are sampled at this temperature, as `MLP` describes.
    """

    name: ClassVar[str] = "cnn"

    channels: Channels = static(default=(8,))
    kernel: Span = static(default=3)
    stride: Span = static(default=1)
    hidden: Annotated[tuple[Width, ...], Meta(max_length=64)] = static(default=())
    activation: ActivationName = static(default="relu")
    temperature: Temperature = static(default=0.0)

    def build(self, game: Game) -> CNN:
        shape = observation_shape_of(game)
        if len(shape) not in (2, 3):
            raise SettingError(
                "policy.name",
                f"a cnn needs a grid, and {name_of(game)}'s observation has the shape {shape}. "
                'Choose "mlp", or give the game an observation_shape of (height, width, channels)',
            )
        height, width, depth = (*shape, 1)[:3]
        network = CNN(
            shape=(height, width, depth),
            action_count=game.action_count,
            ranges=ranges_of(game),
            **vars(self),
        )
        if min(map(min, network.shapes)) < 1:
            raise SettingError(
                "policy.kernel",
                f"nothing of a {height} by {width} grid is left after these convolutions. Lower "
                "it or policy.stride, or list fewer policy.channels",
            )
        if (values := math.prod(network.shapes[-1])) > WIDEST:
            raise SettingError(
                "policy.stride",
                f"the last convolution gives {values:,} values, and {WIDEST:,} is the most. Raise "
                "it, or lower the last of policy.channels",
            )
        return network
