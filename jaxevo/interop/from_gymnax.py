"""A gymnax environment as a game."""

import functools
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import Dial, SettingError, random
from games_jax.component import component, static
from jaxevo.evaluation import claim_devices
from jaxevo.interop.libraries import imported


class GymnaxState(NamedTuple):
    """The environment's own state, and the sum of its rewards."""

    key: Array
    inner: Any
    observation: Array
    score: Array
    won: Array
    done: Array


@functools.cache
def _made(name: str) -> tuple[Any, Any]:
    gymnax = imported("gymnax")
    if name not in gymnax.registered_envs:
        raise SettingError(
            "env", f"gymnax has no {name!r}. Choose from {', '.join(gymnax.registered_envs)}"
        )
    claim_devices()  # making an environment starts JAX
    with jax.core.eval_context():
        return gymnax.make(name)


@component
class GymnaxGame:
    """Score and fitness are the return. Reaching the environment's time limit counts as a win."""

    name: ClassVar[str] = "gymnax"
    rules_version: ClassVar[int] = 1
    env: str = static(default="CartPole-v1")

    def __post_init__(self) -> None:
        _made(self.env)

    @property
    def _actions(self) -> Any:
        env, params = _made(self.env)
        with jax.core.eval_context():
            return env.action_space(params)

    @property
    def dials(self) -> tuple[Dial, ...]:
        """The ranges of a continuous action."""
        space = self._actions
        if hasattr(space, "n"):
            return ()
        low, high = (
            np.broadcast_to(end, space.shape).ravel().tolist() for end in (space.low, space.high)
        )
        return tuple(
            Dial(f"action {i}", *ends) for i, ends in enumerate(zip(low, high, strict=True))
        )

    @property
    def action_count(self) -> int:
        return len(self.dials) or int(self._actions.n)

    @property
    def observation_size(self) -> int:
        return jax.eval_shape(lambda: self.reset(jax.random.key(0))).observation.size

    def reset(self, key: Array) -> GymnaxState:
        (env, params), no = _made(self.env), jnp.bool(False)
        observation, inner = env.reset(key, params)
        inner = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), inner)
        return GymnaxState(key, inner, _flat(observation), jnp.float32(0), no, no)

    def observe(self, state: GymnaxState) -> Array:
        return state.observation

    def step(self, state: GymnaxState, action: Array) -> GymnaxState:
        (env, params), (key, step_key) = _made(self.env), random.split(state.key, 2)
        action = action.reshape(self._actions.shape) if self.dials else action
        observation, inner, reward, *endings, _ = env.step(step_key, state.inner, action, params)
        inner = jax.tree.map(
            lambda new, old: new.astype(old.dtype).reshape(old.shape), inner, state.inner
        )
        done = jnp.any(jnp.stack([ending.reshape(()) for ending in endings]))
        won = done & (state.inner.time + 1 >= params.max_steps_in_episode)
        return GymnaxState(key, inner, _flat(observation), state.score + jnp.sum(reward), won, done)

    def fitness_of(self, state: GymnaxState) -> Array:
        return state.score

    def record(self, states: GymnaxState, actions: np.ndarray) -> dict[str, Any]:
        return {"key": states.key[0].tolist(), "actions": actions.tolist()}


def _flat(observation: Array) -> Array:
    return jnp.ravel(observation).astype(np.float32)
