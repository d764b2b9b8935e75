"""The promises of a game of two players."""

import inspect
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import random, two_players
from games_jax.actions import made_legal, random_action
from games_jax.component import component, part
from games_jax.contract import (
    ContractError,
    is_array_like,
    require,
    require_abilities,
    require_array,
    require_protocol,
    require_scalar,
    require_traits,
)
from games_jax.game import (
    Recordable,
    dials_of,
    first_state,
    longest_episode_of,
    next_state,
    score_sign,
)
from games_jax.two_players import (
    SIDES,
    DescribesSides,
    MasksSides,
    RatesSides,
    TakesTurns,
    TwoPlayerGame,
    fitness_of_side,
    legal_actions_of,
    opening_moves_of,
    scripts_of,
)


def check_members(rules: Any) -> None:
    """Make the checks that trace nothing."""
    require_protocol(rules, TwoPlayerGame)
    require_abilities(rules, two_players)
    for ability in (TakesTurns, MasksSides, RatesSides, DescribesSides):
        if isinstance(rules, ability):
            require_protocol(rules, ability)
    require(score_sign(rules) > 0, "its score is side 0's lead, so lower cannot be better")
    require(not (isinstance(rules, MasksSides) and dials_of(rules)), "dials cannot have a mask")
    _check_scripts(scripts_of(rules))
    opening = opening_moves_of(rules)
    require(
        is_array_like(opening) and np.ndim(opening) == 0 and opening >= 0 and opening % 1 == 0,
        f"opening_moves must be a whole number from 0 up, not {opening!r}",
    )


def _check_scripts(scripts: Any) -> None:
    require(
        isinstance(scripts, Mapping) and all(isinstance(name, str) for name in scripts),
        'scripts must be a dict of functions by name, as in {"greedy": greedy}',
    )
    require("random" not in scripts, 'a script cannot be called "random"')
    for name, script in scripts.items():
        try:
            inspect.signature(script).bind("key", "state", "side")
        except TypeError:
            raise ContractError(f"the script {name} must take (key, state, side)") from None


def check_sides(rules: TwoPlayerGame, state: Any, key: Array) -> None:
    """Trace what each side is told and does."""
    size, count = rules.observation_size, rules.action_count
    if isinstance(rules, TakesTurns):
        require_scalar(rules.side_to_move(state), "side_to_move", jnp.integer)
    for side in SIDES:
        what = f"float32[{size}], as observation_size says"
        require_array(rules.observe(state, side), (size,), jnp.floating, "observe", what)
        if (legal := legal_actions_of(rules, state, side)) is not None:
            require_array(legal, (count,), jnp.bool, "legal_action_mask", f"bool[{count}]")
        if isinstance(rules, RatesSides):
            require_scalar(rules.fitness_of(state, side), "fitness_of")
        for name, script in scripts_of(rules).items():
            action, source = script(key, state, side), f"the script {name}"
            if dials_of(rules):
                action = jnp.asarray(action) if isinstance(action, list | tuple) else action
                require_array(action, (count,), jnp.floating, source, f"{count} floats")
            else:
                require_scalar(action, source, jnp.integer)
    if isinstance(rules, DescribesSides):
        first, second = (rules.traits_of(state, side) for side in SIDES)
        require_traits(first)
        require_traits(second)
        require(first.keys() == second.keys(), "traits_of must give both sides the same names")


def random_actions(rules: TwoPlayerGame, state: Any, key: Array) -> Array:
    """Draw what `step` takes."""
    masks = [legal_actions_of(rules, state, side) for side in SIDES]
    actions = jnp.stack(
        [
            made_legal(random_action(rules, own, legal), legal)
            for own, legal in zip(random.split(key, len(SIDES)), masks, strict=True)
        ]
    )
    return actions[rules.side_to_move(state)] if isinstance(rules, TakesTurns) else actions


class Refereed(NamedTuple):
    """A game's state, and what the checks need to know about it.

    Attributes:
        inner: The state.
        actions: What `step` received to make it.
        has_side: Whether the side to move is 0 or 1.
        has_move: Whether each side that is to move has a legal action.
    """

    inner: Any
    actions: Array
    has_side: Array
    has_move: Array

    @property
    def score(self) -> Array:
        """Side 0's lead."""
        return self.inner.score

    @property
    def done(self) -> Array:
        """Whether the game has ended."""
        return self.inner.done


@component
class BothAtRandom:
    """A game of two as a `Game`, whose action seeds the random moves of both sides."""

    action_count: ClassVar[int] = 2**30

    rules: TwoPlayerGame = part()

    @property
    def observation_size(self) -> int:
        return len(SIDES) * self.rules.observation_size

    def reset(self, key: Array) -> Refereed:
        first = first_state(self.rules, key)
        return self._refereed(first, jnp.zeros_like(random_actions(self.rules, first, key)))

    def observe(self, state: Refereed) -> Array:
        return jnp.concatenate([self.rules.observe(state.inner, side) for side in SIDES])

    def step(self, state: Refereed, action: Array) -> Refereed:
        actions = random_actions(self.rules, state.inner, jax.random.key(action))
        return self._refereed(next_state(self.rules, state.inner, actions), actions)

    def fitness_of(self, state: Refereed) -> Array:
        return jnp.minimum(*(fitness_of_side(self.rules, state.inner, side) for side in SIDES))

    def record(self, states: Refereed, seeds: np.ndarray) -> dict[str, Any]:
        if isinstance(self.rules, Recordable):
            return self.rules.record(states.inner, states.actions[1:])
        return {"actions": seeds.tolist()}

    def _refereed(self, state: Any, actions: Array) -> Refereed:
        moves = jnp.ones(len(SIDES), bool)
        if isinstance(self.rules, TakesTurns):
            moves = jnp.asarray(self.rules.side_to_move(state)) == jnp.array(SIDES)
        masks = (legal_actions_of(self.rules, state, side) for side in SIDES)
        can_move = jnp.array([legal is None or legal.any() for legal in masks])
        has_side, has_move = moves.any() | state.done, (can_move | ~moves).all() | state.done
        return Refereed(state, actions, has_side, has_move)


def check_refereed(rules: TwoPlayerGame, episodes: list[Refereed]) -> None:
    """Require of some episodes' states that play could always go on, and go beyond the opening."""
    for states in episodes:
        require(states.has_side.all(), "side_to_move must return 0 or 1")
        require(states.has_move.all(), "a side has no legal action, and the episode is not done")
    steps = max(np.sum(~states.done) if states.done.any() else np.inf for states in episodes)
    steps, opening = min(steps, np.asarray(longest_episode_of(rules))), opening_moves_of(rules)
    require(
        opening == 0 or steps > opening,
        f"its episodes end within the {opening} random moves with which two networks open, so "
        "they would learn nothing. Give it a lower opening_moves",
    )
