import jax
import jax.numpy as jnp
import numpy as np
import pytest

from games_jax import SettingError
from jaxevo.operators import Mating, TruncationSelection
from tests.support import keys

WINNERS = TruncationSelection(0.4)


def parents(mating, fitness, elites):
    """Return 500 draws, as [draw, parent, child]."""
    draw = jax.jit(jax.vmap(lambda key: mating(key, WINNERS, jnp.float32(fitness), elites)))
    return np.asarray(draw(keys(500)))[..., elites:]


@pytest.mark.parametrize("scale", [1, 3])
def test_each_kind_of_parents_gets_its_share_of_the_children(scale):
    drawn = parents(Mating(1, 2, 1, 2), -np.arange(10 * scale), 4 * scale)
    best_pair, selected, anyone, copies = np.split(drawn, scale * np.array([1, 3, 4]), axis=-1)
    assert (best_pair.sum(axis=1) == 1).all()
    assert best_pair[:, 0].mean() == pytest.approx(0.5, abs=0.07)
    assert set(selected.ravel()) == set(copies.ravel()) == set(range(4 * scale))
    assert np.mean(selected[:, 0] == selected[:, 1]) == pytest.approx(1 / (4 * scale), abs=0.05)
    assert set(anyone.ravel()) == set(range(10 * scale))
    np.testing.assert_array_equal(copies[:, 0], copies[:, 1])


@pytest.mark.parametrize("fitness", [[3], [np.inf, -np.inf, np.nan, np.nan]])
def test_a_lone_sound_individual_is_every_childs_parent(fitness):
    assert not parents(Mating(1, 1, 1, 1), fitness, 0).any()


def test_the_best_pair_may_both_be_perfect():
    drawn = parents(Mating(best_pair=1, selected=0), [np.inf, np.inf, 0], 0)
    assert (drawn.sum(axis=1) == 1).all()


def test_twins_have_their_parents_swapped():
    drawn = parents(Mating(twins=True), -np.arange(20), 2)
    np.testing.assert_array_equal(drawn[..., 1::2], drawn[:, ::-1, ::2])


def test_a_mating_without_children_is_refused():
    with pytest.raises(SettingError, match="must be above 0"):
        Mating(selected=0)
