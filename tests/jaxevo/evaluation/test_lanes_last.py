from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from games_jax import CartPole, Snake, component, random
from games_jax.game import next_state
from jaxevo.evaluation import Layout, choose_layout, evaluate
from jaxevo.evaluation.lanes_last import with_lanes_last
from jaxevo.policies import MLP
from tests.support import keys

PLACES = np.array([3, 0, 3, 9])  # one is repeated, and one is out of range
TABLE = np.arange(12.0, dtype=np.float32).reshape(4, 3)


def scanned(a, b):
    def step(carry, rows):
        return carry @ b.T @ b / 9 + rows[0], (carry.sum(), rows[1])

    return lax.scan(step, TABLE[0], (a, TABLE), reverse=True)


# Each takes a[4, 3] and b[2, 3].
FUNCTIONS = {
    "arithmetic": lambda a, b: jnp.where(a > b[:1], jnp.clip(a, 0, b[0, 0]), a**2 / 3),
    "shapes": lambda a, b: (jnp.vstack([a, TABLE, b]).T[::2, 1:].ravel(), jnp.flip(a)[None]),
    "reductions": lambda a, b: (a.sum(), a.max(0), b.prod(1), (a > 0).all(1), a[:0].sum(0)),
    "long reductions": lambda a, b: (jnp.tile(a, 9).sum(), jnp.tile(a, 9) @ jnp.tile(b, 9).T),
    "products": lambda a, b: (a @ b.T, b[0] @ TABLE.T, jnp.einsum("ij,ij,kj->jki", a, a, b)),
    "products of whole numbers": lambda a, b: (a > 0).astype(int) @ (b.T > 0),
    "narrow products": lambda a, _: jnp.dot(
        jnp.bfloat16([256, 1, 1, 1]), (a[:, 0] < 9).astype(jnp.bfloat16)
    ).astype(float),
    "shared products": lambda a, b: a + jnp.dot(TABLE, TABLE[1:]),
    "gathers": lambda a, b: (a[PLACES], a[PLACES, 1], a.T[1:, PLACES[None]]),
    "filled gathers": lambda a, b: (
        a.at[PLACES].get(mode="fill"),
        (a > 0).at[PLACES].get(mode="fill", fill_value=False),
    ),
    "scatters": lambda a, b: (
        a.at[PLACES].add(TABLE),
        a.T.at[:, PLACES.reshape(2, 2)].max(b[0, 0], mode="clip"),
        jnp.zeros(4).at[PLACES].add(1) * a[:, 0],
        jnp.asarray(TABLE).at[1, ::2].set(b[:, 0]),
    ),
    "each lane's own places": lambda a, b: (a[a.argmax(0)], a.at[b.argmin(1)].add(b), a.sort(0)),
    "scans": scanned,
    "branches and loops": lambda a, b: (
        lax.cond(a[0, 0] > 0, jnp.sin, jnp.cos, b),
        lax.while_loop(lambda x: abs(x).sum() < 50, lambda x: 2 * x, a),
    ),
    "custom rules": lambda a, b: (jax.nn.relu(a), jax.grad(lambda x: jnp.linalg.norm(x))(b)),
    "bits": lambda a, b: lax.bitcast_convert_type(a, np.uint8) >> 1,
    "keys": lambda a, b: jax.vmap(random.uniform)(
        jnp.tile(random.fold_in(jax.random.key(0), a.argmax(1)), 2)[PLACES]
    ),
}


def assert_agree(results, expected):
    assert jax.tree.structure(results) == jax.tree.structure(expected)
    for got, wanted in zip(*map(jax.tree.leaves, (results, expected)), strict=True):
        assert got.dtype == wanted.dtype
        np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4, strict=True)


@pytest.mark.parametrize("b_axis", [0, None])
@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_it_gives_what_vmap_gives(function, b_axis):
    draws = np.random.default_rng(0)
    a, b = (draws.normal(size=shape).astype("f") for shape in ((5, 4, 3), (5, 2, 3)))
    b = b if b_axis == 0 else b[0]
    forms = (jax.vmap(one, (0, b_axis)) for one in (with_lanes_last(function), function))
    assert_agree(*(jax.jit(form)(a, b) for form in forms))


def test_it_steps_a_built_in_game():
    game = Snake(8)
    states, actions = jax.vmap(game.reset)(keys(16)), np.arange(16) % game.action_count
    forms = (jax.vmap(one, (None, 0, 0)) for one in (with_lanes_last(next_state), next_state))
    assert_agree(*(random.without_keys(jax.jit(form)(game, states, actions)) for form in forms))


class Chain(NamedTuple):
    beads: jax.Array
    score: jax.Array
    steps: jax.Array
    done: jax.Array


@component
class Beads:
    """Beads on springs, in the style of a physics library. The player pulls the first."""

    observation_size = 12
    action_count = 3
    stiffness: float = 0.1

    def reset(self, key):
        return Chain(random.normal(key, (4, 3)), jnp.float32(0), jnp.int32(0), jnp.bool(False))

    def observe(self, state):
        return state.beads.ravel()

    def step(self, state, action):
        ends = np.array([0, 1, 2]), np.array([1, 2, 3])
        pulls = self.stiffness * (state.beads[ends[1]] - state.beads[ends[0]])
        beads = state.beads.at[ends[0]].add(pulls).at[ends[1]].add(-pulls)
        beads = beads @ np.roll(np.eye(3, dtype="f"), 1, 0) + 0.1 * (np.arange(3)[None] == action)
        steps = state.steps + 1
        done = (steps >= 30) | (beads[0, 0] > 1)
        return Chain(beads, state.score + beads[3, 0], steps, done)

    def fitness_of(self, state):
        return state.score


def test_a_game_of_small_arrays_gets_it_and_plays_as_in_one_lane():
    policy = MLP(12, 4, 3)
    assert not choose_layout(CartPole(), MLP(4, 4, 2)).has_lanes_last
    assert choose_layout(Beads(), policy).has_lanes_last
    game, genomes = Beads(), jax.vmap(policy.init)(keys(40))
    game = jax.tree.map(lambda _: np.linspace(0.05, 0.2, 40, dtype="f"), game)
    played = evaluate(game, policy, genomes, keys(2, seed=1))
    assert len(np.unique(played.steps)) > 5
    assert_agree(played, evaluate(game, policy, genomes, keys(2, seed=1), Layout()))


def test_a_large_state_or_a_mutable_array_keeps_plain_vmap():
    class Many(Beads):
        def reset(self, key):
            return super().reset(key)._replace(beads=jnp.zeros((400, 3)))

    class Mutating(Beads):
        def step(self, state, action):
            beads = jax.new_ref(jnp.zeros((4, 3)))
            beads[...] = state.beads
            return super().step(state._replace(beads=beads[...]), action)

    for game in (Many(), Mutating()):
        assert choose_layout(game, MLP(12, 3)) == Layout(lanes=32)


def test_that_games_step_becomes_one_native_function():
    states = jax.vmap(Beads().reset)(keys(16))
    step = jax.jit(jax.vmap(with_lanes_last(next_state), (None, 0, 0)))
    program = step.lower(Beads(), states, np.zeros(16, int)).compile().as_text()
    assert "xla_cpu_small_call" in program
    assert " dot(" not in program
