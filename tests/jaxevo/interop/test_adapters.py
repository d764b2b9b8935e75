"""Against the real libraries. `make test-interop` runs these where they are installed."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from games_jax import CartPole, Flappy, Jumpers, Snake, check_game
from jaxevo.interop.environments import GymnaxEnvironment, gymnasium_environment
from jaxevo.interop.from_gymnax import GymnaxGame
from tests.support import assert_same_run, keys

gymnax = pytest.importorskip("gymnax")
# These libraries' own warnings and broadcasting are not ours to mend.
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def with_numpys_broadcasting():
    with jax.numpy_rank_promotion("allow"):
        yield


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "Breakout-MinAtar"])
def test_gymnax_environments_keep_the_contract(name):
    assert check_game(GymnaxGame(name), episodes=1) is None


def test_a_gymnax_game_has_gymnaxs_own_return():
    game, (env, params), key = (
        GymnaxGame("Pendulum-v1"),
        gymnax.make("Pendulum-v1"),
        jax.random.key(0),
    )
    state, (_, inner), total = game.reset(key), env.reset(key, params), 0
    for _ in range(20):
        state = game.step(state, jnp.float32([1.5]))
        _, inner, reward, *_ = env.step(key, inner, jnp.float32([1.5]), params)
        total += reward
    assert state.score == pytest.approx(float(total), rel=1e-5)


def test_a_continuous_gymnax_game_is_learnt(tmp_path):
    overrides = {
        "game.name": "gymnax",
        "game.env": "Pendulum-v1",
        "episodes": 8,
        "algorithm.mutation.scale": 0.5,
        "policy.normalise": True,
    }
    jaxevo.train("cartpole", out=tmp_path, generations=150, overrides=overrides, progress=False)
    assert jaxevo.load(tmp_path).evaluate(100).score_mean > -400  # doing nothing scores about -1200


def test_our_cartpole_steps_as_gymnaxs_does_and_its_wrappers_take_ours():
    from gymnax.wrappers import LogWrapper

    ours, (theirs, params), key = (
        GymnaxEnvironment(CartPole()),
        gymnax.make("CartPole-v1"),
        jax.random.key(0),
    )
    observation, state = ours.reset(key)
    other = theirs.reset(key, params)[1].replace(
        **dict(zip(("x", "x_dot", "theta", "theta_dot"), observation, strict=True))
    )
    for got, expected in zip(
        ours.step(key, state, 1)[::2][:3], theirs.step(key, other, 1, params)[::2][:3], strict=True
    ):
        np.testing.assert_allclose(got, expected, atol=1e-6)

    logged = LogWrapper(GymnaxEnvironment(Flappy()))

    def step(state, key):
        _, state, *_, info = logged.step(key, state, logged.action_space().sample(key), Flappy())
        return state, info["returned_episode"]

    assert jax.lax.scan(step, logged.reset(key, Flappy())[1], keys(1000))[1].sum() > 5


@pytest.mark.parametrize("game", [Snake(), Jumpers()], ids=["discrete", "continuous"])
def test_gymnasiums_own_checker_passes_our_games(game):
    from gymnasium.utils.env_checker import check_env

    env = gymnasium_environment(game)
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    first, rewards, is_over = env.state.score.item(), 0, False
    while not is_over:
        _, reward, is_over, _, info = env.step(env.action_space.sample())
        rewards += reward
    assert abs(rewards) == pytest.approx(abs(info["score"] - first), abs=1e-4)


@pytest.mark.parametrize("strategy", ["Sep_CMA_ES", "SimpleGA"])
def test_an_evosax_algorithm_maximises_and_resumes(strategy, tmp_path):
    def peak(key, x):
        return -jnp.sum((x - 1) ** 2)

    options = {
        "algorithm": "evosax",
        "overrides": {"algorithm.strategy": strategy},
        "population": 64,
        "progress": False,
    }
    whole = jaxevo.evolve(peak, 4, generations=60, out=tmp_path / "whole", **options)
    jaxevo.evolve(peak, 4, generations=20, out=tmp_path / "parts", **options)
    assert_same_run(
        jaxevo.resume(tmp_path / "parts", generations=60, progress=False).folder, whole.folder
    )
    assert whole.champion.validation_score > -0.2
