import jax
import jax.numpy as jnp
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


def every_kind_of_draw(key):
    return jnp.concatenate([random.uniform(key, (3,)), random.normal(key, (3,))])


def test_draws_from_a_key_and_from_its_descendants_are_independent():
    def family_draws(key):
        children = random.fold_in(key, jnp.array([0, 1, 2, 2**30, -1]))
        family = jnp.concatenate([key[None], children, random.split(children[1], 2)])
        return jax.vmap(every_kind_of_draw)(family).ravel()

    count = 20_000
    draws = jax.jit(jax.vmap(family_draws))(jax.vmap(jax.random.key)(jnp.arange(count)))
    # Sizes too: a normal's radius shows in its size, and not in its sign.
    for values in (draws, abs(draws)):
        correlations = np.corrcoef(values, rowvar=False) - np.eye(values.shape[1])
        assert abs(correlations).max() < 5 / np.sqrt(count)


def all_results(key):
    return {
        "bits": random.bits(key, (2,)),
        "below": random.below(key, 6, (4,)),
        "uniform": random.uniform(key, (2,)),
        "symmetric": random.symmetric(key, (2,)),
        "split": jax.random.key_data(random.split(key, 2)),
        "fold_in": jax.random.key_data(random.fold_in(key, -7)),
        "normal": random.normal(key, (100,)),
        "row": random.Draws.of(key).uniform(jnp.arange(5)),
    }


def test_the_draws_on_which_stored_champions_episodes_depend_never_change():
    expected = {
        "bits": [3641367171, 2070052318],
        "below": [3, 4, 4, 5],
        "uniform": [0.8478218913078308, 0.4819715619087219],
        "symmetric": [0.6956437826156616, -0.03605687618255615],
        "split": [[3587867798, 4117741764], [1996027497, 3895344786]],
        "fold_in": [3860094592, 3526746831],
    }
    found = all_results(KEY)
    assert {name: found[name].tolist() for name in expected} == expected


def test_the_64_bit_mode_changes_no_value_or_type():
    narrow = all_results(KEY)
    with jax.enable_x64():
        wide = all_results(KEY)
    for name, values in narrow.items():
        np.testing.assert_array_equal(wide[name], values, strict=True)


def test_the_normals_quantiles_are_right_far_into_the_tail():
    shares = np.geomspace(2.0**-25, 0.5, 5000, dtype=np.float32)
    expected = stats.norm.isf(shares.astype(float))
    np.testing.assert_allclose(random._quantile(shares, True), expected, atol=3e-5)
