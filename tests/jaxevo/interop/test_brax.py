"""Brax's environments as games. `make test-interop` runs these where it is installed."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image

import jaxevo
from games_jax import SettingError
from games_jax.game import is_truncated
from jaxevo.cli import main
from jaxevo.interop.from_brax import BraxGame
from tests.support import as_set_options, keys

environments = pytest.importorskip("brax.envs")
# Brax's own warnings and broadcasting are not ours to mend.
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def with_numpys_broadcasting():
    with jax.numpy_rank_promotion("allow"):
        yield


@pytest.mark.parametrize("backend", ["spring", "mjx"])
def test_an_episode_is_braxs_own(backend):
    game = BraxGame("inverted_pendulum", backend)
    environment = environments.get_environment("inverted_pendulum", backend=backend)
    ours, theirs, total = jax.jit(game.reset)(keys()), jax.jit(environment.reset)(keys()), 0
    our_step, their_step = jax.jit(game.step), jax.jit(environment.step)
    while not theirs.done:
        assert not ours.done
        ours, theirs = our_step(ours, jnp.full(1, 0.2)), their_step(theirs, jnp.full(1, 0.2))
        total += theirs.reward
    assert (ours.done, is_truncated(game, ours), ours.score) == (True, False, total)
    np.testing.assert_allclose(game.observe(ours), theirs.obs, atol=1e-4)


def test_parameters_reach_the_environment_and_the_limbs_are_the_models():
    game = BraxGame("hopper", params={"exclude_current_positions_from_observation": False})
    assert (game.observation_size, game.action_count) == (12, 3)
    ends, radii = game.limbs_at_rest
    np.testing.assert_allclose(radii, [0.05, 0.05, 0.04, 0.06])
    np.testing.assert_allclose(
        np.sort(ends[:3, :, 2]), [[1.05, 1.45], [0.6, 1.05], [0.1, 0.6]], atol=0.02
    )


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"env": "hoper"}, "Did you mean hopper"),
        ({"params": {"healthy_rewards": 0}}, "Did you mean healthy_reward"),
        ({"params": {"healthy_z_range": 0.5}}, "params: Brax cannot make hopper"),
        ({"params": {"healthy_z_range": [0.5, np.inf]}}, "For no limit, write 1e30"),
        ({"env": "swimmer"}, "backend: Brax cannot make swimmer on spring"),
    ],
)
def test_what_brax_lacks_is_refused(settings, fault):
    with pytest.raises(SettingError, match=fault):
        BraxGame(**settings)


def test_a_champion_learns_reloads_and_is_recorded(tmp_path):
    game = {"game.name": "brax", "game.env": "inverted_pendulum", "game.max_steps": 100}
    settings = game | {"population": 32, "episodes": 1, "validation.episodes": 4, "devices": 1}
    run, gif = str(tmp_path / "run"), tmp_path / "a.gif"
    assert (
        main(["train", "cartpole", *as_set_options(settings), "--generations", "20", "--out", run])
        == 0
    )
    assert jaxevo.load(run).evaluate(10).score_mean > 90
    assert main(["watch", run, "--out", str(gif), "--seconds", "0.5"]) == 0
    with Image.open(gif) as picture:
        assert picture.n_frames > 3
