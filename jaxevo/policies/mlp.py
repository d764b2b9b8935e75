"""A fully connected network over a flat genome."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax import Game, SettingError, random
from games_jax.component import (
    CountOrZero,
    Finite,
    Positive,
    UnusedSettingError,
    check_fields,
    component,
    parsed,
    static,
)
from games_jax.game import dials_of
from jaxevo.genomes.space import Layers
from jaxevo.policies.actions import NetworkPolicy, Temperature, hidden_state, ranges_of
from jaxevo.policies.activations import ACTIVATIONS, ActivationName, tanh
from jaxevo.policies.layers import Layer, forward, make_layer

WIDEST = 16_384
Width = Annotated[int, Meta(ge=1, le=WIDEST)]
StartName = Literal["glorot", "uniform", "normal"]


@component
class MLP(NetworkPolicy):
    """A multilayer perceptron, given the sizes of its layers from the inputs to the outputs.

    A discrete action is the index of the largest output, or of the first such output on a tie. A
    network with a single output chooses between two actions, and takes action 1 when the output is
    above zero. The last layer has no activation function, because saturated outputs would tie.

    A genome holds the layers in order. Each has its weights, as a flattened matrix of shape
    [inputs, outputs], and then its biases.

    Attributes:
        sizes: The width of each layer, usually given as the positional arguments.
        activation: The hidden layers' activation function: "tanh", "relu", "sigmoid" or
            "stepwise_sigmoid".
        start: The weight initialisation. "glorot" draws weights with variance 2 / (inputs +
            outputs) and sets the biases to zero (Glorot and Bengio, 2010). "uniform" draws every
            gene between -1 and 1, and "normal" draws every gene with variance 1.
        start_scale: A factor that multiplies the initial genes.
        ranges: A (low, high) pair for each output, which makes the action continuous. Each output
            is squashed into its range by tanh.
        memory: The number of outputs that are fed back, through tanh, as inputs of the next step,
            which makes the network recurrent. They are the last outputs and the last inputs, and
            `sizes` includes them.
        normal_form: A (centre, scale) pair for each observed value, which is normalised to (value -
            centre) / scale.
        temperature: Above 0, the policy is stochastic. A discrete action is sampled from the
            softmax of the outputs divided by the temperature. For a continuous action, it is the
            standard deviation of normal noise that is added to the outputs.

    >>> import jax
    >>> network = MLP(24, 16, 4, activation="sigmoid")
    >>> network.init(jax.random.key(0)).shape
    (468,)
    """

    sizes: Annotated[tuple[Width, ...], Meta(min_length=2)] = static()
    activation: ActivationName = static()
    start: StartName = static()
    start_scale: Positive
    ranges: tuple[tuple[float, float], ...] = static()
    memory: CountOrZero = static()
    normal_form: tuple[tuple[float, float], ...] = static()
    temperature: Temperature = static(default=0.0)

    def __init__(
        self,
        *widths: int,
        sizes: Sequence[int] = (),
        activation: ActivationName = "tanh",
        start: StartName = "glorot",
        start_scale: float = 1.0,
        ranges: Sequence[tuple[float, float]] = (),
        memory: int = 0,
        normal_form: Sequence[tuple[float, float]] = (),
        temperature: float = 0.0,
    ) -> None:
        vars(self).update(
            sizes=widths or sizes,
            activation=activation,
            start=start,
            start_scale=start_scale,
            ranges=ranges,
            memory=memory,
            normal_form=normal_form,
            temperature=temperature,
        )
        check_fields(self)
        if self.memory >= min(self.sizes[0], self.sizes[-1]):
            raise SettingError("memory", "it must be less than the first and the last size")
        for key, values, size in (
            ("ranges", self.ranges, self.sizes[-1] - self.memory),
            ("normal_form", self.normal_form, self.observation_size),
        ):
            if len(values) not in (0, size):
                raise SettingError(key, f"this network needs {size} pairs, not {len(values)}")

    @property
    def observation_size(self) -> int:
        return self.sizes[0] - self.memory

    @property
    def action_count(self) -> int:
        outputs = self.sizes[-1] - self.memory
        return outputs if self.ranges else max(outputs, 2)

    @property
    def genes(self) -> int:
        return sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(self.sizes))

    def init(self, key: Array) -> Array:
        if self.start == "uniform":
            return self.start_scale * random.symmetric(key, (self.genes,))
        if self.start == "normal":
            return self.start_scale * random.normal(key, (self.genes,))
        deviations = [
            np.repeat([math.sqrt(2 / (inputs + outputs)), 0], [inputs * outputs, outputs])
            for inputs, outputs in itertools.pairwise(self.sizes)
        ]
        deviation = np.concatenate(deviations, dtype=np.float32)
        return self.start_scale * deviation * random.normal(key, (self.genes,))

    def split(self, genome: Array) -> list[tuple[Array, Array]]:
        """Split a genome into one (weights, biases) pair for each layer.

        The weights have the shape [inputs, outputs].
        """
        if genome.shape != (self.genes,):
            raise ValueError(f"a {self.sizes} network has {self.genes} genes, not {genome.shape}")
        layers = []
        for inputs, outputs in itertools.pairwise(self.sizes):
            weights, biases, genome = jnp.split(genome, [inputs * outputs, (inputs + 1) * outputs])
            layers.append((weights.reshape(inputs, outputs), biases))
        return layers

    def join(self, layers: list[tuple[Array, Array]]) -> Array:
        """Flatten a (weights, biases) pair for each layer into a genome, the inverse of `split`."""
        return jnp.concatenate([array.ravel() for layer in layers for array in layer])

    def decode(self, genome: Array) -> list[Layer]:
        return [make_layer(*layer) for layer in self.for_raw_inputs(self.split(genome))]

    def for_raw_inputs(self, layers: list[tuple[Array, Array]]) -> list[tuple[Array, Array]]:
        """Fold the normalisation into the first layer, where it costs nothing in play."""
        if not self.normal_form:
            return layers
        return _with_scales_folded(layers, *np.array(self.normal_form, np.float32).T)

    def for_raw_observations(self, genome: Array, centres: Array, scales: Array) -> Array:
        return self.join(_with_scales_folded(self.split(genome), centres, scales))

    def normalised(self, observation: Array) -> Array:
        """Return an observation as the genome's own first layer takes it."""
        if not self.normal_form:
            return observation
        centres, scales = np.array(self.normal_form, np.float32).T
        return (observation - centres) / scales

    @functools.partial(jax.jit, inline=True)  # else each operation would compile on its own
    def __call__(self, genome: Array, inputs: Array) -> Array:
        """Return the outputs of a genome's network for one input vector, or for a batch of them."""
        return jnp.vectorize(
            functools.partial(self.outputs, self.decode(genome)), signature="(i)->(o)"
        )(inputs)

    def blank_hidden(self) -> Any:
        return jnp.zeros(self.memory) if self.memory else ()

    def outputs(self, weights: list[Layer], observation: Array) -> Array:
        """Return the last layer's values."""
        return forward(weights, observation, ACTIVATIONS[self.activation])

    def activations(self, weights: list[Layer], memory: Any, observation: Array) -> list[Array]:
        """Return the values of each layer after the inputs, for the viewer."""
        inputs = self.inputs_for(hidden_state(memory), observation)
        sums = [self.outputs(weights[:depth], inputs) for depth in range(1, len(self.sizes))]
        return [*map(ACTIVATIONS[self.activation], sums[:-1]), sums[-1]]

    def forward(self, weights: list[Layer], hidden: Any, observation: Array) -> tuple[Array, Any]:
        return self.outputs_and_hidden(self.outputs(weights, self.inputs_for(hidden, observation)))

    def inputs_for(self, hidden: Any, observation: Array) -> Array:
        """Return the first layer's inputs."""
        return jnp.concatenate([observation, hidden]) if self.memory else observation

    def outputs_and_hidden(self, sums: Array) -> tuple[Array, Any]:
        """Split the last layer's values into those for the action, and what is remembered."""
        return (sums[: -self.memory], tanh(sums[-self.memory :])) if self.memory else (sums, ())


def _with_scales_folded(layers: Layers, centres: Any, scales: Any) -> Layers:
    weights, biases = layers[0]
    remembered = (0, len(weights) - len(centres))
    weights = weights / jnp.pad(scales, remembered, constant_values=1)[:, None]
    biases = biases - jnp.sum(jnp.pad(centres, remembered)[:, None] * weights, axis=0)
    return [(weights, biases), *layers[1:]]


def way_to_normalise(value: Any) -> bool | str:
    """Read the setting `policy.normalise`."""
    try:
        return value if value == "running" else msgspec.convert(value, bool, strict=False)
    except msgspec.ValidationError:
        raise ValueError(f'{value!r} is not valid: choose from true, false and "running"') from None


@component
class MLPSettings:
    """The settings of an `MLP` whose inputs and outputs come from the game: the default policy.

    Attributes:
        hidden: The widths of the hidden layers. With none, the policy is linear.
        activation: The hidden layers' activation function: "tanh", "relu", "sigmoid" or
            "stepwise_sigmoid".
        start: The weight initialisation: "glorot", "uniform" or "normal", as `MLP` describes.
        start_scale: A factor that multiplies the initial genes.
        single_output: For a game with two actions, whether to use one output, which chooses the
            second action when it is above zero.
        memory: The number of extra outputs that are fed back, through tanh, as inputs of the next
            step.
        normalise: Whether to normalise the observations. True subtracts `centres` and divides by
            `scales`. "running" uses a mean and standard deviation that are updated throughout the
            run. The default is "running" when a gradient-following strategy such as `OpenES` trains
            on a game with raw observations, and otherwise False.
        centres: The number to subtract from each observed value, if `normalise` is True. A run
            measures the means if you do not give them.
        scales: The number by which to divide each observed value, if `normalise` is True. A run
            measures the standard deviations if you do not give them.
        temperature: Above 0, actions are sampled at this temperature, as `MLP` describes.

    >>> from games_jax import CartPole
    >>> MLPSettings(hidden=(8,), activation="relu").build(CartPole()).sizes
    (4, 8, 2)
    """

    name: ClassVar[str] = "mlp"

    hidden: Annotated[tuple[Width, ...], Meta(max_length=64)] = static(default=(16,))
    activation: ActivationName = static(default="tanh")
    start: StartName = static(default="glorot")
    start_scale: Positive = 1.0
    single_output: bool = static(default=False)
    memory: Annotated[int, Meta(ge=0, le=1024)] = static(default=0)
    normalise: bool | Literal["running"] | None = parsed(way_to_normalise, default=None)
    centres: tuple[Finite, ...] = static(default=())
    scales: tuple[Positive, ...] = static(default=())
    temperature: Temperature = static(default=0.0)

    @property
    def needs_measuring(self) -> bool:
        return self.normalise is True and not self.scales

    @property
    def follows_observations(self) -> bool | None:
        return None if self.normalise is None else self.normalise == "running"

    def measured(self, centres: tuple[float, ...], scales: tuple[float, ...]) -> Self:
        return dataclasses.replace(self, centres=centres, scales=scales)

    def build(self, game: Game) -> MLP:
        if self.single_output and (game.action_count != 2 or dials_of(game)):
            problem = f"it chooses between two actions, and not {game.action_count}"
            raise SettingError("policy.single_output", problem)
        for key, values in (("policy.centres", self.centres), ("policy.scales", self.scales)):
            if values and self.normalise is not True:
                raise UnusedSettingError(key, "it needs policy.normalise = true")
        if (len(self.centres), len(self.scales)) not in ((0, 0), (game.observation_size,) * 2):
            raise SettingError(
                "policy.scales", f"it and policy.centres need {game.observation_size} values each"
            )
        outputs = 1 if self.single_output else game.action_count
        sizes = (game.observation_size + self.memory, *self.hidden, outputs + self.memory)
        return MLP(
            *sizes,
            activation=self.activation,
            start=self.start,
            start_scale=self.start_scale,
            ranges=ranges_of(game),
            memory=self.memory,
            normal_form=list(zip(self.centres, self.scales, strict=True)),
            temperature=self.temperature,
        )
