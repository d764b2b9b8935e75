"""gymnax's environments as games. `make test-interop` runs these where it is installed."""

import importlib.metadata

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from games_jax import SettingError, check_game, random
from games_jax.game import WinnableState, is_truncated, longest_episode_of
from jaxevo.evaluation import Layout
from jaxevo.interop.from_gymnax import GymnaxGame
from tests.support import keys, run_python

gymnax = pytest.importorskip("gymnax")
spaces = pytest.importorskip("gymnax.environments.spaces")
wrappers = pytest.importorskip("gymnax.wrappers")
# These libraries' own warnings and broadcasting are not ours to mend.
pytestmark = pytest.mark.filterwarnings("ignore")
KEY = jax.random.key(0)
BUILT_IN = list(gymnax.registered_envs)
Pendulum = type(gymnax.make("Pendulum-v1")[0])


@pytest.fixture(autouse=True)
def with_numpys_broadcasting():
    with jax.numpy_rank_promotion("allow"):
        yield


@pytest.fixture(autouse=True)
def with_no_download(monkeypatch):
    digits = np.zeros((3, 28, 28), np.uint8), np.arange(3, dtype=np.uint8)
    monkeypatch.setattr("gymnax.utils.load_mnist.load_mnist", lambda: (digits, digits))


@pytest.fixture
def registered(request):
    def register(factory):
        gymnax.registration.register(request.node.name, factory)
        return request.node.name

    return register


def played(game, action):
    """Return the last state, and the steps that led to it."""
    return jax.jit(
        lambda: jax.lax.while_loop(
            lambda carry: ~carry[0].done,
            lambda carry: (game.step(carry[0], action), carry[1] + 1),
            (game.reset(KEY), 0),
        )
    )()


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "Breakout-MinAtar"])
def test_gymnax_environments_keep_the_contract(name):
    assert check_game(GymnaxGame(name), episodes=1) is None


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_environment_can_be_stepped_in_a_batched_loop_in_the_64_bit_mode(name):
    def play(key):
        action = np.zeros(game.action_count) if game.dials else np.int64(0)
        return jax.lax.fori_loop(0, 2, lambda _, now: game.step(now, action), game.reset(key))

    with jax.enable_x64():
        game = GymnaxGame(name)
        states = jax.jit(jax.vmap(play)).lower(keys(2)).out_info
    assert states.observation.shape == (2, game.observation_size)
    assert not [leaf for leaf in jax.tree.leaves(states) if leaf.dtype.name.endswith("64")]
    assert 1 <= longest_episode_of(game) <= 2500


@pytest.mark.parametrize("name", ["CartPole-v1", "GaussianBandit-misc"])
def test_the_64_bit_mode_changes_no_episode(name):
    narrow, _ = played(GymnaxGame(name), 1)
    with jax.enable_x64():
        wide, _ = played(GymnaxGame(name), 1)
    assert wide.score == narrow.score
    np.testing.assert_array_equal(wide.observation, narrow.observation, strict=True)


def test_a_time_out_is_a_truncation_and_no_win():
    game = GymnaxGame("MountainCar-v0")
    state, steps = played(game, 1)
    assert (steps, longest_episode_of(game), is_truncated(game, state)) == (200, 200, True)
    assert not isinstance(state, WinnableState)


@pytest.mark.parametrize("name", ["CartPole-v1", "DeepSea-bsuite"])
def test_an_ending_is_no_truncation_even_at_the_time_limit(name):
    game = GymnaxGame(name)
    assert not is_truncated(game, played(game, 1)[0])


# The second has a `step` of its own, and the third draws at every step.
@pytest.mark.parametrize("name", ["CartPole-v1", "DeepSea-bsuite", "GaussianBandit-misc"])
def test_an_episode_is_gymnaxs_own_and_ends_on_its_last_state(name):
    env, params = gymnax.make(name)
    key, (_, inner), total, steps, is_over = KEY, env.reset(KEY, params), 0, 0, False
    while not is_over:
        key, step_key = random.split(key, 2)
        _, inner, reward, terminated, truncated, info = env.step(step_key, inner, 1, params)
        total, steps, is_over = total + reward, steps + 1, terminated or truncated
    state, _ = played(GymnaxGame(name), 1)
    assert state.score == pytest.approx(float(total), rel=1e-5)
    assert state.inner.time == steps
    np.testing.assert_allclose(state.observation, info["final_observation"].ravel(), atol=1e-5)


def test_an_environments_own_step_is_used(registered):
    class Generous(Pendulum):
        def step(self, *arguments):
            observation, state, _, *rest = super().step(*arguments)
            return observation, state, 2.0, *rest

    state, steps = played(GymnaxGame(registered(Generous)), jnp.zeros(1))
    assert (state.score, state.inner.time, steps) == (400, 200, 200)


class Unbounded(Pendulum):
    def action_space(self, params):
        return spaces.Box(-np.inf, np.inf, (1,))


class TwoHanded(Pendulum):
    def action_space(self, params):
        return spaces.Tuple([spaces.Discrete(2)] * 2)


def without_its_data():
    raise OSError("no such file")


@pytest.mark.parametrize(
    ("factory", "fault"),
    [
        (Unbounded, "a Box with finite bounds"),
        (TwoHanded, "must be Discrete"),
        (lambda: wrappers.LogWrapper(Pendulum()), "is a LogWrapper"),
        (without_its_data, "could not load .* no such file"),
    ],
)
def test_an_environment_that_cannot_be_played_is_refused(factory, fault, registered):
    with pytest.raises(SettingError, match=fault):
        GymnaxGame(registered(factory))


def test_a_gymnax_from_before_truncation_is_refused(monkeypatch, registered):
    monkeypatch.setattr(importlib.metadata, "version", lambda _: "0.0.9")
    with pytest.raises(SettingError, match="Install 'gymnax>=1'"):
        GymnaxGame(registered(Pendulum))


def test_a_continuous_gymnax_game_is_learnt(tmp_path):
    overrides = {
        "game.name": "gymnax",
        "game.env": "Pendulum-v1",
        "episodes": 8,
        "algorithm.mutation.scale": 0.5,
        "policy.normalise": True,
    }
    scores = []
    for seed in range(3):  # some seeds stall near -700
        out, options = tmp_path / str(seed), {"overrides": overrides, "progress": False}
        jaxevo.train("cartpole", out=out, seed=seed, generations=150, **options)
        scores.append(jaxevo.load(out).evaluate(100).score_mean)
    assert np.median(scores) > -400, scores  # doing nothing scores about -1200


def test_parameters_are_gymnaxs_own_and_are_traced():
    game = GymnaxGame("Pendulum-v1", {"g": 3.0, "max_steps_in_episode": 50})
    env, params = gymnax.make("Pendulum-v1")
    params, (_, inner) = params.replace(g=3.0), env.reset(KEY, params)
    for _ in range(49):
        observation, inner, *_ = env.step(KEY, inner, jnp.ones(1), params)
    observation = env.step_env(KEY, inner, jnp.ones(1), params)[0]
    state, steps = played(game, jnp.ones(1))
    assert (steps, sorted(jax.tree.leaves(game))) == (50, [3, 50])
    np.testing.assert_allclose(state.observation, observation, atol=1e-3)


@pytest.mark.parametrize("side_by_side", [1, 2])
def test_a_parameter_is_swept_and_kept_by_the_champion(tmp_path, side_by_side):
    game = {"game.name": "gymnax", "game.env": "MountainCar-v0", "population": 4}
    grid = {"game.params.max_steps_in_episode": [7, 30]}
    sweep = {
        "preset": "cartpole",
        "set": game,
        "grid": grid,
        "generations": 1,
        "side_by_side": side_by_side,
    }
    jaxevo.sweep(sweep, out=tmp_path, plot=False, progress=False)
    champions = map(jaxevo.load, sorted((tmp_path / "trials").iterdir()))
    assert [(one.validation_score, one.evaluate(2).steps) for one in champions] == [
        (-7, 14),
        (-30, 60),
    ]


@pytest.mark.parametrize(
    ("params", "fault"),
    [
        ({"max_sped": 1}, "params.max_sped: .* no such number. Did you mean max_speed"),
        ({"max_steps_in_episode": 2.5}, "expected a whole number from 1"),
        ({"max_torque": 5}, "cannot change the range"),
    ],
)
def test_a_parameter_that_cannot_work_is_refused(params, fault):
    with pytest.raises(SettingError, match=fault):
        GymnaxGame("Pendulum-v1", params)


def test_a_flax_network_sees_minatars_grid_and_is_recorded(tmp_path):
    from flax import linen

    network = linen.Sequential([linen.Conv(2, (3, 3)), linen.relu, jnp.ravel, linen.Dense(3)])
    policy = jaxevo.ModulePolicy(network.apply, network.init(KEY, jnp.zeros((10, 10, 4))))
    config = jaxevo.Config(GymnaxGame("Breakout-MinAtar"), policy, population=8, devices=1)
    run = jaxevo.train(config, out=tmp_path, generations=2, progress=False)
    assert run.champion.act(np.zeros((10, 10, 4))) in range(3)
    assert run.champion._repr_html_().startswith("<img")


def test_importing_gymnax_does_not_leave_a_run_one_core():
    program = """
        import jaxevo
        from jaxevo.evaluation.devices import has_idle_cores
        jaxevo.load_config("breakout")
        print(has_idle_cores())
    """
    assert run_python(program).split() == ["False"]


def test_minatars_loop_is_native_on_several_devices():
    config = jaxevo.load_config("breakout")
    layout, genomes = Layout(tuple(jax.devices())), np.zeros((3, config.space.genes), "f")
    play = jax.jit(
        lambda genomes: jaxevo.evaluate(config.game, config.space, genomes, keys(1), layout)
    )
    assert "xla_cpu_small_call" in play.lower(genomes).as_text()
