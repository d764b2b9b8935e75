"""What every network shares: turning its outputs into an action, greedily or by chance."""

import abc
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax import random
from games_jax.game import dials_of
from games_jax.native import cpu_barrier
from jaxevo.policies.activations import tanh

Ranges = tuple[tuple[float, float], ...]
Temperature = Annotated[float, Meta(ge=0, le=1e6)]

_MOST_UNROLLED_COMPARISONS = 16
_FIRST_CHANCE = 2**31 - 2  # far from the small numbers that a game folds into the same key


class Chance(NamedTuple):
    """A random key's raw words, in a policy's memory. Each episode starts with its own there."""

    words: Array

    @staticmethod
    def blank() -> "Chance":
        """Return room for one."""
        return Chance(jnp.zeros(2, np.uint32))

    def split(self) -> tuple[Array, "Chance"]:
        """Return a key to draw from, and the chance to remember."""
        key, kept = random.split(jax.random.wrap_key_data(self.words, impl="threefry2x32"), 2)
        return key, Chance(jax.random.key_data(kept))


def seeded(memory: Any, key: Array) -> Any:
    """Give each `Chance` in a blank memory a key of its own, which this one decides."""
    nodes, structure = jax.tree.flatten(memory, is_leaf=lambda node: isinstance(node, Chance))
    for place, node in enumerate(nodes):
        if isinstance(node, Chance):
            nodes[place] = Chance(jax.random.key_data(random.fold_in(key, _FIRST_CHANCE - place)))
    return jax.tree.unflatten(structure, nodes)


class Sampling(NamedTuple):
    """The memory of a network whose actions are drawn."""

    hidden: Any
    chance: Chance


def hidden_state(memory: Any) -> Any:
    """Return what a network remembers of its observations."""
    return memory.hidden if isinstance(memory, Sampling) else memory


def ranges_of(game: object) -> Ranges:
    """Return the (low, high) of each number of a game's action, or none if it is discrete."""
    return tuple((dial.low, dial.high) for dial in dials_of(game))


class NetworkPolicy(abc.ABC):
    """A policy that acts on a network's outputs.

    A discrete action is the largest output. With `ranges`, tanh squeezes each output into its
    range. With a `temperature`, a discrete action is drawn from the softmax of the outputs over
    it, and for a continuous one it is the standard deviation of noise that is added to them.
    """

    ranges: Ranges
    temperature: float

    @abc.abstractmethod
    def forward(self, weights: Any, hidden: Any, observation: Array) -> tuple[Array, Any]:
        """Return the outputs, and the next hidden state."""

    def blank_hidden(self) -> Any:
        """Return the hidden state with which an episode starts."""
        return ()

    def blank_memory(self) -> Any:
        hidden = self.blank_hidden()
        return Sampling(hidden, Chance.blank()) if self.temperature else hidden

    def act(self, weights: Any, memory: Any, observation: Array) -> tuple[Array, Any]:
        return self.act_among(weights, memory, observation, None)

    def act_among(
        self, weights: Any, memory: Any, observation: Array, legal: Array | None
    ) -> tuple[Array, Any]:
        outputs, hidden = self.forward(weights, hidden_state(memory), observation)
        if legal is not None and len(outputs) > 1:
            outputs = jnp.where(legal, outputs, -np.inf)
        if not self.temperature:
            action = self.action_for(outputs)
            # The barrier speeds up a network with no memory, and slows one that has some.
            return action if jax.tree.leaves(hidden) else cpu_barrier(action), hidden
        key, chance = memory.chance.split()
        noisy = outputs + self.temperature * self._noise(key, len(outputs))
        return cpu_barrier(self.action_for(noisy)), Sampling(hidden, chance)

    def _noise(self, key: Array, count: int) -> Array:
        if self.ranges:
            return random.normal(key, (count,))
        # The largest output, with Gumbel noise added, is a draw from the softmax.
        gumbel = -jnp.log(-jnp.log(random.uniform(key, (max(count, 2),))))
        return gumbel if count > 1 else gumbel[1:] - gumbel[:1]

    def action_for(self, outputs: Array) -> Array:
        """Turn the last layer's values into an action."""
        if not self.ranges:
            return _choice(outputs)
        low, high = np.array(self.ranges, np.float32).T
        return jnp.clip((low + high) / 2 + (high - low) / 2 * tanh(outputs), low, high)


def _choice(outputs: Array) -> Array:
    if len(outputs) == 1:
        return (outputs[0] > 0).astype(np.int32)
    if len(outputs) > _MOST_UNROLLED_COMPARISONS:
        return jnp.argmax(outputs).astype(np.int32)
    choice, best = jnp.int32(0), outputs[0]
    for index in range(1, len(outputs)):
        choice = jnp.where(outputs[index] > best, index, choice)
        best = jnp.maximum(best, outputs[index])
    return choice
