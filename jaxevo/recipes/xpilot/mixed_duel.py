"""A duel whose rival differs from job to job, so that a whole league is one evaluation."""

import dataclasses
import functools
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import XPilot
from games_jax.component import CountOrZero, component, part, static
from games_jax.game import Dial
from games_jax.indexing import take
from games_jax.xpilot import XPilotState, bots
from games_jax.xpilot.game import CONTROLS, commands_of
from games_jax.xpilot.senses import SensesName
from games_jax.xpilot.state import Command
from jaxevo.policies import Pair, Policy

BOT = 0  # the other kinds of rival count from 1


@component
class MixedDuel(XPilot):
    """Two players, as in `XPilotDuel`. The second is of the kind `rival`, and may be the bot.

    Its observation is that kind's number, and then that kind's senses, padded to the longest.
    """

    rival_senses: tuple[SensesName, ...] = static(default=())
    rival: CountOrZero = BOT
    rival_action: Array | None = None  # set during a step

    @property
    def dials(self) -> tuple[Dial, ...]:
        """Each player's controls."""
        return 2 * CONTROLS

    @property
    def _longest(self) -> int:
        return max(map(self._size_of, self.rival_senses))

    @property
    def observation_size(self) -> int:
        return super().observation_size + 1 + self._longest

    def observe(self, state: XPilotState) -> Array:
        def seen_with(kind: SensesName) -> Array:
            return jnp.pad(self._senses(kind, state, 1), (0, self._longest - self._size_of(kind)))

        senses = [functools.partial(seen_with, kind) for kind in self.rival_senses]
        seen = lax.switch(self.rival, [lambda: jnp.zeros(self._longest, np.float32), *senses])
        return jnp.concatenate([super().observe(state), jnp.float32(self.rival)[None], seen])

    def step(self, state: XPilotState, action: Array) -> XPilotState:
        # A subclass's own `step` is given the pilot's action alone, as it is against the bot.
        own, rivals = jnp.split(action, 2)
        return super(MixedDuel, dataclasses.replace(self, rival_action=rivals)).step(state, own)

    def _commands(self, state: XPilotState, action: Array) -> Command:
        assert self.rival_action is not None
        flown = Command(*(column[0] for column in commands_of(self.rival_action)))
        rivals = lax.cond(
            self.rival == BOT, lambda: bots.roaming(self.terrain, state, 1), lambda: flown
        )
        return jax.tree.map(jnp.append, commands_of(action), rivals)


def mixed_duel(game: XPilot, rival_senses: tuple[SensesName, ...], rival: Array) -> MixedDuel:
    """Return a duel against the bot as one against any kind of rival, with its class's rules."""
    game_class: Any = type(game)
    return _mixed_class(game_class)(**vars(game), rival_senses=rival_senses, rival=rival)


@functools.lru_cache(maxsize=16)
def _mixed_class(game_class: type) -> type:
    return component(type(MixedDuel.__name__, (MixedDuel, game_class), {}))


@component
class OneOf:
    """The second player of a `MixedDuel`. Its genome is one kind's, padded to the longest."""

    action_count: ClassVar[int] = len(CONTROLS)

    first: Policy = part()
    second: Policy | None = part(default=None)

    @property
    def kinds(self) -> list[Policy]:
        """The one or two policies."""
        return [self.first] if self.second is None else [self.first, self.second]

    @property
    def observation_size(self) -> int:
        return 1 + max(kind.observation_size for kind in self.kinds)

    @property
    def genes(self) -> int:
        return max(kind.genes for kind in self.kinds)

    def padded(self, genomes: Array) -> Array:
        """Return rows of one kind's genes as genomes of this policy."""
        return jnp.pad(genomes, ((0, 0), (0, self.genes - genomes.shape[1])))

    def init(self, key: Array) -> Array:
        return self.padded(self.kinds[0].init(key)[None])[0]

    def decode(self, genome: Array) -> list[Any]:
        return [kind.decode(genome[: kind.genes]) for kind in self.kinds]

    def blank_memory(self) -> list[Any]:
        return [kind.blank_memory() for kind in self.kinds]

    def act(self, weights: list[Any], memory: list[Any], observation: Array) -> tuple[Array, Any]:
        def act_as(index: int) -> tuple[Array, Any]:
            kind, after = self.kinds[index], list(memory)
            seen = observation[1 : 1 + kind.observation_size]
            action, after[index] = kind.act(weights[index], memory[index], seen)
            return action.astype(np.float32), after

        players = [functools.partial(act_as, index) for index in range(len(self.kinds))]
        idle = jnp.zeros(self.action_count, np.float32), memory
        return lax.switch(observation[0].astype(np.int32), [lambda: idle, *players])


@component
class Seated(Pair):
    """A pair whose genome is a row of each of two tables, so that no duel needs a copy of those."""

    firsts: Any = None
    seconds: Any = None

    @property
    def genes(self) -> int:
        return 2

    def decode(self, genome: Array) -> tuple[Any, Any]:
        first, second = take(self.firsts, genome[0]), take(self.seconds, genome[1])
        return self.first.decode(first), self.second.decode(second)
