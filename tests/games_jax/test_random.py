import jax
import numpy as np
import pytest
from scipy import stats

from games_jax import random

KEY = jax.random.key(0)


@pytest.mark.parametrize(
    ("draw", "distribution"),
    [
        (random.uniform, stats.uniform()),
        (random.symmetric, stats.uniform(-1, 2)),
        (random.normal, stats.norm()),
    ],
)
def test_draws_follow_their_distribution(draw, distribution):
    values = np.asarray(draw(KEY, (500_000,)), np.float64)
    assert np.isfinite(values).all()
    assert stats.kstest(values, distribution.cdf).pvalue > 1e-3


@pytest.mark.parametrize("lag", [1, 2, 16, 468, 4096])
def test_pairs_of_draws_are_independent(lag):
    values = np.asarray(random.below(KEY, 16, (lag + 300_000,)))
    assert stats.chisquare(np.bincount(16 * values[:-lag] + values[lag:])).pvalue > 1e-3


@pytest.mark.parametrize("word", [0, 1])
def test_one_changed_seed_bit_flips_each_output_bit_half_the_time(word):
    seeds = np.zeros((4096, 2), np.uint32)
    seeds[:, word] = 2 * np.arange(4096)

    def first_draws(seeds):
        return jax.vmap(lambda seed: random.bits(jax.random.wrap_key_data(seed), (4,)))(seeds)

    changed = first_draws(seeds) ^ first_draws(seeds + np.eye(2, dtype=np.uint32)[word])
    flips = np.unpackbits(np.asarray(changed).view(np.uint8), axis=1).mean(axis=0)
    assert abs(flips - 0.5).max() < 0.04  # five deviations


def test_derived_keys_do_not_repeat():
    keys = jax.vmap(lambda key: random.split(key, 500))(random.split(KEY, 1000))
    words = np.asarray(jax.random.key_data(keys)).view(np.uint64)
    assert len(np.unique(words)) == 500_000


def test_a_draw_does_not_depend_on_how_many_follow():
    np.testing.assert_array_equal(random.bits(KEY, (5,)), random.bits(KEY, (3, 7)).ravel()[:5])
