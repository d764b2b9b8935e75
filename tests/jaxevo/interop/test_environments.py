"""Our games as environments. `make test-interop` runs the tests that need the real libraries."""

import copy
import pickle
from typing import ClassVar, NamedTuple

import jax
import numpy as np
import pytest

from games_jax import CartPole, Dial, Flappy, Jumpers, Snake, component
from games_jax.game import DEFAULT_EPISODE_STEPS
from jaxevo import JaxevoError
from jaxevo.interop.environments import GymnaxEnvironment, gymnasium_environment
from tests.support import Countdown, keys
from tests.two_players import Nim

# These libraries' own warnings are not ours to mend.
pytestmark = pytest.mark.filterwarnings("ignore")
KEY = jax.random.key(0)


@pytest.fixture
def gymnax():
    with jax.numpy_rank_promotion("allow"):
        pytest.importorskip("gymnax.wrappers")
        yield pytest.importorskip("gymnax")


@pytest.fixture
def gymnasium():
    return pytest.importorskip("gymnasium")


@pytest.fixture(params=[False, True], ids=["32-bit", "64-bit"])
def either_mode(request):
    with jax.enable_x64(request.param):
        yield


class WalkState(NamedTuple):
    score: jax.Array
    done: jax.Array


@component
class Walk:
    """The least that a game can be: no name, no `won`, no end, and no care for types."""

    observation_size: ClassVar[int] = 1
    action_count: ClassVar[int] = 1
    dials: ClassVar[tuple[Dial, ...]] = (Dial("stride", -1, 1),)

    def reset(self, key):
        return WalkState(jax.random.uniform(key), False)

    def observe(self, state):
        return state.score[None]

    def step(self, state, action):
        return WalkState(state.score + action[0], False)

    def fitness_of(self, state):
        return state.score


@component
class ShortWalk(Walk):
    longest_episode: int = 3


def endings(env, action, steps):
    """Return the steps, counted from 1, that were terminated, and those that were truncated."""

    def step(state, key):
        _, state, _, terminated, truncated, _ = env.step(key, state, action)
        return state, (terminated, truncated)

    flags = jax.lax.scan(step, env.reset(KEY)[1], keys(steps))[1]
    return [(1 + np.flatnonzero(flag)).tolist() for flag in flags]


@pytest.mark.usefixtures("either_mode")
@pytest.mark.parametrize(
    ("game", "action", "steps", "terminated", "truncated"),
    [
        (CartPole(max_steps=3), 0, 7, [], [3, 6]),
        (CartPole(max_position=1e-6), 0, 2, [1, 2], []),
        (Flappy(gravity=0, gap=1000, max_score=1), 0, 200, [], [193]),
        (ShortWalk(), np.ones(1), 7, [], [3, 6]),
        (Walk(), np.ones(1), DEFAULT_EPISODE_STEPS + 1, [], [DEFAULT_EPISODE_STEPS]),
    ],
    ids=["time limit", "death", "score limit", "own horizon", "endless"],
)
def test_a_limit_truncates_and_a_death_terminates(game, action, steps, terminated, truncated):
    assert endings(GymnaxEnvironment(game), action, steps) == [terminated, truncated]


def test_an_ending_gives_a_new_episode_and_keeps_the_old_one_in_info():
    env, new_key = GymnaxEnvironment(Walk()), jax.random.key(1)
    first, state = env.reset(KEY)
    observation, state, reward, *_, info = env.step(new_key, state, [5.0], ShortWalk(1))
    assert (env.name, state.time, observation) == ("Walk", 0, env.reset(new_key)[0])
    assert reward == pytest.approx(1)  # the stride is clipped
    assert info["final_observation"] == info["score"] == first + 1
    assert set(info) == {"final_observation", "score", "terminated", "truncated"}


def test_an_action_of_the_wrong_shape_is_refused():
    env = GymnaxEnvironment(CartPole())
    with pytest.raises(ValueError, match=r"cartpole takes an action of shape \(\), not \(2,\)"):
        env.step(KEY, env.reset(KEY)[1], np.ones(2))


COPIERS = {"pickle": lambda env: pickle.loads(pickle.dumps(env)), "deepcopy": copy.deepcopy}


@pytest.mark.parametrize("copied", COPIERS.values(), ids=COPIERS)
def test_a_gymnax_environment_can_be_copied(copied):
    env = GymnaxEnvironment(CartPole(max_steps=3))
    assert endings(copied(env), 0, 4) == [[], [3]]


def test_our_cartpole_steps_as_gymnaxs_does(gymnax):
    ours, (theirs, params) = GymnaxEnvironment(CartPole()), gymnax.make("CartPole-v1")
    observation, state = ours.reset(KEY)
    other = theirs.reset(KEY, params)[1].replace(
        **dict(zip(("x", "x_dot", "theta", "theta_dot"), observation, strict=True))
    )
    found, expected = ours.step(KEY, state, 1), theirs.step(KEY, other, 1, params)
    for place in (0, 2, 3, 4):
        np.testing.assert_allclose(found[place], expected[place], atol=1e-6)


@pytest.mark.usefixtures("either_mode")
def test_gymnaxs_functional_wrappers_take_our_games(gymnax):
    wrappers, game = gymnax.wrappers, CartPole(max_steps=4)
    env = wrappers.StickyActionWrapper(GymnaxEnvironment(game), 0.25)
    env = wrappers.LogWrapper(wrappers.FlattenObservationWrapper(env))
    legacy = wrappers.LegacyStepAPIWrapper(env)

    def step(state, key):
        _, state, _, done, info = legacy.step(key, state, env.action_space(game).sample(key), game)
        return state, (done, info["returned_episode_returns"])

    done, returns = jax.lax.scan(step, legacy.reset(KEY, game)[1], keys(8))[1]
    assert returns[done].tolist() == [4, 4]

    dm_env = wrappers.GymnaxToDmEnvWrapper(GymnaxEnvironment(CartPole(max_steps=1)))
    assert dm_env.step(KEY, dm_env.reset(KEY), 0).discount == 1


@pytest.mark.usefixtures("either_mode")
@pytest.mark.parametrize("game", [CartPole(max_steps=3), ShortWalk()], ids=["discrete", "box"])
def test_gymnaxs_wrappers_for_gymnasium_take_our_games(gymnax, game):
    alone = gymnax.wrappers.GymnaxToGymWrapper(GymnaxEnvironment(game))
    together = gymnax.wrappers.GymnaxToVectorGymWrapper(GymnaxEnvironment(game), num_envs=2)
    for env in (alone, together):
        env.reset(seed=0)
        env.action_space.seed(0)
        for step in (1, 2, 3):
            observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
            assert np.asarray(observation) in env.observation_space
            assert (terminated.any(), truncated.all()) == (False, step == 3)


@pytest.mark.usefixtures("either_mode")
@pytest.mark.parametrize("game", [Snake(), Jumpers(), ShortWalk()], ids=["snake", "jumpers", "own"])
def test_gymnasiums_own_checker_passes_our_games(gymnasium, game):
    from gymnasium.utils.env_checker import check_env

    spec = gymnasium.envs.registration.EnvSpec("Game-v0", lambda: gymnasium_environment(game))
    env = gymnasium.make(spec)
    check_env(env.unwrapped)
    env.reset(seed=0)
    env.action_space.seed(0)
    first, rewards, is_over = env.unwrapped.state.score.item(), 0, False
    while not is_over:
        _, reward, terminated, truncated, info = env.step(env.action_space.sample())
        rewards, is_over = rewards + reward, terminated or truncated
    sign = -1 if isinstance(game, Jumpers) else 1
    assert rewards == pytest.approx(sign * (info["score"] - first), abs=1e-4)
    assert truncated == isinstance(game, ShortWalk)
    assert ("won" in info) == (not isinstance(game, ShortWalk))


def test_gymnasiums_usual_wrappers_take_our_games(gymnasium):
    wrappers = gymnasium.wrappers

    def wrapped():
        env = wrappers.RescaleAction(gymnasium_environment(ShortWalk()), 0.0, 1.0)
        env = wrappers.FrameStackObservation(wrappers.NormalizeObservation(env), 2)
        return wrappers.RecordEpisodeStatistics(wrappers.TimeLimit(env, 10))

    envs = gymnasium.vector.SyncVectorEnv([wrapped] * 2)
    envs.reset(seed=0)
    for _ in range(3):
        observations, _, terminated, truncated, info = envs.step(np.ones((2, 1), np.float32))
    assert (observations.shape, terminated.any(), truncated.all()) == ((2, 2, 1), False, True)
    np.testing.assert_allclose(info["episode"]["r"], 3, rtol=1e-6)


@pytest.mark.usefixtures("gymnasium")
@pytest.mark.parametrize("copied", COPIERS.values(), ids=COPIERS)
def test_a_gymnasium_environment_can_be_copied_in_mid_episode(copied):
    env = copied(gymnasium_environment(Snake()))
    env.reset(seed=1)
    env.step(1)
    twin = copied(env)
    np.testing.assert_equal(twin.step(0), env.step(0))
    np.testing.assert_equal(twin.reset(), env.reset())


def test_gymnasium_says_what_is_wrong_with_a_step(gymnasium):
    env = gymnasium_environment(CartPole(max_steps=1))
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    env.reset(seed=0)
    for action in (2, -1, 0.5):
        with pytest.raises(ValueError, match="cartpole takes an integer from 0 to 1"):
            env.step(action)
    assert env.step(0)[1:4] == (1, False, True)
    with pytest.warns(UserWarning, match="Call reset"):
        assert env.step(0)[1:4] == (0, False, True)


class OnlyOnes(Countdown):
    def legal_action_mask(self, state):
        return jax.numpy.array([False, True])


def test_an_illegal_action_is_replaced_by_a_legal_one():
    env = GymnaxEnvironment(OnlyOnes())
    assert env.step(KEY, env.reset(KEY)[1], 0)[2] == 1


def test_gymnasium_is_told_the_legal_actions(gymnasium):
    env = gymnasium_environment(OnlyOnes())
    masks = env.reset(seed=0)[1]["action_mask"], env.step(0)[-1]["action_mask"]
    assert [env.action_space.sample(mask) for mask in masks] == [1, 1]


@pytest.mark.parametrize("adapter", [GymnaxEnvironment, gymnasium_environment])
@pytest.mark.parametrize(
    ("game", "fault"), [(Nim(), "a game for two"), (Snake, "an instance"), ("snake", "an instance")]
)
def test_only_a_game_for_one_is_an_environment(adapter, game, fault):
    with pytest.raises(JaxevoError, match=fault):
        adapter(game)
