import jax
import numpy as np

from games_jax import Flappy
from games_jax.random import without_keys
from jaxevo import MLP
from jaxevo.evaluation import Replay, evaluate, record_episode
from tests.support import Countdown, keys

LINEAR, PILOT = MLP(2, 1), np.float32([0, 4, -30])


def test_any_step_in_any_order_is_the_recorded_one_and_memory_is_bounded():
    game, key = Flappy(gap=300, max_score=7000, observation="original"), jax.random.key(0)
    states, actions = record_episode(game, LINEAR, PILOT, key)
    replay = Replay(game, LINEAR, PILOT, key)
    steps = np.random.default_rng(0).integers(0, len(actions), 40).tolist()
    for step in [3, 2048, 2047, 0, *steps, len(actions) + 9, 1]:
        expected = jax.tree.map(lambda column, step=step: column[min(step, len(actions))], states)
        assert jax.device_get(without_keys(replay.at(step).state)) == expected
    assert (replay.length, replay.is_complete) == (len(actions), True)
    assert len(replay._bookmarks) <= 128 < len(actions) / 2048


def test_a_group_ends_as_the_evaluator_says_and_the_finished_stay_still():
    game, policy = Countdown(longest=5000), MLP(1, 2, start="normal")
    genomes = jax.vmap(policy.init)(keys(50))
    expected = evaluate(game, policy, genomes, keys(50)[:, None])
    replay = Replay(game, policy, genomes, keys(50))
    np.testing.assert_array_equal(replay.at(10**6).state.score, expected.score[:, 0])
    np.testing.assert_array_equal(replay.at(2500).steps, np.minimum(expected.steps[:, 0], 2500))
