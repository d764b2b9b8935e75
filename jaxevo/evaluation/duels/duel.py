"""A game of two, as the first of its players sees it."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import Dial, Game, TwoPlayerGame, random
from games_jax.game import (
    Recordable,
    dials_of,
    first_state,
    legal_action_mask_of,
    longest_episode_of,
    name_of,
)
from games_jax.indexing import where
from games_jax.two_players import (
    SIDES,
    Contest,
    DescribesSides,
    SwapsSides,
    TakesTurns,
    fitness_of_side,
    legal_actions_of,
    other_side,
    side_of,
    with_side,
)

Result = TypeVar("Result")

_PLAYERS_DRAWS = 2**31 - 2**20  # far from the small numbers that a game folds into the same key


class DuelState(NamedTuple):
    """An episode of a duel.

    Attributes:
        inner: The game's own state.
        side: The first player's, or None in a game that swaps the sides itself.
        words: The raw key of the players' random moves. Swapping the sides does not change it.
        steps: The steps so far.
    """

    inner: Any
    side: Array | None
    words: Array
    steps: Array

    @property
    def score(self) -> Array:
        """The first player's lead."""
        lead = self.inner.score * 1.0
        return lead if self.side is None else jnp.where(self.side == 0, lead, 0 - lead)

    @property
    def won(self) -> Array:
        """Whether the first player is ahead."""
        return self.score > 0

    @property
    def done(self) -> Array:
        """Whether the game has ended."""
        return self.inner.done

    @property
    def key(self) -> Array:
        """The key of the players' draws for the whole episode."""
        return jax.random.wrap_key_data(self.words, impl="threefry2x32")

    def key_for(self, side: int) -> Array:
        """Return the key of a side's draws in this step."""
        return random.fold_in(self.key, len(SIDES) * self.steps + side)

    def for_player(self, place: int, function: Callable[[int], Result]) -> Result:
        """Call a function with the side of the first player (0) or the second, as a Python int."""
        if self.side is None:
            return function(place)
        return lax.cond(self.side == place, lambda: function(0), lambda: function(1))


class Position(NamedTuple):
    """What `Players` act on. Each works out its own observation from it, and only when it moves."""

    rules: TwoPlayerGame
    state: DuelState


class Duel(NamedTuple):
    """A `Game` for `Players`. An episode's key decides which side the first of them takes."""

    rules: TwoPlayerGame

    @property
    def is_duel(self) -> bool:
        return True

    @property
    def name(self) -> str:
        return name_of(self.rules)

    @property
    def observation_size(self) -> int:
        return self.rules.observation_size

    @property
    def action_count(self) -> int:
        return self.rules.action_count

    @property
    def dials(self) -> tuple[Dial, ...]:
        return dials_of(self.rules)

    @property
    def acting_sides(self) -> tuple[int, ...]:
        """The axis that a step's action has beyond one player's, if it has one."""
        return () if isinstance(self.rules, TakesTurns) else (len(SIDES),)

    @property
    def longest_episode(self) -> Any:
        return longest_episode_of(self.rules)

    def is_first_players_turn(self, state: DuelState) -> Any:
        """Tell whether the first player moves in this step."""
        if not isinstance(self.rules, TakesTurns):
            return True
        return self.rules.side_to_move(state.inner) == (0 if state.side is None else state.side)

    def swapped(self, key: Array) -> Array:
        if isinstance(self.rules, SwapsSides):
            return self.rules.key_with_sides_swapped(key)
        return other_side(key)

    def reset(self, key: Array) -> DuelState:
        shared = with_side(key, 0)
        words, steps = jax.random.key_data(random.fold_in(shared, _PLAYERS_DRAWS)), jnp.int32(0)
        if isinstance(self.rules, SwapsSides):
            return DuelState(first_state(self.rules, key), None, words, steps)
        return DuelState(first_state(self.rules, shared), side_of(key), words, steps)

    def observe(self, state: DuelState) -> Any:
        return Position(self.rules, state)

    def step(self, state: DuelState, action: Array) -> DuelState:
        return state._replace(inner=self.rules.step(state.inner, action), steps=state.steps + 1)

    def fitness_of(self, state: DuelState) -> Array:
        return state.for_player(0, lambda side: fitness_of_side(self.rules, state.inner, side))

    def traits_of(self, state: DuelState) -> dict[str, Array]:
        rules = self.rules
        if not isinstance(rules, DescribesSides):
            return {}
        return state.for_player(0, lambda side: rules.traits_of(state.inner, side))

    def record(self, states: DuelState, actions: np.ndarray) -> dict[str, Any]:
        own = {} if states.side is None else {"side": int(states.side[0])}
        if isinstance(self.rules, Recordable):
            return own | self.rules.record(states.inner, actions)
        return own | {"actions": actions.tolist()}


def first_players_observation(game: Game, state: Any) -> Array:
    """Return what the player of any game senses, or in a duel the first one."""
    if not isinstance(game, Duel):
        return game.observe(state)
    return state.for_player(0, lambda side: game.rules.observe(state.inner, side))


def first_players_legal_actions(game: Game, state: Any) -> Array | None:
    """Likewise, return its mask, or None if all actions are always legal."""
    if not isinstance(game, Duel):
        return legal_action_mask_of(game, state)
    return state.for_player(0, lambda side: legal_actions_of(game.rules, state.inner, side))


def paired_keys(game: Contest, key: Array, numbers: Any) -> Array:
    """Return a key for each number. Episodes 2n and 2n + 1 are the same, with the sides swapped."""
    keys = random.fold_in(key, numbers // 2)
    return where(numbers % 2 == 1, game.swapped(keys), keys)
