import json
import math

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from games_jax import CartPole
from games_jax.cartpole import CartPoleState
from tests.support import DATA, keys

TRACES = json.loads((DATA / "cartpole_traces.json").read_text())["episodes"]
step = jax.jit(CartPole.step)


def state_at(values, steps=0):
    return CartPoleState(*np.float32(values), np.int32(steps), False, False)


@pytest.mark.parametrize("trace", TRACES, ids=lambda trace: trace["name"])
def test_each_step_matches_gymnax(trace):
    # Rounding grows over an episode, so each step starts from gymnax's own state.
    before = trace["start"]
    for steps, (action, *after, done) in enumerate(trace["rows"]):
        state = step(CartPole(), state_at(before, steps), action)
        np.testing.assert_allclose(state[:4], after, rtol=1e-6, atol=2e-7)
        assert (state.done, state.score) == (done, steps + 1)
        before = after
    assert state.won == (trace["name"] == "balanced")


@given(
    angle=st.floats(-math.pi / 4, math.pi / 4),
    spin=st.floats(-3, 3),
    masses=st.tuples(st.floats(0.1, 5), st.floats(0.1, 5)),
    half=st.floats(0.2, 2),
)
def test_changed_physics_obeys_the_equations_of_motion(angle, spin, masses, half):
    cart, pole = masses
    game = CartPole(gravity=3.0, cart_mass=cart, pole_mass=pole, pole_half_length=half, force=7.0)
    # Lagrange's two equations, solved for both accelerations at once.
    sine, cosine = math.sin(angle), math.cos(angle)
    inertia = [[cart + pole, pole * half * cosine], [cosine, 4 / 3 * half]]
    expected = np.linalg.solve(inertia, [7 + pole * half * spin**2 * sine, 3 * sine])
    state = step(game, state_at([0, 0, angle, spin]), 1)
    changes = [state.velocity, state.spin - np.float32(spin)]
    np.testing.assert_allclose(changes, 0.02 * expected, rtol=1e-5, atol=1e-6)


def test_starts_are_uniform_within_five_hundredths():
    starts = jax.vmap(lambda key: CartPole().observe(CartPole().reset(key)))(keys(5000))
    for values in np.transpose(starts):
        assert stats.kstest(values, stats.uniform(-0.05, 0.1).cdf).pvalue > 1e-3
