"""A check that a game keeps the promises on which the engine relies."""

import functools
import json
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import game as game_protocols
from games_jax import random, two_player_checks
from games_jax.actions import random_action
from games_jax.contract import (
    ContractError,
    agree,
    described,
    explaining_tracers,
    in_a_batch,
    is_array_like,
    require,
    require_abilities,
    require_array,
    require_plain_settings,
    require_protocol,
    require_same_types,
    require_scalar,
    require_traits,
)
from games_jax.game import (
    Dial,
    Game,
    GameState,
    HasTraits,
    Masked,
    Recordable,
    dials_of,
    first_state,
    has_won,
    is_two_player,
    legal_action_mask_of,
    longest_episode_of,
    next_state,
    observation_shape_of,
)
from games_jax.indexing import where


def check_game(game: Any, *, episodes: int = 4, max_steps: int = 2000) -> None:
    """Play a game at random, alone and in a batch, and raise `ContractError` at the first fault.

    Args:
        game: A `Game` or a `TwoPlayerGame`.
        episodes: How many to play.
        max_steps: How far to play each, if it does not end sooner.

    >>> from games_jax import CartPole
    >>> check_game(CartPole())
    """
    if min(episodes, max_steps) < 1:
        raise ValueError("episodes and max_steps must be at least 1")
    check_game_types(game)
    played = two_player_checks.BothAtRandom(game) if is_two_player(game) else game
    with explaining_tracers():
        keys = jax.random.split(jax.random.key(0), episodes)
        plays = [jax.device_get(_play_at_random(played, key, max_steps)) for key in keys]
        if is_two_player(game):
            two_player_checks.check_refereed(game, [play.states for play in plays])
        for play in plays:
            _check_play(played, play)


@jax.jit
def _trace_each_method(game: Any) -> None:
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
    if is_two_player(game):
        two_player_checks.check_sides(game, first, key)
        action = two_player_checks.random_actions(game, first, key)
    else:
        _check_player(game, first)
        action = random_action(game, key)
    require_same_types(first, game.step(first, action), "state", ("reset", "step"))


def _check_player(game: Game, first: Any) -> None:
    size, count = game.observation_size, game.action_count
    if (legal := legal_action_mask_of(game, first)) is not None:
        require_array(legal, (count,), jnp.bool, "legal_action_mask", f"bool[{count}]")
    what = f"float32[{size}], as observation_size says"
    require_array(game.observe(first), (size,), jnp.floating, "observe", what)
    require_scalar(game.fitness_of(first), "fitness_of")
    if isinstance(game, HasTraits):
        require_traits(game.traits_of(first))


def check_game_types(game: Game) -> None:
    """Make the checks of `check_game` that need no play."""
    check_game_sizes(game)
    with explaining_tracers():
        _trace_each_method.eval_shape(game)


def check_game_sizes(game: Game) -> None:
    """Make those that a policy needs before it can be built."""
    if is_two_player(game):
        two_player_checks.check_members(game)
    else:
        require_protocol(game, Game)
        for ability in (Masked, HasTraits):
            if isinstance(game, ability):
                require_protocol(game, ability)
        require(not (isinstance(game, Masked) and dials_of(game)), "dials cannot have a mask")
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
    for name, low, high, _ in dials:
        require(
            is_array_like(low) and is_array_like(high) and -np.inf < low <= high < np.inf,
            f"the dial {name} needs finite ends, with the lower first, not {low!r} and {high!r}",
        )


class _Play(NamedTuple):
    states: Any  # one more than there are actions
    actions: Array
    observations: Any
    fitness: Any
    has_move: Array
    is_same_in_a_batch: Array


@functools.partial(jax.jit, static_argnames="steps")
def _play_at_random(game: Game, key: Array, steps: int) -> _Play:
    def move(state: Any, action: Array) -> tuple[Any, Array]:
        return next_state(game, state, action), game.observe(state)

    def step(state: Any, key: Array) -> tuple[Any, Any]:
        legal = legal_action_mask_of(game, state)
        action, has_move = random_action(game, key, legal), legal is None or legal.any()
        after, observation = move(state, action)
        is_same = agree((after, observation), in_a_batch(move, state, action))
        return where(state.done, state, after), (state, action, observation, has_move, is_same)

    first = first_state(game, key)
    starts_alike = agree(first, in_a_batch(functools.partial(first_state, game), key))
    last, taken = lax.scan(step, first, random.split(key, steps))
    states, actions, seen, has_move, are_same = taken
    states = jax.tree.map(lambda a, b: jnp.concatenate([a, b[None]]), states, last)
    fitness = jnp.asarray(game.fitness_of(last))
    return _Play(
        random.without_keys(states), actions, seen, fitness, has_move, are_same & starts_alike
    )


def _check_play(game: Game, play: _Play) -> None:
    done = play.states.done
    require(not done[0], "an episode must not be done before its first step")
    length = int(np.argmax(done)) if done.any() else len(play.actions)
    require(not np.any(has_won(play.states) & ~done), "a won episode must be done")
    require(np.isfinite(play.observations[:length]).all(), "an observation is not finite")
    require(play.has_move[:length].all(), "there is no legal action, and the episode is not done")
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
