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
from games_jax.component import LARGEST_COUNT, Finite, component, static
from jaxevo.errors import suggestion
from jaxevo.evaluation import claim_devices
from jaxevo.interop.libraries import imported
from jaxevo.interop.states import flattened, settled, shaped_like

_TIME_LIMIT = "max_steps_in_episode"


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
    """A registered gymnax environment.

    Observation: the environment's, flattened to float32. `observation_shape` is its own.
    Action: an integer for a `Discrete` space, or a flat vector for a `Box`.
    Score and fitness: the return, which is the sum of the rewards.
    Ending: the environment terminates, or reaches its time limit. Neither is a win.

    Attributes:
        env: The name that `gymnax.make` takes.
        params: Changes to its `default_params`, such as `{"gravity": 12.0}`. They are traced.

    Example:
        `jaxevo train cartpole --set game.name=gymnax --set game.env=Acrobot-v1`
    """

    name: ClassVar[str] = "gymnax"
    rules_version: ClassVar[int] = 1
    has_raw_observations: ClassVar[bool] = True
    drawing: ClassVar[str] = "viewer.games.observation:ObservationDrawing"

    env: str = static(default="CartPole-v1")
    params: dict[str, bool | Finite] | None = None

    def __post_init__(self) -> None:
        vars(self)["params"] = self.params or None
        for name, value in (self.params or {}).items():
            _require_fitting(self.env, name, value)
        made = _made(self.env)
        if self.params:
            space = made.env.action_space(made.params.replace(**self.params))
            if _dials(self.env, space) != made.dials:
                raise SettingError(
                    "params", f"they cannot change the range of {self.env}'s actions"
                )

    @property
    def _params(self) -> Any:
        defaults = _made(self.env).params
        changes = {
            name: jnp.asarray(value).astype(_type_of(vars(defaults)[name]))
            for name, value in (self.params or {}).items()
        }
        return defaults.replace(**changes)

    @property
    def dials(self) -> tuple[Dial, ...]:
        """The ranges of a continuous action."""
        return _made(self.env).dials

    @property
    def title(self) -> str:
        return self.env

    @property
    def action_count(self) -> int:
        return len(self.dials) or int(_made(self.env).action_space.n)

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return _made(self.env).observation_shape

    @property
    def observation_size(self) -> int:
        return math.prod(self.observation_shape)

    @property
    def longest_episode(self) -> Any:
        if self.params and _TIME_LIMIT in self.params:
            return self.params[_TIME_LIMIT]
        return math.ceil(min(_made(self.env).params.max_steps_in_episode, LARGEST_COUNT))

    def reset(self, key: Array) -> GymnaxState:
        made, no = _made(self.env), jnp.bool(False)
        with _as_gymnax_is_written():
            observation, inner = made.env.reset(key, self._params)
            inner = settled(inner)
        return GymnaxState(key, inner, flattened(observation), jnp.float32(0), no, no)

    def observe(self, state: GymnaxState) -> Array:
        return state.observation

    def step(self, state: GymnaxState, action: Array) -> GymnaxState:
        made, (key, step_key) = _made(self.env), random.split(state.key, 2)
        space = made.action_space
        action = jnp.asarray(action, np.float32 if made.dials else np.int32).reshape(space.shape)
        with _as_gymnax_is_written():
            observation, inner, reward, terminated, truncated = _step_without_reset(
                made.env, step_key, state.inner, action, self._params
            )
        terminated, truncated = (jnp.asarray(x, bool).reshape(()) for x in (terminated, truncated))
        return GymnaxState(
            key=key,
            inner=shaped_like(state.inner, inner),
            observation=flattened(observation),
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
    observation_shape: tuple[int, ...]


@functools.cache
def _made(name: str) -> _Made:
    claim_devices()  # importing gymnax starts JAX
    gymnax = imported("gymnax", "jaxevo[gymnax]")
    if (version := importlib.metadata.version("gymnax")).startswith("0."):
        raise SettingError(
            "env", f"gymnax {version} cannot tell a time limit from an ending. Install 'gymnax>=1'"
        )
    if name not in gymnax.registered_envs:
        raise SettingError(
            "env", f"gymnax has no {name!r}. Choose from {', '.join(gymnax.registered_envs)}"
        )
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
        seen = jax.tree.leaves(jax.eval_shape(env.reset, jax.random.key(0), params)[0])
        is_one_array = len(seen) == 1 and seen[0].ndim > 0
        shape = seen[0].shape if is_one_array else (sum(leaf.size for leaf in seen),)
        return _Made(env, params, space, _dials(name, space), shape)


def _require_fitting(env: str, name: str, value: float) -> None:
    """Refuse a parameter that the environment lacks, or whose value its type cannot hold."""
    defaults = vars(_made(env).params)
    numbers = [key for key, default in defaults.items() if np.shape(default) == ()]
    if name not in numbers:
        advice = suggestion(name, numbers)[:-1]
        raise SettingError(f"params.{name}", f"gymnax's {env} has no such number. {advice}")
    kind = _type_of(defaults[name])
    is_whole = abs(value) <= 2**24 and value == int(value)  # it is traced as a float32
    if kind == np.bool and value not in (0, 1):
        raise SettingError(f"params.{name}", f"{value} is not valid: expected true or false")
    if kind == np.int32 and not (is_whole and (value >= 1 or name != _TIME_LIMIT)):
        least = "1" if name == _TIME_LIMIT else "-2^24"
        problem = f"{value} is not valid: expected a whole number from {least} to 2^24"
        raise SettingError(f"params.{name}", problem)


def _type_of(default: Any) -> Any:
    return {"b": np.bool, "i": np.int32}.get(np.asarray(default).dtype.kind, np.float32)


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
