"""A check that a game keeps the promises on which the engine relies."""

import json
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.game import Game, dials_of
from games_jax.random import without_keys

_MEMBERS = ["observation_size", "action_count", "reset", "observe", "step", "fitness_of", "record"]


class ContractError(Exception):
    """A game breaks the `Game` protocol. The message says how."""


def check_game(game: Game, *, episodes: int = 4, max_steps: int = 20_000) -> None:
    """Play `game` at random, alone and in a batch, and raise `ContractError` at the first fault.

    >>> from games_jax import CartPole
    >>> check_game(CartPole())
    """
    missing = [name for name in _MEMBERS if not hasattr(game, name)]
    _require(not missing, f"the game lacks {', '.join(missing)}")
    _require(
        not any(leaf is game for leaf in jax.tree.leaves(game)),
        "the game must be a pytree of its parameters: decorate its class with @component",
    )
    keys = jax.random.split(jax.random.key(0), episodes)
    try:
        _check_types(game, keys[0])
    except jax.errors.JAXTypeError as error:
        raise ContractError(
            "the rules use a traced value as a Python one: use jnp.where in place of `if`, "
            "and declare settings that fix shapes with static()"
        ) from error
    _check_play(game, keys, max_steps)


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise ContractError(fault)


def _random_action(game: Game, choices: np.random.Generator) -> Any:
    if dials := dials_of(game):
        return np.array([choices.uniform(dial.low, dial.high) for dial in dials], np.float32)
    return np.int32(choices.integers(game.action_count))


def _check_types(game: Game, key: Array) -> None:
    first = jax.eval_shape(type(game).reset, game, key)
    for name in ("done", "won", "score"):
        shape = getattr(getattr(first, name, None), "shape", None)
        _require(shape == (), f"the state needs a scalar `{name}`")
    _require(first.done.dtype == first.won.dtype == bool, "`done` and `won` must be booleans")

    second = jax.eval_shape(
        type(game).step, game, first, _random_action(game, np.random.default_rng(0))
    )
    _require(
        len({jax.tree.structure(first), jax.tree.structure(second)}) == 1,
        "reset and step must return states of one structure",
    )
    for (path, before), after in zip(
        jax.tree.leaves_with_path(first), jax.tree.leaves(second), strict=True
    ):
        _require(
            (before.shape, before.dtype) == (after.shape, after.dtype),
            f"state{jax.tree_util.keystr(path)} is {before.dtype}{list(before.shape)} after reset "
            f"but {after.dtype}{list(after.shape)} after step",
        )
    observation = jax.eval_shape(type(game).observe, game, first)
    _require(
        (observation.shape, observation.dtype) == ((game.observation_size,), np.float32),
        f"observe must return float32[{game.observation_size}], as observation_size says, "
        f"not {observation.dtype}{list(observation.shape)}",
    )
    fitness = jax.eval_shape(type(game).fitness_of, game, first)
    _require(fitness.shape == (), "fitness_of must return a scalar")


def _check_play(game: Game, keys: Array, max_steps: int) -> None:
    def move(state: Any, action: Array) -> tuple[Any, Array]:
        return game.step(state, action), game.observe(state)

    def move_in_a_pair(state: Any, action: Array) -> tuple[Any, Array]:
        twins = jax.tree.map(lambda leaf: jnp.stack([leaf, leaf]), (state, action))
        return jax.tree.map(lambda leaf: leaf[1], jax.vmap(move)(*twins))

    reset, move_alone, move_together = jax.jit(game.reset), jax.jit(move), jax.jit(move_in_a_pair)
    fitness_of, starts = jax.jit(game.fitness_of), jax.jit(jax.vmap(game.reset))(keys)
    choices = np.random.default_rng(0)
    for lane, key in enumerate(keys):
        states, actions = [reset(key)], list[Any]()
        start = jax.tree.map(lambda leaf, lane=lane: leaf[lane], starts)
        _require(_agree(states[0], start), "reset must depend on its key alone")
        _require(not states[0].done, "an episode must not be done before its first step")
        while not states[-1].done:
            _require(len(actions) < max_steps, f"random play did not end in {max_steps} steps")
            _require(not states[-1].won, "a won episode must be done")
            actions.append(_random_action(game, choices))
            state, observation = move_alone(states[-1], actions[-1])
            _require(np.isfinite(observation).all(), "an observation is not finite")
            twin = move_together(states[-1], actions[-1])
            _require(_agree((state, observation), twin), "a step gives another result under vmap")
            states.append(state)
        _require(jnp.isfinite(fitness_of(states[-1])), "a fitness is not finite")
        _check_record(game, states, actions)


def _check_record(game: Game, states: list[Any], actions: list[Any]) -> None:
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *map(without_keys, states))
    record = game.record(stacked, np.array(actions))
    _require(len(record.get("actions", ())) == len(actions), "a record needs one action per step")
    try:
        json.dumps(record)
    except TypeError as error:
        raise ContractError(f"a record must hold only JSON types: {error}") from error


def _agree(left: Any, right: Any) -> bool:
    def close(a: Any, b: Any) -> bool:
        a, b = np.asarray(a), np.asarray(b)
        is_float = jnp.issubdtype(a.dtype, jnp.inexact)
        size = np.max(np.abs(a), where=np.isfinite(a), initial=1) if is_float else 0
        return np.allclose(a, b, rtol=0, atol=1e-4 * size)

    return jax.tree.all(jax.tree.map(close, without_keys(left), without_keys(right)))
