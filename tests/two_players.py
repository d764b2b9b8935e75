"""Small games of two, whose right results are known."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from games_jax import Dial, component, random
from tests.support import EXAMPLES

PONG = f"{EXAMPLES / 'pong.py'}:Pong"


class Pile(NamedTuple):
    stones: jax.Array
    mover: jax.Array
    fouls: jax.Array
    score: jax.Array
    done: jax.Array


@component
class Nim:
    """Take one to three stones in turn. The last one wins, so leave a multiple of four."""

    is_two_player: ClassVar[bool] = True
    observation_size: ClassVar[int] = 4
    action_count: ClassVar[int] = 3
    drawing: ClassVar[str] = "viewer.games.observation:ObservationDrawing"
    opening_moves: int = 0

    @property
    def scripts(self):
        return {
            "perfect": lambda key, state, side: jnp.maximum(state.stones % 4 - 1, 0),
            "greedy": lambda key, state, side: jnp.int32(2),
        }

    def reset(self, key):
        return Pile(5 + random.below(key, 8), jnp.int32(0), jnp.int32(0), 0.0, False)

    def observe(self, state, side):
        return jnp.float32(state.stones % 4 == jnp.arange(4))

    def side_to_move(self, state):
        return state.mover

    def legal_action_mask(self, state, side):
        return jnp.arange(3) < state.stones

    def step(self, state, action):
        stones = state.stones - action - 1
        score = jnp.where(stones <= 0, 1.0 - 2 * state.mover, 0)
        return Pile(stones, 1 - state.mover, state.fouls + (stones < 0), score, stones <= 0)

    def traits_of(self, state, side):
        return {"fouls": state.fouls, "side": jnp.int32(side)}


class Thrown(NamedTuple):
    score: jax.Array
    done: jax.Array


@component
class RockPaperScissors:
    """Each action beats the one before it."""

    is_two_player: ClassVar[bool] = True
    observation_size: ClassVar[int] = 1
    action_count: ClassVar[int] = 3

    def reset(self, key):
        return Thrown(jnp.int32(0), jnp.bool(False))

    def observe(self, state, side):
        return jnp.zeros(1)

    def step(self, state, actions):
        return Thrown((actions[0] - actions[1] + 1) % 3 - 1, jnp.bool(True))


class Aimed(NamedTuple):
    target: jax.Array
    score: jax.Array
    done: jax.Array


@component
class Darts:
    """Whoever throws nearer to the target wins. The actions are continuous."""

    is_two_player: ClassVar[bool] = True
    observation_size: ClassVar[int] = 1
    action_count: ClassVar[int] = 1
    dials: ClassVar[tuple[Dial, ...]] = (Dial("aim", -1, 1),)

    def reset(self, key):
        return Aimed(random.symmetric(key), jnp.float32(0), jnp.bool(False))

    def observe(self, state, side):
        return state.target[None]

    def step(self, state, actions):
        misses = abs(actions[:, 0] - state.target)
        return Aimed(state.target, misses[1] - misses[0], jnp.bool(True))
