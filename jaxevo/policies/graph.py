"""A network whose wiring evolves, as NEAT's does."""

import dataclasses
import functools
import math
from typing import Annotated, Any, ClassVar, Literal

import jax
import jax.numpy as jnp
from jax import Array, lax
from msgspec import Meta

from games_jax import Game, SettingError, random
from games_jax.component import UnusedSettingError, component, parsed, static
from games_jax.game import dials_of, is_two_player
from games_jax.two_players import StandsIn
from jaxevo.genomes.graph import GRAPH, GraphShape
from jaxevo.policies.actions import NetworkPolicy, Ranges, Temperature, hidden_state, ranges_of
from jaxevo.policies.activations import ACTIVATIONS, ActivationName
from jaxevo.policies.mlp import Width, way_to_normalise
from jaxevo.policies.wiring import Lists, Matrix, activated, wired

_MOST_CONNECTIONS = 2**20
Hidden = Annotated[int, Meta(ge=0, le=4096)]
Connections = Annotated[int, Meta(ge=1, le=_MOST_CONNECTIONS)]
Choices = Annotated[tuple[ActivationName, ...], Meta(min_length=1, max_length=len(ACTIVATIONS))]

_LEAST_HIDDEN, _MOST_HIDDEN_BY_DEFAULT, _CONNECTIONS_PER_HIDDEN = 12, 64, 3


@component
class _Wiring:
    """The settings that `NEATNetwork` describes, and that do not depend on the game."""

    _: dataclasses.KW_ONLY
    recurrent: bool = static(default=False)
    activations: Choices = static(default=("tanh",))
    max_hidden: Hidden | None = static(default=None)
    max_connections: Connections | None = static(default=None)
    temperature: Temperature = static(default=0.0)


@component
class NEATNetwork(_Wiring, NetworkPolicy):
    """A network whose topology `NEAT` evolves, starting with every input joined to every output.

    The outputs have no activation function, and choose an action in the same way as an `MLP`'s.

    Attributes:
        inputs: The number of inputs.
        outputs: The number of outputs.
        ranges: A (low, high) pair for each output, which makes the action continuous.
        recurrent: Whether a connection may lead back from a later neuron or an output. Such a
            connection carries its source's activation from the previous step, or 0 in the first
            step.
        activations: The activation functions among which each neuron evolves its choice: any of
            "tanh", "relu", "sigmoid" and "stepwise_sigmoid".
        max_hidden: The maximum number of hidden neurons. By default, 12 + inputs + outputs, up to
            64.
        max_connections: The maximum number of connections, enabled or not. By default,
            `inputs * outputs + 3 * max(max_hidden, outputs)`, rounded up to a multiple of 16.
        temperature: Above 0, actions are sampled at this temperature, as `MLP` describes.

    >>> network = NEATNetwork(2, 1)
    >>> network(network.init(jax.random.key(0)), jnp.zeros((4, 2))).shape
    (4, 1)
    """

    gene_kind: ClassVar[str] = GRAPH

    inputs: Width = static()
    outputs: Width = static()
    ranges: Ranges = static(default=())

    def __post_init__(self) -> None:
        first = self.inputs * self.outputs
        if first > (room := self.max_connections or _MOST_CONNECTIONS):
            problem = f"{room:,} is less than the {first:,} that join each input to each output"
            raise SettingError("max_connections", problem)
        if len(set(self.activations)) < len(self.activations):
            raise SettingError("activations", "name each only once")
        if self.max_hidden == 0 and not self.recurrent and self.activations != _Wiring.activations:
            raise UnusedSettingError("activations", "with max_hidden at 0, no neuron has one")
        if len(self.ranges) not in (0, self.outputs):
            raise SettingError("ranges", f"this network needs {self.outputs} pairs")

    @property
    def graph_shape(self) -> GraphShape:
        hidden = self.max_hidden
        if hidden is None:
            hidden = min(_LEAST_HIDDEN + self.inputs + self.outputs, _MOST_HIDDEN_BY_DEFAULT)
        roomy = self.inputs * self.outputs + _CONNECTIONS_PER_HIDDEN * max(hidden, self.outputs)
        connections = self.max_connections or roomy + -roomy % 16
        return GraphShape(
            self.inputs, self.outputs, hidden, connections, len(self.activations), self.recurrent
        )

    @property
    def observation_size(self) -> int:
        return self.inputs

    @property
    def action_count(self) -> int:
        return self.outputs if self.ranges else max(self.outputs, 2)

    @property
    def genes(self) -> int:
        return self.graph_shape.genes

    @property
    def weights_per_lane(self) -> int:
        return self.graph_shape.neurons * (self.inputs + self.graph_shape.neurons)

    def init(self, key: Array) -> Array:
        return self.graph_shape.minimal(random.normal(key, (self.inputs * self.outputs,))).packed()

    def decode(self, genome: Array) -> Lists | Matrix:
        return wired(self.graph_shape.unpack(jnp.asarray(genome, float)), self.inputs)

    def blank_hidden(self) -> Any:
        return jnp.zeros(self.graph_shape.neurons) if self.recurrent else ()

    def forward(self, weights: Any, hidden: Any, observation: Array) -> tuple[Array, Any]:
        """Run the network for one step, and return its outputs and its next hidden state.

        `weights` comes from `decode(genome)`, and the first `hidden` from `blank_hidden()`. The
        hidden state is `()` unless the network is recurrent.
        """
        neurons, outputs = self._step(weights, hidden, observation)
        if not self.recurrent:
            return outputs, ()
        remembered = activated(self._functions, weights.activation[: self.outputs], outputs)
        return outputs, jnp.concatenate([remembered, neurons[self.outputs :]])

    def node_values(self, weights: Any, memory: Any, observation: Array) -> Array:
        """Return the value of each node, for the viewer."""
        neurons, outputs = self._step(weights, hidden_state(memory), observation)
        return jnp.concatenate([observation, outputs, neurons[self.outputs :]])

    @functools.partial(jax.jit, inline=True)  # else each operation would compile on its own
    def __call__(self, genome: Array, inputs: Array) -> Array:
        """Return the outputs of a genome's network for one input vector, or for a batch of them.

        A recurrent network treats the rows of a batch as a sequence in time, and starts from a
        hidden state of zeros.
        """
        genome, inputs = jnp.asarray(genome), jnp.asarray(inputs)
        if genome.ndim != 1:
            raise ValueError(f"give one genome, or vmap over them, not shape {genome.shape}")
        self._require_row(inputs.shape[-1:])
        if not math.prod(inputs.shape[:-1]):
            return jnp.zeros((*inputs.shape[:-1], self.outputs))
        weights = self.decode(genome)

        def step(hidden: Any, row: Array) -> tuple[Any, Array]:
            return self.forward(weights, hidden, row)[::-1]

        blank = self.blank_hidden()
        if self.recurrent and inputs.ndim > 1:
            in_turn = functools.partial(lax.scan, step, blank)
            return jnp.vectorize(lambda rows: in_turn(rows)[1], signature="(t,i)->(t,o)")(inputs)
        return jnp.vectorize(lambda row: step(blank, row)[1], signature="(i)->(o)")(inputs)

    def for_raw_observations(self, genome: Array, centres: Array, scales: Array) -> Array:
        links, neurons, order = (graph := self.graph_shape.unpack(genome))
        spare = (0, len(neurons.bias))
        weight = links.weight / jnp.pad(scales, spare, constant_values=1)[links.source]
        shifts = jnp.where(links.is_enabled, weight * jnp.pad(centres, spare)[links.source], 0)
        bias = neurons.bias - jax.ops.segment_sum(shifts, links.target, len(neurons.bias))
        return type(graph)(
            links._replace(weight=weight), neurons._replace(bias=bias), order
        ).packed()

    @property
    def _functions(self) -> list[Any]:
        return [ACTIVATIONS[name] for name in self.activations]

    def _require_row(self, shape: tuple[int, ...]) -> None:
        if shape != (self.inputs,):
            raise ValueError(f"it takes rows of {self.inputs} inputs, not {shape}")

    def _step(self, weights: Any, hidden: Any, observation: Array) -> tuple[Array, Array]:
        self._require_row(jnp.shape(observation))
        before = hidden if self.recurrent else jnp.zeros(self.graph_shape.neurons)
        values = jnp.concatenate([observation, before], dtype=weights.bias.dtype)
        values, outputs = weights.step(self._functions, values)
        return values[self.inputs :], outputs


@component
class GraphSettings(_Wiring):
    """The settings of a `NEATNetwork` whose inputs and outputs come from the game.

    It takes the network's `recurrent`, `activations`, `max_hidden`, `max_connections` and
    `temperature`. A single-player game with two actions gets one output, which chooses the second
    action when it is above zero.

    Attributes:
        normalise: "running" normalises the observations by a mean and standard deviation that are
            updated throughout the run, and False does not. The default is that of `MLPSettings`.

    >>> from games_jax import CartPole
    >>> GraphSettings(recurrent=True).build(CartPole()).graph_shape[:4]
    (4, 1, 17, 64)
    """

    name: ClassVar[str] = "graph"

    normalise: bool | Literal["running"] | None = parsed(way_to_normalise, default=None)

    def __post_init__(self) -> None:
        if self.normalise is True:
            raise SettingError("normalise", 'a graph takes "running" or false')

    @property
    def follows_observations(self) -> bool | None:
        return None if self.normalise is None else self.normalise == "running"

    def build(self, game: Game) -> NEATNetwork:
        alone = game.for_one if isinstance(game, StandsIn) else game
        # A two-player game with a `fitness_of` has all the members of a `Game`.
        is_for_one = isinstance(alone, Game) and not is_two_player(alone)
        is_choice_of_two = is_for_one and game.action_count == 2 and not dials_of(game)
        outputs = 1 if is_choice_of_two else game.action_count
        shared = {field.name: vars(self)[field.name] for field in dataclasses.fields(_Wiring)}
        try:
            return NEATNetwork(game.observation_size, outputs, ranges_of(game), **shared)
        except SettingError as error:
            raise SettingError(f"policy.{error.key}", error.problem) from None
