"""What the engine needs from a game of two players, and what else such a game may offer.

It may also have most of the abilities in `games_jax.game`, such as `dials` and `longest_episode`.
A method's `side` is always a Python 0 or 1, so `if` can test it.
"""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.game import HasSenses, is_two_player

SIDES = (0, 1)
_OPENING_MOVES = 2

Script = Callable[[Array, Any, int], Array]
"""A scripted player: `script(key, state, side)` returns that side's action."""


@runtime_checkable
class TwoPlayerGame(Protocol):
    """The rules of a contest of two, as a `component` whose fields are the game's settings.

    The methods are pure JAX, and are written for one episode. The state has `done`, and a `score`
    that is side 0's lead: above 0 that side wins, below 0 side 1 does, and 0 is a draw.
    """

    @property
    def is_two_player(self) -> bool:
        """True."""

    @property
    def observation_size(self) -> int:
        """Length of the vector that `observe` returns."""

    @property
    def action_count(self) -> int:
        """A side's actions are the integers below this, or with `dials`, vectors of this length."""

    def reset(self, key: Array) -> Any:
        """Return the first state. The key decides every random draw of the episode."""

    def observe(self, state: Any, side: int) -> Array:
        """Return what a side senses. One network plays both, so show each its own point of view."""

    def step(self, state: Any, actions: Array) -> Any:
        """Return the next state. `actions[0]` is side 0's action, and `actions[1]` side 1's."""


@runtime_checkable
class TakesTurns(Protocol):
    """A game in which one side moves at a time. Its `step` is given that side's action alone."""

    def side_to_move(self, state: Any) -> Array:
        """Return 0 or 1. A side may move several times in a row."""


@runtime_checkable
class MasksSides(Protocol):
    """A game with discrete actions, of which not all are always allowed."""

    def legal_action_mask(self, state: Any, side: int) -> Array:
        """Return a boolean for each action. A side that is to move must have a legal one."""


@runtime_checkable
class RatesSides(Protocol):
    """A game that rates a side by more than its lead, to give beginners something to climb."""

    def fitness_of(self, state: Any, side: int) -> Array:
        """Rate a side's finished episode; higher is better."""


@runtime_checkable
class DescribesSides(Protocol):
    """A game that describes a side's episodes, for MAP-Elites and NSGA-II."""

    def traits_of(self, state: Any, side: int) -> dict[str, Array]:
        """Return named floats about a finished episode."""


@runtime_checkable
class HasScripts(Protocol):
    """A game with scripted players, which a run or a command can then name as opponents."""

    @property
    def scripts(self) -> Mapping[str, Script]:
        """The players, by name."""


@runtime_checkable
class HasOpening(Protocol):
    """A game that says how duels between two networks begin.

    With no chance in the rules, the same two would always play the same game.
    """

    @property
    def opening_moves(self) -> int:
        """The steps that are played at random. By default 2 if it `TakesTurns`, and else 0."""


@runtime_checkable
class SwapsSides(Protocol):
    """A game that exchanges the two sides' starts itself, so that the first player stays side 0."""

    def key_with_sides_swapped(self, key: Array) -> Array:
        """Return the key of the same episode with the sides swapped."""


@runtime_checkable
class Contest(Protocol):
    """A `Game` that may be one side's view of a contest, whose score is then above 0 for a win."""

    @property
    def is_duel(self) -> bool:
        """Whether these settings make it one."""

    def swapped(self, key: Array) -> Array:
        """Return the key of the same episode with the sides swapped."""


@runtime_checkable
class HasDuels(Protocol):
    """A `Game` for one, whose champions can also meet each other."""

    @property
    def is_for_two(self) -> bool:
        """Whether these settings make it a contest against one scripted player."""

    def as_duel(self) -> Any:
        """Return the same game as a contest against a scripted player."""

    def for_two(self) -> TwoPlayerGame:
        """Return the rules of that contest, with that player among its `scripts`."""


@runtime_checkable
class StandsIn(Protocol):
    """What `for_two` returns. It has the states of a game for one, and is drawn as that is."""

    @property
    def for_one(self) -> Any:
        """That game."""


def is_duel(game: object) -> bool:
    """Tell whether a `Game` is a contest of two."""
    return isinstance(game, Contest) and game.is_duel


def two_player_rules(game: Any) -> TwoPlayerGame | None:
    """Return the rules by which a game's champions meet each other, if they can."""
    if is_two_player(game):
        return game
    return game.for_two() if isinstance(game, HasDuels) else None


def scripts_of(rules: object) -> Mapping[str, Script]:
    """Return a game's scripted players."""
    return rules.scripts if isinstance(rules, HasScripts) else {}


def opening_moves_of(rules: object) -> int:
    """Return how many steps of a duel between two networks are played at random."""
    if isinstance(rules, HasOpening):
        return rules.opening_moves
    return _OPENING_MOVES if isinstance(rules, TakesTurns) else 0


def legal_actions_of(rules: object, state: Any, side: int) -> Array | None:
    """Return a side's mask of legal actions, or None if all are always legal."""
    return rules.legal_action_mask(state, side) if isinstance(rules, MasksSides) else None


def fitness_of_side(rules: object, state: Any, side: int) -> Array:
    """Return a side's fitness, which by default is its lead."""
    if isinstance(rules, RatesSides):
        return jnp.asarray(rules.fitness_of(state, side), float)
    return (1 - 2 * side) * jnp.asarray(state.score, float)


def senses_of(game: object) -> Any:
    """Return the setting that chooses a game's senses, or None."""
    return game.observation if isinstance(game, HasSenses) else None


def with_senses(rules: Any, senses: Any) -> Any:
    """Return the same rules, as a player with these senses knows them."""
    return rules if senses == senses_of(rules) else dataclasses.replace(rules, observation=senses)


def side_of(key: Array) -> Array:
    """Return the side that the first player takes in a key's episode: its last bit."""
    return (jax.random.key_data(key)[..., -1] & 1).astype(np.int32)


def with_side(key: Array, side: Array | int) -> Array:
    """Return the key of the same episode, with the first player on this side."""
    words = jax.random.key_data(key)
    last = words[..., -1] >> 1 << 1 | jnp.asarray(side).astype(np.uint32)
    return jax.random.wrap_key_data(jnp.stack([words[..., 0], last], -1), impl="threefry2x32")


def other_side(key: Array) -> Array:
    """Return the key of the same episode, with the sides swapped."""
    return with_side(key, 1 - side_of(key))
