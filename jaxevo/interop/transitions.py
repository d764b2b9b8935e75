"""A game's steps in the terms of reinforcement learning, for both kinds of environment."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from games_jax import Game
from games_jax.actions import made_legal
from games_jax.game import (
    WinnableState,
    dials_of,
    first_state,
    is_truncated,
    legal_action_mask_of,
    longest_episode_of,
    name_of,
    next_state,
    score_sign,
)


class EnvironmentState(NamedTuple):
    """An episode in progress.

    Attributes:
        game_state: The game's own state.
        time: The steps taken so far.
    """

    game_state: Any
    time: Array


class Transition(NamedTuple):
    """What one step leads to. At most one of `terminated` and `truncated` is true."""

    observation: Array
    state: EnvironmentState
    reward: Array
    terminated: Array
    truncated: Array
    info: dict[str, Array]


@jax.jit
def start(game: Game, key: Array) -> tuple[Array, EnvironmentState]:
    """Return the first observation and state. The key may be typed, or two raw words."""
    is_raw = not jax.dtypes.issubdtype(key.dtype, jax.dtypes.prng_key)
    state = first_state(game, jax.random.wrap_key_data(key) if is_raw else key)
    return _observation(game, state), EnvironmentState(state, jnp.int32(0))


@jax.jit
def transition(game: Game, state: EnvironmentState, action: ArrayLike) -> Transition:
    """Take one step, with no reset. The reward is the gain in score, or the fall in a cost."""
    before, time = state.game_state, state.time + 1
    action = made_legal(_checked(game, action), legal_action_mask_of(game, before))
    after = next_state(game, before, action)
    gain = jnp.asarray(after.score - before.score, np.float32)
    terminated = after.done & ~is_truncated(game, after)
    is_over = after.done | (time >= longest_episode_of(game))
    info = {"score": after.score}
    if isinstance(after, WinnableState):
        info["won"] = after.won
    return Transition(
        observation=_observation(game, after),
        state=EnvironmentState(after, time),
        reward=score_sign(game) * gain,
        terminated=terminated,
        truncated=is_over & ~terminated,
        info=info,
    )


def action_bounds(game: Game) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and the greatest continuous action, each of shape [action_count]."""
    low, high = np.array([(dial.low, dial.high) for dial in dials_of(game)], np.float32).T
    return low, high


def _observation(game: Game, state: Any) -> Array:
    return jnp.asarray(game.observe(state), np.float32)


def _checked(game: Game, action: ArrayLike) -> Array:
    action, is_continuous = jnp.asarray(action), bool(dials_of(game))
    shape = (game.action_count,) if is_continuous else ()
    if action.shape != shape:
        raise ValueError(f"{name_of(game)} takes an action of shape {shape}, not {action.shape}")
    if is_continuous:
        return jnp.clip(action.astype(np.float32), *action_bounds(game))
    return action.astype(np.int32)
