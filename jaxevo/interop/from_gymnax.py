"""A gymnax environment as a game."""

import functools
import importlib.metadata
import math
from contextlib import AbstractContextManager
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import Dial, SettingError, random
from games_jax.component import LARGEST_COUNT, component, static
from jaxevo.evaluation import claim_devices
from jaxevo.interop.libraries import imported


class GymnaxState(NamedTuple):
    """One episode of a gymnax environment. It has no `won`, as gymnax has no notion of winning.

    Attributes:
        key: Decides the draws of the steps to come.
        inner: The environment's own state. Once `done`, it is the episode's last, not a new one.
        observation: What goes with that state, flattened.
        score: The sum of the rewards so far.
        truncated: Whether the time limit alone has ended the episode.
        done: Whether it has ended, in either way.
    """

    key: Array
    inner: Any
    observation: Array
    score: Array
    truncated: Array
    done: Array


@component
class GymnaxGame:
    """A registered gymnax environment with its default parameters.

    Observation: the environment's, flattened to float32.
    Action: an integer for a `Discrete` space, or a flat vector for a `Box`.
    Score and fitness: the return, which is the sum of the rewards.
    Ending: the environment terminates, or reaches its time limit. Neither is a win.

    Attributes:
        env: The name that `gymnax.make` takes.

    Example:
        `jaxevo train cartpole --set game.name=gymnax --set game.env=Acrobot-v1`
    """

    name: ClassVar[str] = "gymnax"
    rules_version: ClassVar[int] = 1
    env: str = static(default="CartPole-v1")

    def __post_init__(self) -> None:
        _made(self.env)

    @property
    def dials(self) -> tuple[Dial, ...]:
        """The ranges of a continuous action."""
        return _made(self.env).dials

    @property
    def action_count(self) -> int:
        return len(self.dials) or int(_made(self.env).action_space.n)

    @property
    def observation_size(self) -> int:
        return jax.eval_shape(lambda: self.reset(jax.random.key(0))).observation.size

    @property
    def longest_episode(self) -> int:
        return math.ceil(min(_made(self.env).params.max_steps_in_episode, LARGEST_COUNT))

    def reset(self, key: Array) -> GymnaxState:
        made, no = _made(self.env), jnp.bool(False)
        with _as_gymnax_is_written():
            observation, inner = made.env.reset(key, made.params)
            inner = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), inner)
        return GymnaxState(key, inner, _flat(observation), jnp.float32(0), no, no)

    def observe(self, state: GymnaxState) -> Array:
        return state.observation

    def step(self, state: GymnaxState, action: Array) -> GymnaxState:
        made, (key, step_key) = _made(self.env), random.split(state.key, 2)
        space = made.action_space
        action = jnp.asarray(action, np.float32 if made.dials else np.int32).reshape(space.shape)
        with _as_gymnax_is_written():
            observation, inner, reward, terminated, truncated = _step_without_reset(
                made.env, step_key, state.inner, action, made.params
            )
        terminated, truncated = (jnp.asarray(x, bool).reshape(()) for x in (terminated, truncated))
        return GymnaxState(
            key=key,
            inner=_like(state.inner, inner),
            observation=_flat(observation),
            score=state.score + jnp.sum(reward).astype(np.float32),
            truncated=truncated & ~terminated,
            done=terminated | truncated,
        )

    def is_truncated(self, state: GymnaxState) -> Array:
        return state.truncated

    def fitness_of(self, state: GymnaxState) -> Array:
        return state.score

    def record(self, states: GymnaxState, actions: np.ndarray) -> dict[str, Any]:
        return {"key": states.key[0].tolist(), "actions": actions.tolist()}


class _Made(NamedTuple):
    env: Any
    params: Any
    action_space: Any
    dials: tuple[Dial, ...]


@functools.cache
def _made(name: str) -> _Made:
    gymnax = imported("gymnax")
    if (version := importlib.metadata.version("gymnax")).startswith("0."):
        raise SettingError(
            "env", f"gymnax {version} cannot tell a time limit from an ending. Install 'gymnax>=1'"
        )
    if name not in gymnax.registered_envs:
        raise SettingError(
            "env", f"gymnax has no {name!r}. Choose from {', '.join(gymnax.registered_envs)}"
        )
    claim_devices()  # making an environment starts JAX
    with jax.core.eval_context(), _as_gymnax_is_written():
        try:
            env, params = gymnax.make(name)
        except OSError as error:  # MNISTBandit downloads its images
            raise SettingError("env", f"gymnax could not load {name}'s data: {error}") from error
        if not isinstance(env, _base_class()):
            raise SettingError(
                "env",
                f"{name} is a {type(env).__name__}, which hides an episode's last state. "
                "Register a subclass of gymnax's Environment, with no wrapper around it",
            )
        space = env.action_space(params)
        return _Made(env, params, space, _dials(name, space))


def _as_gymnax_is_written() -> AbstractContextManager[Any]:
    """Turn JAX's 64-bit mode off. With it, some environments fail and the rest draw otherwise."""
    return jax.enable_x64(False)


def _base_class() -> Any:
    return imported("gymnax.environments.environment").Environment


def _dials(name: str, space: Any) -> tuple[Dial, ...]:
    spaces = imported("gymnax.environments.spaces")
    if isinstance(space, spaces.Discrete):
        return ()
    if isinstance(space, spaces.Box):
        low, high = (np.broadcast_to(end, space.shape).ravel() for end in (space.low, space.high))
        if np.isfinite(low).all() and np.isfinite(high).all():
            ends = zip(low.tolist(), high.tolist(), strict=True)
            return tuple(Dial(f"action {i}", *pair) for i, pair in enumerate(ends))
    raise SettingError(
        "env", f"{name}'s actions must be Discrete, or a Box with finite bounds, not {space!r}"
    )


def _step_without_reset(env: Any, key: Array, state: Any, action: Array, params: Any) -> tuple:
    """Return the observation, state, reward, terminated and truncated of gymnax's `step`.

    That method also draws a new episode at every step, and returns it in place of an ended one.
    """
    transition_key = jax.random.split(key)[0]  # the one that `step` passes on
    observation, after, reward, terminated, _ = env.step_env(transition_key, state, action, params)
    if type(env).step is _base_class().step:
        return observation, after, reward, terminated, env.is_truncated(after, params)
    # An environment's own `step` may do anything, so take all from it but the new episode.
    _, next_or_new, reward, terminated, truncated, info = env.step(key, state, action, params)
    after = jax.tree.map(functools.partial(jnp.where, terminated | truncated), after, next_or_new)
    return info["final_observation"], after, reward, terminated, truncated


def _like(model: Any, state: Any) -> Any:
    """Keep a state's types and shapes as `reset` made them, as a loop requires."""
    return jax.tree.map(
        lambda old, new: jnp.asarray(new, old.dtype).reshape(old.shape), model, state
    )


def _flat(observation: Any) -> Array:
    leaves = jax.tree.leaves(observation)
    return jnp.concatenate([jnp.ravel(leaf).astype(np.float32) for leaf in leaves])
