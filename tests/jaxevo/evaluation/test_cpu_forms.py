import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from games_jax import component
from games_jax.native import can_merge
from games_jax.random import without_keys
from jaxevo.evaluation import Layout, choose_layout, evaluate
from jaxevo.evaluation.cpu_forms import in_cpu_forms
from jaxevo.policies import MLP
from tests.jaxevo.evaluation.test_evaluator import play_by_hand
from tests.support import keys

AWKWARD = np.float32([2, np.nan, -0.0, 0, -np.inf, 2, -np.nan, np.inf, -1, 0, -0.0, 2])
PLACES = np.array([7, 0, 7, -1, 30])  # one is repeated, and one is out of range


def older_draws(key, _):
    with jax.threefry_partitionable(False):
        return jax.random.bits(key, (3,))


# Each takes a key and AWKWARD.
FUNCTIONS = {
    "draws": lambda key, _: (
        jax.random.split(key, (2, 3)),
        jax.random.fold_in(key, 2**31 + 5),
        jax.random.bits(key),
        jax.random.uniform(key, (5, 3)),
        jax.random.randint(key, (4,), 0, 99),
        jax.random.bits(key, (0,)),
    ),
    "other draws": lambda key, _: (
        jax.random.bits(key, (3,), np.uint8),
        jax.vmap(jax.random.bits)(jax.random.split(key, 3)),
        jax.random.uniform(jax.random.key_data(key)),
    ),
    "older draws": older_draws,
    "shuffles": lambda key, x: (
        jax.random.permutation(key, x),
        jax.random.choice(key, 9, (4,), False),
    ),
    "sorts": lambda _, x: (x.argsort(), jnp.signbit(x.sort()), jnp.argsort(x, descending=True)),
    "sorts along an axis": lambda _, x: (x.reshape(3, 4).argsort(0), (x > 0).reshape(2, 6).sort()),
    "sorts by two keys": lambda _, x: lax.sort((x > 0, x[::-1], jnp.arange(12)), num_keys=2),
    "pictures": lambda _, x: jnp.zeros((9, 9), bool).at[PLACES, x.argmin()].set(x[:5] > 0) * 1.0,
    "sums": lambda _, x: jnp.ones((12, 2)).at[PLACES].add(jnp.arange(10.0).reshape(5, 2) * x[0]),
}


def assert_same(results, expected):
    same = functools.partial(np.testing.assert_array_equal, strict=True)
    jax.tree.map(same, without_keys(results), without_keys(expected))


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_it_gives_the_same_bits_and_can_be_native(function):
    rewritten = jax.jit(functools.partial(in_cpu_forms, function))
    for key in keys(3):
        assert_same(rewritten(key, AWKWARD), jax.jit(function)(key, AWKWARD))
    assert can_merge(rewritten.trace(key, AWKWARD))


def test_long_sorts_many_writes_and_other_generators_are_left_to_xla():
    def function(key, x):
        order = jax.random.uniform(key, (100,)).argsort()
        return jnp.zeros(100).at[order].set(jnp.tile(x[:10], 10))

    key = jax.random.key(0, impl="rbg")
    rewritten = jax.jit(functools.partial(in_cpu_forms, function))
    assert_same(rewritten(key, AWKWARD), function(key, AWKWARD))
    assert not can_merge(rewritten.trace(key, AWKWARD))


def test_products_that_are_added_at_places_differ_by_rounding_at_most():
    def added(array, left, right):
        return array.at[np.arange(40)[::-1]].add(left * right)

    array, left, right = np.random.default_rng(0).normal(size=(3, 40)).astype("f")
    result = jax.jit(functools.partial(in_cpu_forms, added))(array, left, right)
    np.testing.assert_allclose(result, array + (left * right)[::-1], atol=1e-6)


def test_a_python_number_keeps_its_weak_type():
    start = functools.partial(in_cpu_forms, lambda key: (jax.random.uniform(key), 0))
    assert jax.eval_shape(start, jax.random.key(0))[1].weak_type


def test_only_a_blank_picture_is_stored_again_and_not_a_states_own_map():
    def barriers(paint):
        traced = jax.make_jaxpr(functools.partial(in_cpu_forms, paint))(np.ones((9, 9), "f"), 3)
        return str(traced).count("optimization_barrier")

    assert barriers(lambda _, row: jnp.zeros((9, 9)).at[row, 2].set(1)) > 0
    assert barriers(lambda map_, row: map_.at[row, 2].set(1)) == 0


class Meadow(NamedTuple):
    key: jax.Array
    flowers: jax.Array
    score: jax.Array
    won: jax.Array
    done: jax.Array


@component
class Flowers:
    """Pick one of the four flowers, which then all move. One in the first row ends the game."""

    observation_size = 81
    action_count = 4

    def reset(self, key):
        return Meadow(key, jnp.arange(4) + 9, jnp.float32(0), jnp.bool(False), jnp.bool(False))

    def observe(self, state):
        return jnp.zeros((9, 9)).at[jnp.divmod(state.flowers, 9)].set(1).ravel()

    def step(self, state, action):
        key, own = jax.random.split(state.key)
        picked = state.flowers[action]
        flowers = jnp.sort(jax.random.permutation(own, 30)[:4] * 2)
        return Meadow(key, flowers, state.score + picked, state.won, picked < 9)

    def fitness_of(self, state):
        return state.score


@pytest.mark.parametrize("lanes", [1, 16])
def test_a_game_in_plain_jax_needs_no_batch_and_plays_as_by_hand(lanes):
    game, policy = Flowers(), MLP(81, 4, 4)
    assert choose_layout(game, policy) == Layout()
    genomes = jax.vmap(policy.init)(keys(4))
    played = evaluate(game, policy, genomes, keys(3, seed=1), Layout(lanes=lanes))
    by_hand = [[play_by_hand(game, policy, one, key) for key in keys(3, seed=1)] for one in genomes]
    assert len(np.unique(played.steps)) > 3
    np.testing.assert_array_equal(np.stack(played[:4], axis=-1), by_hand)
