"""The protocol that a two-player game must follow, and the optional ones that it may add.

Such a game may also have most of the optional members of a single-player game, such as `dials` and
`longest_episode`. The `side` that a method receives is always the Python integer 0 or 1, so a plain
`if` can test it.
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
USUAL_OPENING_MOVES = 2  # in a turn-based game

Script = Callable[[Array, Any, int], Array]
"""A scripted player: `script(key, state, side)` returns that side's action."""


@runtime_checkable
class TwoPlayerGame(Protocol):
    """A two-player game, as a `component` whose fields are the game's settings.

    The methods are pure JAX functions, and are written for one episode. The sides are numbered 0
    and 1. The state has `done`, and a `score` that is side 0's lead: side 0 wins if it ends above
    0, side 1 wins if it ends below 0, and 0 is a draw.
    """

    @property
    def is_two_player(self) -> bool:
        """Always True. This is what marks the class as a two-player game."""

    @property
    def observation_size(self) -> int:
        """The length of the vector that `observe` returns."""

    @property
    def action_count(self) -> int:
        """The number of a side's discrete actions, or with `dials`, the length of its action."""

    def reset(self, key: Array) -> Any:
        """Return the initial state. The key determines every random draw of the episode."""

    def observe(self, state: Any, side: int) -> Array:
        """Return one side's observation.

        One network plays both sides, so show each side the game from its own point of view.
        """

    def step(self, state: Any, actions: Array) -> Any:
        """Return the next state. `actions[0]` is side 0's action, and `actions[1]` side 1's."""


@runtime_checkable
class TakesTurns(Protocol):
    """A turn-based game, whose `step` receives only the action of the side to move."""

    def side_to_move(self, state: Any) -> Array:
        """Return the side that moves next, 0 or 1. A side may move several times in a row."""


@runtime_checkable
class MasksSides(Protocol):
    """A two-player game with discrete actions, some of which may be illegal in a given state."""

    def legal_action_mask(self, state: Any, side: int) -> Array:
        """Return whether each of a side's actions is legal. A side to move needs at least one."""


@runtime_checkable
class RatesSides(Protocol):
    """A two-player game with a shaped fitness, which gives weak players something to improve on.

    In any other two-player game, a side's fitness is its lead in the score.
    """

    def fitness_of(self, state: Any, side: int) -> Array:
        """Return a side's fitness, given the episode's final state. Higher is better."""


@runtime_checkable
class DescribesSides(Protocol):
    """A two-player game that measures traits of each side's play, for MAP-Elites and NSGA-II."""

    def traits_of(self, state: Any, side: int) -> dict[str, Array]:
        """Return a side's traits in a finished episode, as floats by name."""


@runtime_checkable
class HasScripts(Protocol):
    """A game with scripted players, which a run or a command can then name as opponents."""

    @property
    def scripts(self) -> Mapping[str, Script]:
        """The scripted players by name, as functions from `(key, state, side)` to an action."""


@runtime_checkable
class HasOpening(Protocol):
    """A game that sets the number of random moves that open a duel between two networks.

    If the rules have no randomness, two networks would otherwise play the same game every time.
    """

    @property
    def opening_moves(self) -> int:
        """The number of random steps. Without this member, 2 in a turn-based game, and else 0."""


@runtime_checkable
class SwapsSides(Protocol):
    """A game that swaps the players' starting positions itself, according to the episode's key.

    Duels are played in pairs with the sides swapped. The engine usually does that by moving the
    first player to side 1, but in such a game the first player is always side 0.
    """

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
    return USUAL_OPENING_MOVES if isinstance(rules, TakesTurns) else 0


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
