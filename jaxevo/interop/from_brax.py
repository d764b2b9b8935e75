"""A Brax environment as a game."""

import contextlib
import functools
import inspect
import io
import warnings
from typing import Any, ClassVar, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import Dial, SettingError
from games_jax.component import Count, Options, component, options, static
from jaxevo.errors import suggestion
from jaxevo.evaluation import claim_devices
from jaxevo.interop.libraries import imported
from jaxevo.interop.states import flattened, settled, shaped_like

Backend = Literal["spring", "positional", "generalized", "mjx"]

_SPHERE, _CAPSULE, _CYLINDER = 2, 3, 5  # MuJoCo's numbers for them


class BraxState(NamedTuple):
    """One episode of a Brax environment.

    Attributes:
        inner: Brax's own state.
        score: The sum of the rewards so far.
        steps: The steps so far.
        done: Whether the environment has ended it, or the time is up.
    """

    inner: Any
    score: Array
    steps: Array
    done: Array


class Limbs(NamedTuple):
    """A robot's round shapes, each as a capsule."""

    ends: Array  # [limbs, 2, 3], in metres, with z up
    radii: Array


@component
class BraxGame:
    """A registered Brax environment, with none of its training wrappers.

    Observation: the environment's, flattened to float32.
    Action: a number from -1 to 1 for each actuator.
    Score and fitness: the return, which is the sum of the rewards.
    Ending: the environment ends the episode, or `max_steps` have passed. Neither is a win.

    Attributes:
        env: The name that `brax.envs.get_environment` takes.
        backend: Brax's physics. Scores do not carry over from one to another.
        max_steps: The length of an episode.
        params: Arguments for the environment's class, such as `{"healthy_reward": 0.0}`.

    Example:
        `jaxevo train hopper --set game.env=walker2d`
    """

    name: ClassVar[str] = "brax"
    rules_version: ClassVar[int] = 1
    has_raw_observations: ClassVar[bool] = True
    drawing: ClassVar[str] = "viewer.games.brax:BraxDrawing"

    env: str = static(default="hopper")
    backend: Backend = static(default="spring")
    max_steps: Count = 1000
    params: Options | None = options()

    def __post_init__(self) -> None:
        _made(self.env, self.backend, self.params)

    @property
    def _environment(self) -> Any:
        return _made(self.env, self.backend, self.params).environment

    @property
    def title(self) -> str:
        return self.env

    @property
    def action_count(self) -> int:
        return int(self._environment.action_size)

    @property
    def dials(self) -> tuple[Dial, ...]:
        """The actuators."""
        return tuple(Dial(f"action {index}", -1, 1) for index in range(self.action_count))

    @property
    def observation_size(self) -> int:
        return _made(self.env, self.backend, self.params).observation_size

    @property
    def longest_episode(self) -> int:
        return self.max_steps

    @property
    def seconds_per_step(self) -> float:
        """The simulated time that a step takes."""
        return float(self._environment.dt)

    def reset(self, key: Array) -> BraxState:
        with jax.enable_x64(False):
            inner = settled(self._environment.reset(key))
        return BraxState(inner, jnp.float32(0), jnp.int32(0), jnp.bool(False))

    def observe(self, state: BraxState) -> Array:
        return flattened(state.inner.obs)

    def step(self, state: BraxState, action: Array) -> BraxState:
        # Brax writes into the state's dicts, so it gets a copy of those.
        inner = jax.tree.map(lambda leaf: leaf, state.inner)
        with jax.enable_x64(False):
            inner = self._environment.step(inner, jnp.asarray(action, np.float32))
        inner, steps = shaped_like(state.inner, inner), state.steps + 1
        done = (inner.done != 0) | (steps >= self.max_steps)
        return BraxState(inner, state.score + inner.reward, steps, done)

    def is_truncated(self, state: BraxState) -> Array:
        return state.done & (state.inner.done == 0)

    def fitness_of(self, state: BraxState) -> Array:
        return state.score

    @property
    def limbs_at_rest(self) -> Limbs:
        """The limbs at the start of an episode, as NumPy arrays."""
        return jax.device_get(jax.jit(lambda key: self.limbs(self.reset(key)))(jax.random.key(0)))

    def limbs(self, state: BraxState) -> Limbs:
        """Return where the spheres, capsules and cylinders of the moving bodies are."""
        system, rotate = self._environment.sys, jax.vmap(imported("brax.math").rotate)
        kinds, bodies = np.asarray(system.geom_type), np.asarray(system.geom_bodyid)
        shown = np.isin(kinds, (_SPHERE, _CAPSULE, _CYLINDER)) & (bodies > 0)
        sizes, links = system.geom_size[shown], state.inner.pipeline_state.x.take(bodies[shown] - 1)
        half_lengths = jnp.where(kinds[shown] == _SPHERE, 0, sizes[:, 1])
        halves = rotate(half_lengths[:, None] * np.float32([[0, 0, 1]]), system.geom_quat[shown])
        ends = [
            links.pos + rotate(system.geom_pos[shown] + side * halves, links.rot)
            for side in (-1, 1)
        ]
        return Limbs(jnp.stack(ends, axis=1), sizes[:, 0])


class _Made(NamedTuple):
    environment: Any
    observation_size: int


@functools.lru_cache(maxsize=64)
def _made(name: str, backend: str, params: Options | None) -> _Made:
    claim_devices()  # before Brax can start JAX
    # MJX prints what it could not import, which would spoil a command's JSON.
    with contextlib.redirect_stdout(io.StringIO()):
        environments = imported("brax.envs", "jaxevo[brax]")
    known = vars(environments)["_envs"]  # Brax has no public list
    if name not in known:
        raise SettingError("env", f"Brax has no {name!r}. {suggestion(name, known)[:-1]}")
    arguments = inspect.signature(known[name]).parameters.values()
    names = [one.name for one in arguments if one.kind is not one.VAR_KEYWORD]
    for key in params or ():
        if key not in names or key == "backend":
            advice = suggestion(key, [one for one in names if one != "backend"])[:-1]
            raise SettingError(f"params.{key}", f"Brax's {name} has no such. {advice}")
    with jax.core.eval_context(), jax.enable_x64(False), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Brax System, piplines and environments are not")
        try:
            environment = known[name](backend=backend, **dict(params or {}))
            first = jax.eval_shape(environment.reset, jax.random.key(0))
            if params:  # most are not read until a step
                action = jax.ShapeDtypeStruct((environment.action_size,), np.float32)
                jax.eval_shape(environment.step, first, action)
        except (NotImplementedError, TypeError, ValueError) as error:
            raise SettingError(
                "params" if params else "backend",
                f"Brax cannot make {name} on {backend}: {str(error).rstrip('.')}",
            ) from error
    return _Made(environment, sum(leaf.size for leaf in jax.tree.leaves(first.obs)))
