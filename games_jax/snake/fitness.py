"""Snake's named fitness functions. As in the original, each says when an episode is over."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.snake.state import SnakeState

_SHORT_CAP, _MEDIUM_CAP, _LONG_CAP = 5, 800, 20_000
_LONGEST_FAST = 81
_LARGEST_EXPONENT = 120  # float32 ends at 2**128


class Limit(NamedTuple):
    """What ends an episode short of a death or a full board."""

    is_reached: Callable[[SnakeState], Array]
    most_moves: Callable[[int], int]  # in any episode, given the apples that fill the board


def _life(apples: Any) -> Any:
    return 200 + 100 * apples


def _capped_at(moves: int) -> Limit:
    return Limit(lambda state: state.moves >= moves, lambda apples: moves)


# The last apple ends the episode, so it buys no moves.
_LIFE = Limit(lambda state: state.moves >= _life(state.score), lambda apples: _life(apples - 1))
_HUNGER = Limit(
    lambda state: (state.hunger >= _LONGEST_FAST) | (state.moves >= _LONG_CAP),
    lambda apples: min(_LONGEST_FAST * apples, _LONG_CAP),
)


def _apples(state: SnakeState) -> Array:
    return state.score.astype(np.float32)


def _moves(state: SnakeState) -> Array:
    return state.moves.astype(np.float32)


def _idle_moves_per_apple(state: SnakeState) -> Array:
    return (_moves(state) - state.dead - state.score) / (state.score + 1)


def _last_index(state: SnakeState, cap: int) -> Array:
    """The original's loop counter, which notices a death one turn late."""
    return jnp.where(state.dead & (state.moves < cap), _moves(state), _moves(state) - 1)


def _two_to_the(exponent: Array) -> Array:
    return jnp.ldexp(np.float32(1), jnp.minimum(exponent, _LARGEST_EXPONENT))


def _first(state: SnakeState) -> Array:
    return 3 + _apples(state) - _idle_moves_per_apple(state) - (_SHORT_CAP - _moves(state))


def _second(state: SnakeState) -> Array:
    index = _last_index(state, _MEDIUM_CAP)
    unused_moves = _MEDIUM_CAP - index
    cost = _idle_moves_per_apple(state) + unused_moves + state.food_distance / index
    return 100 * _apples(state) - cost


def _third(state: SnakeState) -> Array:
    return 100 * _apples(state) - 50 * _idle_moves_per_apple(state) + _last_index(state, _LONG_CAP)


def _fourth(state: SnakeState) -> Array:
    eating = jnp.maximum(300 * _apples(state), 2 * _apples(state) ** 3)
    return eating - 50 * _idle_moves_per_apple(state) + _moves(state) ** 2


def _fifth(state: SnakeState) -> Array:
    eating = jnp.where(state.score < 10, _two_to_the(state.score), 1024 * (_apples(state) - 9))
    return _moves(state) ** 2 * eating


def _sixth(state: SnakeState) -> Array:
    index = _last_index(state, _LONG_CAP)
    eating = jnp.maximum(100 * _apples(state), _two_to_the(state.score))
    return eating - 50 * _idle_moves_per_apple(state) + jnp.maximum(200 * index, index**2)


class Fitness(NamedTuple):
    """How an episode is rated, and how long it may last."""

    value: Callable[[SnakeState], Array]
    limit: Limit
    needs_food_distance: bool = False


FitnessName = Literal[
    "apples", "original-1", "original-2", "original-3", "original-4", "original-5", "original-6"
]
FITNESS: dict[FitnessName, Fitness] = {
    "apples": Fitness(_apples, _LIFE),
    "original-1": Fitness(_first, _capped_at(_SHORT_CAP)),
    "original-2": Fitness(_second, _capped_at(_MEDIUM_CAP), True),
    "original-3": Fitness(_third, _HUNGER),
    "original-4": Fitness(_fourth, _LIFE),
    "original-5": Fitness(_fifth, _LIFE),
    "original-6": Fitness(_sixth, _HUNGER),
}
