"""A gated recurrent unit, for games that cannot be played from one observation."""

import functools
from typing import Annotated, Any, ClassVar, Literal

import jax.numpy as jnp
from jax import Array
from msgspec import Meta

from games_jax import Game, SettingError
from games_jax.component import Count, component, parsed, static
from jaxevo.policies.actions import Ranges, Temperature, hidden_state, ranges_of
from jaxevo.policies.activations import sigmoid, tanh
from jaxevo.policies.blocks import BlockNetwork
from jaxevo.policies.mlp import MLP, way_to_normalise

Size = Annotated[int, Meta(ge=1, le=4096)]
_GATES = 3


@component
class GRU(BlockNetwork):
    """One layer of gated recurrent units, and a linear layer of outputs.

    The reset gate acts after the hidden state's weights, as in PyTorch and Flax. Each of the first
    two blocks has the reset gate's outputs, then the update gate's, then the new state's.

    Cho and others (2014), "Learning phrase representations using RNN encoder-decoder for
    statistical machine translation".
    """

    observation_size: Count = static()
    size: Size = static()
    action_count: Count = static()
    ranges: Ranges = static(default=())
    temperature: Temperature = static(default=0.0)

    @functools.cached_property
    def blocks(self) -> list[MLP]:
        """From the observation, from the hidden state, and to the outputs."""
        gates = _GATES * self.size
        return [
            MLP(self.observation_size, gates),
            MLP(self.size, gates),
            MLP(self.size, self.action_count),
        ]

    def blank_hidden(self) -> Array:
        return jnp.zeros(self.size)

    def forward(self, weights: Any, hidden: Array, observation: Array) -> tuple[Array, Array]:
        from_input, from_hidden, to_outputs = self.blocks
        seen = jnp.split(from_input.outputs(weights[0], observation), _GATES)
        recalled = jnp.split(from_hidden.outputs(weights[1], hidden), _GATES)
        reset, update = sigmoid(seen[0] + recalled[0]), sigmoid(seen[1] + recalled[1])
        new = tanh(seen[2] + reset * recalled[2])
        hidden = (1 - update) * new + update * hidden
        return to_outputs.outputs(weights[2], hidden), hidden

    def activations(self, weights: Any, memory: Any, observation: Array) -> list[Array]:
        """Return the hidden state and the outputs, for the viewer."""
        outputs, hidden = self.forward(weights, hidden_state(memory), observation)
        return [hidden, outputs]

    def for_raw_observations(self, genome: Array, centres: Array, scales: Array) -> Array:
        first, *others = self.parts(genome)
        first = self.blocks[0].for_raw_observations(first, centres, scales)
        return jnp.concatenate([first, *others])


@component
class GRUSettings:
    """The settings of a recurrent network with one layer of gated recurrent units (GRU).

    Its inputs and outputs come from the game.

    Attributes:
        size: The number of units, which is the size of the hidden state.
        normalise: "running" normalises the observations by a mean and standard deviation that are
            updated throughout the run, and False does not. The default is that of `MLPSettings`.
        temperature: Above 0, actions are sampled at this temperature, as `MLP` describes.

    >>> from games_jax import CartPole
    >>> GRUSettings(size=8).build(CartPole()).genes
    354
    """

    name: ClassVar[str] = "gru"

    size: Size = static(default=16)
    normalise: bool | Literal["running"] | None = parsed(way_to_normalise, default=None)
    temperature: Temperature = static(default=0.0)

    def __post_init__(self) -> None:
        if self.normalise is True:
            raise SettingError("normalise", 'a gru takes "running" or false')

    @property
    def follows_observations(self) -> bool | None:
        return None if self.normalise is None else self.normalise == "running"

    def build(self, game: Game) -> GRU:
        sizes = game.observation_size, self.size, game.action_count
        return GRU(*sizes, ranges_of(game), self.temperature)
