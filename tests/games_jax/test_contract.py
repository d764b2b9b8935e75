import itertools

import jax.numpy as jnp
import numpy as np
import pytest

from games_jax import ContractError, Dial, Snake, check_game, component
from tests.support import Countdown, CountState, Endless

DRAWS = itertools.count()


@pytest.mark.parametrize("game", [Snake(5, "rays", "original-2"), Countdown(), Endless()])
def test_sound_games_pass(game):
    assert check_game(game) is None


def then(change):
    return lambda self, state, action: change(Countdown.step(self, state, action))


@pytest.mark.parametrize(
    ("members", "fault"),
    [
        ({"step": then(lambda s: s._replace(score=s.score / 2))}, r"state.score is int32.*float32"),
        ({"step": then(tuple)}, "one structure"),
        ({"step": then(lambda s: s._replace(won=s.done) if s.done else s)}, "traced value"),
        ({"step": then(lambda s: s._replace(done=s.done + 0))}, r"state.done is bool.*int32"),
        ({"reset": lambda self, key: {"done": False}}, "attributes `score` and `done`"),
        ({"reset": lambda self, key: CountState(1, 0, False, 0)}, "`done` must be one boolean"),
        ({"reset": lambda self, key: CountState(1, 0, False, True)}, "done before its first"),
        ({"reset": lambda self: None}, r"reset must take \(self, key\)"),
        ({"observe": lambda self, state: state.left[None]}, r"float32\[1\].*not int32\[1\]"),
        ({"observe": lambda self, state: [1.0]}, "not a list"),
        ({"observe": lambda self, state: np.float32([state.left])}, "traced value"),
        ({"observe": lambda self, state: jnp.float32([next(DRAWS)])}, "from the key"),
        ({"fitness_of": lambda self, state: jnp.nan * state.score}, "fitness is NaN"),
        ({"fitness_of": lambda self, state: None}, "not None"),
        ({"step": then(lambda s: s._replace(won=jnp.bool(True)))}, "won episode must be done"),
        ({"observation_size": 2}, r"must return float32\[2\]"),
        ({"observe": lambda self, state: jnp.full(1, jnp.nan)}, "not finite"),
        ({"fitness_of": lambda self, state: jnp.zeros(2)}, "must return a scalar"),
        ({"record": lambda self, states, actions: {"actions": actions}}, "only JSON types"),
        ({"legal_action_mask": lambda self, state: jnp.zeros(2, bool)}, "no legal action"),
        ({"legal_action_mask": lambda self, state, side: None}, r"must take \(self, state\)"),
        ({"dials": (Dial("a", 0, 1), Dial("b", 1, -1))}, "the dial b needs finite ends"),
        ({"dials": (Dial("a", 0, np.inf), Dial("b", 0, 0))}, "the dial a needs finite ends"),
    ],
)
def test_each_fault_is_named(members, fault):
    game = component(type("Faulty", (Countdown,), members))()
    with pytest.raises(ContractError, match=fault):
        check_game(game, max_steps=60)


def test_missing_members_are_listed():
    with pytest.raises(ContractError, match=r"lacks .*reset, observe, step"):
        check_game(object())


@pytest.mark.parametrize("limit", ["episodes", "max_steps"])
def test_a_check_that_would_play_nothing_is_refused(limit):
    with pytest.raises(ValueError, match="at least 1"):
        check_game(Countdown(), **{limit: 0})
