"""Our games as environments for reinforcement learning. A reward is the gain in score."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import Game
from games_jax.game import dials_of, score_sign
from games_jax.indexing import where
from jaxevo.interop.libraries import imported


def _moved(game: Game, state: Any, action: Any) -> tuple[Any, Array]:
    after = game.step(state, jnp.asarray(action, np.float32 if dials_of(game) else np.int32))
    return after, score_sign(game) * (after.score - state.score).astype(np.float32)


def _action_space(spaces: Any, game: Game) -> Any:
    if not dials_of(game):
        return spaces.Discrete(game.action_count)
    low, high = np.array([(dial.low, dial.high) for dial in dials_of(game)], np.float32).T
    return spaces.Box(low, high, low.shape, np.float32)


@dataclasses.dataclass(frozen=True)
class GymnaxEnvironment:
    """A game with gymnax 1's interface. Its `params` are the game itself, which is a pytree."""

    default_params: Game

    @property
    def name(self) -> str:
        """The game's name."""
        return self.default_params.name

    @property
    def num_actions(self) -> int:
        """How many actions there are, or how many numbers one has."""
        return self.default_params.action_count

    def reset(self, key: Array, params: Game | None = None) -> tuple[Array, Any]:
        """Return the first observation and state."""
        game = params or self.default_params
        is_raw = not jax.dtypes.issubdtype(key.dtype, jax.dtypes.prng_key)
        state = game.reset(jax.random.wrap_key_data(key) if is_raw else key)
        return game.observe(state), state

    def step(self, key: Array, state: Any, action: Any, params: Game | None = None) -> tuple:
        """Return observation, state, reward, terminated, truncated and info. It resets itself."""
        game = params or self.default_params
        after, reward = _moved(game, state, action)
        last = game.observe(after)
        observation, state = where(after.done, self.reset(key, game), (last, after))
        info = {"final_observation": last, "score": after.score, "won": after.won}
        return observation, state, reward, after.done, jnp.bool(False), info

    def action_space(self, params: Game | None = None) -> Any:
        """Return a gymnax space."""
        return _action_space(imported("gymnax.environments.spaces"), params or self.default_params)

    def observation_space(self, params: Game | None = None) -> Any:
        """Return a gymnax space."""
        size = (params or self.default_params).observation_size
        return imported("gymnax.environments.spaces").Box(-np.inf, np.inf, (size,), np.float32)


def gymnasium_environment(game: Game) -> Any:
    """Return a `gymnasium.Env` that plays the game."""
    gymnasium = imported("gymnasium")
    inner, move = GymnaxEnvironment(game), jax.jit(_moved)
    reset, observe = jax.jit(inner.reset), jax.jit(game.observe)

    class Environment(gymnasium.Env):  # type: ignore[name-defined]
        def __init__(self) -> None:
            largest = np.finfo(np.float32).max
            self.action_space = _action_space(gymnasium.spaces, game)
            self.observation_space = gymnasium.spaces.Box(
                -largest, largest, (game.observation_size,)
            )

        def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
            super().reset(seed=seed)
            observation, self.state = reset(self.np_random.integers(2**32, size=2, dtype=np.uint32))
            return np.array(observation), {}

        def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
            self.state, reward = move(game, self.state, action)
            info = {"score": self.state.score.item(), "won": bool(self.state.won)}
            return np.array(observe(self.state)), float(reward), bool(self.state.done), False, info

    return Environment()
