import jax.numpy as jnp
import numpy as np
import pytest

from games_jax import ContractError, XPilot, check_game
from tests.two_players import Darts, Nim, RockPaperScissors


@pytest.mark.parametrize("game", [Nim(), RockPaperScissors(), Darts(), XPilot().for_two()])
def test_a_sound_game_passes(game):
    check_game(game, max_steps=20)


@pytest.mark.parametrize(
    ("members", "fault"),
    [
        ({"observe": lambda self, state: jnp.zeros(4)}, r"observe must take \(self, state, side\)"),
        ({"observe": lambda self, state, side: jnp.zeros(4 + side)}, r"float32\[4\]"),
        ({"observe": lambda self, state, side: jnp.ones(4) / (1 - side)}, "not finite"),
        ({"fitness_of": lambda self, state: 0.0}, r"fitness_of must take \(self, state, side\)"),
        ({"side_to_move": lambda self, state: state.mover + 1}, "must return 0 or 1"),
        ({"side_to_move": lambda self, state: state.done}, "one integer"),
        ({"legal_action_mask": lambda self, state, side: jnp.ones(3)}, r"bool\[3\]"),
        (
            {"legal_action_mask": lambda self, state, side: jnp.arange(3) < state.stones - 1},
            "no legal action",
        ),
        ({"scripts": {"mine": lambda key, state, side: 0.5}}, "the script mine must return"),
        ({"scripts": {"random": lambda key, state, side: 0}}, 'cannot be called "random"'),
        ({"scripts": [lambda key, state, side: 0]}, "scripts must be a dict"),
        ({"scripts": {"mine": lambda state, side: 0}}, r"mine must take \(key, state, side\)"),
        ({"scripts": {"mine": lambda key, state, side: None}}, "one integer, not None"),
        ({"fitness_of": lambda self, state, side: None}, "a scalar, not None"),
        ({"traits_of": lambda self, state, side: {"a": jnp.zeros(2)}}, "for a, must return a"),
        ({"traits_of": lambda self, state, side: {f"a{side}": 1.0}}, "the same names"),
        ({"record": lambda self, states, actions: {"actions": actions}}, "only JSON types"),
        ({"lower_is_better": True}, "side 0's lead"),
    ],
)
def test_each_slip_is_named(members, fault):
    with pytest.raises(ContractError, match=fault):
        check_game(type("Slipped", (Nim,), members)(), max_steps=20)


def test_an_opening_may_not_outlast_the_game():
    with pytest.raises(ContractError, match="they would learn nothing"):
        check_game(Nim(opening_moves=12), max_steps=20)


@pytest.mark.parametrize("moves", [-1, 0.5, "2", None])
def test_an_opening_is_a_whole_number(moves):
    with pytest.raises(ContractError, match="opening_moves must be a whole number"):
        check_game(type("Slipped", (Darts,), {"opening_moves": moves})())


def test_a_record_is_given_the_moves_that_were_played():
    class Recorded(Nim):
        def record(self, states, actions):
            np.testing.assert_array_equal(-np.diff(states.stones), actions + 1)
            return {"actions": actions.tolist()}

    check_game(Recorded(), max_steps=20)
