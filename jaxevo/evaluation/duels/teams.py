"""The kinds of player that can take a side: networks, scripts and a person."""

import dataclasses
from typing import Any, ClassVar, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import random
from games_jax.actions import made_legal, random_action
from games_jax.component import static
from games_jax.game import dials_of
from games_jax.indexing import take
from games_jax.two_players import legal_actions_of, scripts_of, with_senses
from jaxevo.evaluation.duels.duel import Position
from jaxevo.policies import Policy
from jaxevo.policies.policy import act_legally

RANDOM = "random"


class Team(Protocol):
    """Players that share their code. A pytree."""

    @property
    def size(self) -> int:
        """How many there are."""

    def decode(self, member: Array) -> Any:
        """Return one member's weights."""

    def blank_memory(self) -> Any:
        """Return the memory with which a member starts an episode."""

    def sense(self, position: Position, side: int) -> Any:
        """Return what a member goes by on this side."""

    def act(self, weights: Any, memory: Any, sensed: Any) -> tuple[Array, Any]:
        """Return its legal action, and its next memory."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Networks:
    """Genomes of one policy, as [size, genes], and the setting that chooses their senses."""

    policy: Policy
    genomes: Any
    senses: Any = static(default=None)

    @property
    def size(self) -> int:
        return len(self.genomes)

    def decode(self, member: Array) -> Any:
        return self.policy.decode(take(self.genomes, member))

    def blank_memory(self) -> Any:
        return jax.tree.map(jnp.asarray, self.policy.blank_memory())

    def sense(self, position: Position, side: int) -> Any:
        rules, state = with_senses(position.rules, self.senses), position.state.inner
        return rules.observe(state, side), legal_actions_of(rules, state, side)

    def act(self, weights: Any, memory: Any, sensed: Any) -> tuple[Array, Any]:
        return act_legally(self.policy, weights, memory, *sensed)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Erratic(Networks):
    """Networks that play some moves at random: in each episode, a share from 0 to `epsilon`."""

    epsilon: Any = 0.0

    def sense(self, position: Position, side: int) -> Any:
        share = self.epsilon * random.uniform(position.state.key)
        slips = random.uniform(random.fold_in(position.state.key_for(side), 0)) < share
        return super().sense(position, side), slips, Scripted().sense(position, side)

    def act(self, weights: Any, memory: Any, sensed: Any) -> tuple[Array, Any]:
        own, slips, at_random = sensed
        action, memory = super().act(weights, memory, own)
        return jnp.where(slips, at_random, action), memory


class _Single:
    """One player with no weights, which has chosen its action by the time that it has sensed."""

    size: ClassVar[int] = 1

    def decode(self, member: Array) -> Any:
        return ()

    def blank_memory(self) -> Any:
        return ()

    def act(self, weights: Any, memory: Any, sensed: Any) -> tuple[Array, Any]:
        return sensed, memory


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Scripted(_Single):
    """One of a game's `scripts`, or the player that moves at random."""

    name: str = static(default=RANDOM)

    def sense(self, position: Position, side: int) -> Array:
        rules, state, key = position.rules, position.state.inner, position.state.key_for(side)
        legal = legal_actions_of(rules, state, side)
        if self.name == RANDOM:
            return as_action(rules, random_action(rules, key, legal))
        return made_legal(as_action(rules, scripts_of(rules)[self.name](key, state, side)), legal)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Person(_Single):
    """Somebody who has chosen the next action."""

    action: Any

    def sense(self, position: Position, side: int) -> Array:
        legal = legal_actions_of(position.rules, position.state.inner, side)
        return made_legal(as_action(position.rules, self.action), legal)


def as_action(rules: object, action: Any) -> Array:
    """Give every player's action one type."""
    return jnp.asarray(action, float if dials_of(rules) else np.int32)
