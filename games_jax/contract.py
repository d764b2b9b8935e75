"""A check that a game keeps the promises on which the engine relies."""

import contextlib
import dataclasses
import functools
import inspect
import json
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import game as game_protocols
from games_jax import random
from games_jax.component import NO_ARRAY_SETTINGS, is_component
from games_jax.game import (
    Dial,
    Game,
    GameState,
    HasTraits,
    Recordable,
    dials_of,
    first_state,
    has_won,
    longest_episode_of,
    next_state,
    observation_shape_of,
)
from games_jax.indexing import where


class ContractError(Exception):
    """A part breaks its protocol. The message says how."""


def check_game(game: Game, *, episodes: int = 4, max_steps: int = 2000) -> None:
    """Play a game at random, alone and in a batch, and raise `ContractError` at the first fault.

    Args:
        game: The game.
        episodes: How many to play.
        max_steps: How far to play each, if it does not end sooner.

    >>> from games_jax import CartPole
    >>> check_game(CartPole())
    """
    check_game_types(game)
    with explaining_tracers():
        for key in jax.random.split(jax.random.key(0), episodes):
            _check_play(game, jax.device_get(_play_at_random(game, key, max_steps)))


def is_array_like(value: object) -> bool:
    """Tell whether a value is a number, an array or a tracer."""
    # On Python 3.11, the union alone misses a tracer.
    return isinstance(value, (jax.Array, jax.typing.ArrayLike))


def require(holds: Any, fault: str) -> None:
    """Raise `ContractError` unless a promise holds."""
    if not holds:
        raise ContractError(fault)


def missing_members(part: object, protocol: type) -> list[str]:
    """List what a part, or its class, lacks to follow a protocol."""
    present = dir(part)
    if dataclasses.is_dataclass(part):
        present += [field.name for field in dataclasses.fields(part)]
    return [name for name in _members(protocol) if name not in present]


def require_protocol(part: object, protocol: type) -> None:
    """Require a component with a protocol's members, whose methods take its arguments."""
    missing = missing_members(part, protocol)
    require(not missing, f"it lacks {', '.join(missing)}")
    require(is_component(part), "it must be a pytree: decorate its class with @component")
    for path, leaf in jax.tree.leaves_with_path(part):
        setting = jax.tree_util.keystr(path, simple=True, separator=".")
        require(
            is_array_like(leaf),
            f"its setting {setting} is no number, so declare it with static(default=...)",
        )
    require_values(part, protocol)
    for name, declared in _members(protocol).items():
        if inspect.isfunction(declared):
            arguments = list(inspect.signature(declared).parameters)
            try:
                inspect.signature(getattr(part, name)).bind(*arguments[1:])
            except TypeError:
                raise ContractError(f"{name} must take ({', '.join(arguments)})") from None


def require_values(part: object, protocol: type) -> None:
    """Require that what a protocol declares as a value is no method."""
    for name, declared in _members(protocol).items():
        is_method = inspect.isfunction(inspect.getattr_static(part, name, None))
        require(
            not (isinstance(declared, property) and is_method),
            f"{name} must be a value: put @property before it",
        )


def require_abilities(part: object, module: ModuleType) -> None:
    """Require the same of each protocol in a module, as far as the part has its members."""
    for protocol in vars(module).values():
        if isinstance(protocol, type) and Protocol in protocol.__bases__:
            require_values(part, protocol)


def require_plain_settings(part: object) -> None:
    """Require that no setting is an array, which a run folder could not hold."""
    require(all(np.ndim(leaf) == 0 for leaf in jax.tree.leaves(part)), NO_ARRAY_SETTINGS)


def _members(protocol: type) -> dict[str, Any]:
    return {
        name: member
        for base in reversed(protocol.__mro__[:-3])  # without Protocol, Generic and object
        for name, member in vars(base).items()
        if name == "__call__" or not name.startswith("_")
    }


def is_about_tracers(error: BaseException | None) -> bool:
    """Tell whether an error, or one that led to it, came of taking a traced value for a number."""
    if error is None:
        return False
    is_jaxs = isinstance(error, jax.errors.JAXTypeError | jax.errors.JAXIndexError)
    names_one = "Tracer" in str(error) or "Traced<" in str(error)
    return is_jaxs or names_one or is_about_tracers(error.__cause__)


@contextlib.contextmanager
def explaining_tracers() -> Iterator[None]:
    """Explain the errors of code that takes a traced value for a Python one."""
    try:
        yield
    except Exception as error:
        if isinstance(error, ContractError) or not is_about_tracers(error):
            raise
        raise ContractError(
            "it uses a traced value as a Python one: use jnp.where in place of `if`, and jax.numpy "
            "in place of NumPy or math, and declare settings that fix shapes with static()"
        ) from error


def described(value: Any) -> str:
    """Write an array's type and shape, as in `float32[3]`, or else the value's type."""
    if isinstance(value, jax.Array | np.ndarray | jax.ShapeDtypeStruct):
        return f"{value.dtype}{list(value.shape)}"
    return "None" if value is None else f"a {type(value).__name__}"


def require_array(value: Any, shape: tuple[int, ...], kind: Any, source: str, what: str) -> None:
    """Require that `source` has returned an array of this shape and kind, which `what` names."""
    is_array = isinstance(value, jax.Array | np.ndarray | jax.ShapeDtypeStruct)
    require(
        is_array and value.shape == shape and jnp.issubdtype(value.dtype, kind),
        f"{source} must return {what}, not {described(value)}",
    )


def require_same_structure(before: Any, after: Any, name: str, sources: tuple[str, str]) -> None:
    """Require that a state is the same pytree after two methods, its leaves aside."""
    require(
        len({jax.tree.structure(before), jax.tree.structure(after)}) == 1,
        f"{' and '.join(sources)} must return a {name} of one structure",
    )


def require_same_types(before: Any, after: Any, name: str, sources: tuple[str, str]) -> None:
    """Require that a state keeps its structure, and the shapes and kinds of its arrays."""
    require_same_structure(before, after, name, sources)
    first, second = sources
    old_leaves = jax.tree.leaves_with_path(before)
    for (path, old), new in zip(old_leaves, jax.tree.leaves(after), strict=True):
        old, new = jnp.asarray(old), jnp.asarray(new)
        require(
            (old.shape, _kind_of(old)) == (new.shape, _kind_of(new)),
            f"{name}{jax.tree_util.keystr(path)} is {described(old)} after {first} "
            f"but {described(new)} after {second}",
        )


def _kind_of(array: Array) -> Any:
    kinds = (jnp.integer, jnp.floating, jnp.complexfloating)
    return next((kind for kind in kinds if jnp.issubdtype(array.dtype, kind)), array.dtype)


def agree(left: Any, right: Any) -> Array:
    """Tell whether two pytrees are equal but for rounding."""

    def are_close(a: Array, b: Array) -> Array:
        if not jnp.issubdtype(a.dtype, jnp.inexact):
            return jnp.all(a == b)
        size = jnp.max(abs(a), where=jnp.isfinite(a), initial=1)
        return jnp.allclose(a, b, rtol=0, atol=1e-4 * size, equal_nan=True)

    leaves = (jax.tree.leaves(random.without_keys(tree)) for tree in (left, right))
    return jnp.all(jnp.array([True, *map(are_close, *leaves)]))


def in_a_batch(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return what a function gives for these arguments under `vmap`."""
    twins = jax.tree.map(lambda leaf: jnp.stack([leaf, leaf]), arguments)
    return jax.tree.map(lambda leaf: leaf[1], jax.vmap(function)(*twins))


def random_action(game: Game, key: Array) -> Array:
    """Draw an action uniformly."""
    if dials := dials_of(game):
        low, high = np.array([(dial.low, dial.high) for dial in dials], np.float32).T
        return low + (high - low) * random.uniform(key, low.shape)
    return random.below(key, game.action_count)


@jax.jit
def _trace_each_method(game: Game) -> None:
    key = jax.random.key(0)
    first = game.reset(key)
    are_numbers = [is_array_like(leaf) for leaf in jax.tree.leaves(first)]
    require(
        isinstance(first, GameState) and all(are_numbers),
        "reset must return a pytree of arrays with the attributes `score` and `done`: a "
        "NamedTuple, or a dataclass under @jax.tree_util.register_dataclass",
    )
    first = jax.tree.map(jnp.asarray, first)
    for name, flag in (("done", first.done), ("won", has_won(first))):
        require(
            (flag.shape, flag.dtype) == ((), bool),
            f"the state's `{name}` must be one boolean, not {described(flag)}",
        )
    require(first.score.shape == (), "the state's `score` must be one number")
    second = game.step(first, random_action(game, key))
    require_same_types(first, second, "state", ("reset", "step"))
    size = game.observation_size
    what = f"float32[{size}], as observation_size says"
    require_array(game.observe(first), (size,), jnp.floating, "observe", what)
    numbers = {"fitness_of": game.fitness_of(first)}
    if isinstance(game, HasTraits):
        traits = game.traits_of(first)
        require(isinstance(traits, dict), f"traits_of must return a dict, not {described(traits)}")
        numbers |= {f"traits_of, for {name},": trait for name, trait in traits.items()}
    for source, number in numbers.items():
        number = jnp.asarray(number) if isinstance(number, int | float) else number
        require_array(number, (), jnp.generic, source, "a scalar")


def check_game_types(game: Game) -> None:
    """Make the checks of `check_game` that need no play."""
    check_game_sizes(game)
    with explaining_tracers():
        _trace_each_method.eval_shape(game)


def check_game_sizes(game: Game) -> None:
    """Make those that a policy needs before it can be built."""
    require_protocol(game, Game)
    require_plain_settings(game)
    require_abilities(game, game_protocols)
    traced = {
        jax.tree_util.keystr(path, simple=True) for path, _ in jax.tree.leaves_with_path(game)
    }
    for name in traced & {"observation_size", "action_count"}:
        raise ContractError(f"{name} fixes a shape, so declare it with static(default=...)")
    sizes = game.observation_size, game.action_count
    require(
        all(isinstance(size, int | np.integer) and size > 0 for size in sizes),
        "observation_size and action_count must be whole numbers above 0",
    )
    require(
        np.prod(observation_shape_of(game)) == game.observation_size,
        "observation_shape must have observation_size values in all",
    )
    longest = np.asarray(longest_episode_of(game))
    require(1 <= longest < 2**31, "longest_episode must be from 1 to 2**31 - 1")
    dials = dials_of(game)
    require(
        isinstance(dials, tuple | list) and all(isinstance(dial, Dial) for dial in dials),
        "dials must be a tuple of games_jax.Dial(name, low, high)",
    )
    require(len(dials) in (0, game.action_count), "action_count must be the number of dials")


class _Play(NamedTuple):
    states: Any  # one more than there are actions
    actions: Array
    observations: Any
    fitness: Any
    is_same_in_a_batch: Array


@functools.partial(jax.jit, static_argnames="steps")
def _play_at_random(game: Game, key: Array, steps: int) -> _Play:
    def move(state: Any, action: Array) -> tuple[Any, Array]:
        return next_state(game, state, action), game.observe(state)

    def step(state: Any, key: Array) -> tuple[Any, Any]:
        action = random_action(game, key)
        after, observation = move(state, action)
        is_same = agree((after, observation), in_a_batch(move, state, action))
        return where(state.done, state, after), (state, action, observation, is_same)

    first = first_state(game, key)
    starts_alike = agree(first, in_a_batch(functools.partial(first_state, game), key))
    last, (states, actions, seen, are_same) = lax.scan(step, first, random.split(key, steps))
    states = jax.tree.map(lambda a, b: jnp.concatenate([a, b[None]]), states, last)
    fitness = jnp.asarray(game.fitness_of(last))
    return _Play(random.without_keys(states), actions, seen, fitness, are_same & starts_alike)


def _check_play(game: Game, play: _Play) -> None:
    done = play.states.done
    require(not done[0], "an episode must not be done before its first step")
    length = int(np.argmax(done)) if done.any() else len(play.actions)
    require(not np.any(has_won(play.states) & ~done), "a won episode must be done")
    require(np.isfinite(play.observations[:length]).all(), "an observation is not finite")
    require(
        play.is_same_in_a_batch[:length].all(),
        "reset or step gives another result the second time, or under vmap: draw all random "
        "numbers from the key",
    )
    require(not np.isnan(play.fitness), "a fitness is NaN")
    if isinstance(game, Recordable):
        states = jax.tree.map(lambda column: column[: length + 1], play.states)
        _check_record(game.record(states, play.actions[:length]), length)


def _check_record(record: dict[str, Any], length: int) -> None:
    require(len(record.get("actions", ())) == length, "a record needs one action per step")
    try:
        json.dumps(record)
    except TypeError as error:
        raise ContractError(f"a record must hold only JSON types: {error}") from error
