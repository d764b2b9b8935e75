from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo import MLP, JaxevoError
from jaxevo.trainers.q_network import Feedback, QWeights, action_values, q_lambda_returns
from tests.support import assert_same_run

SMALL = {"algorithm.name": "q_learning", "population": 64, "validation.episodes": 10}


def train(preset, out, generations, **changes):
    overrides = SMALL | changes
    return jaxevo.train(
        preset, out=out, generations=generations, overrides=overrides, progress=False
    )


def returns(trace_decay, **changes):
    no = [False] * 3
    moves = Feedback([10, 20, 30], [True] * 3, [1, 2, 4], no, [0.0] * 3)._replace(**changes)
    return q_lambda_returns(Feedback(*map(np.array, moves)), 40.0, 0.5, trace_decay).tolist()


def test_returns_match_their_closed_forms():
    assert returns(0) == [1 + 20 / 2, 2 + 30 / 2, 4 + 40 / 2]
    assert returns(1)[0] == 1 + 2 / 2 + 4 / 4 + 40 / 8
    assert returns(0.5)[1] == (2 + 30 / 2) / 2 + (2 + 4 / 2 + 40 / 4) / 2
    assert returns(1, is_greedy=[True, True, False])[0] == 1 + 2 / 2 + 30 / 4
    assert returns(1, done=[False, True, False]) == [1 + 2 / 2, 2, 24]
    assert returns(1, done=[False, True, False], final_value=[0, 20.0, 0])[1] == 2 + 20 / 2


@pytest.mark.parametrize("sizes", [(3, 4), (3, 8, 1), (3, 8, 8, 2)])
def test_the_champion_takes_the_action_of_highest_value(sizes):
    network = MLP(*sizes, start="normal")
    genome = np.random.default_rng(1).normal(size=network.genes).astype("f")
    weights = QWeights.of(network, genome)
    weights = weights._replace(value=jax.tree.map(lambda leaf: leaf + 1, weights.value))
    seen = np.random.default_rng(0).normal(scale=3, size=(100, 3)).astype("f")
    actions = jax.jit(jax.vmap(lambda one: network.act(network.decode(genome), (), one)[0]))(seen)
    assert len(set(actions.tolist())) > 1
    np.testing.assert_array_equal(
        jax.jit(action_values)(network, weights, seen.T).argmax(axis=0), actions
    )


@pytest.mark.parametrize(
    ("preset", "changes", "score"), [("cartpole", {}, 400), ("snake", {"game.size": 6}, 5)]
)
def test_it_learns_other_games_untuned(preset, changes, score, tmp_path):
    run = train(preset, tmp_path, 300, **changes)
    assert run.champion.evaluate(100).score_mean > score
    metrics = run.metrics()
    assert metrics["steps"].tolist() == [64 * 64 * n for n in range(1, 301)]
    assert metrics["mean_fitness"][-1] > 3 * metrics["mean_fitness"][0]


class Corridor(NamedTuple):
    place: jax.Array
    score: jax.Array
    done: jax.Array


@jaxevo.component
class WalkOut:
    """Each move earns `wage`, and the episode ends at the door, with no notion of a win."""

    wage: float = -1.0
    observation_size, action_count = 1, 2

    def reset(self, key):
        return Corridor(jnp.float32(0), jnp.float32(0), jnp.bool(False))

    def observe(self, state):
        return state.place[None] / 4

    def step(self, state, action):
        place = jnp.maximum(state.place + 2 * action - 1, 0)
        return Corridor(place, state.score + self.wage, place >= 4)

    def fitness_of(self, state):
        return state.score


@pytest.mark.parametrize(("wage", "best"), [(-1.0, -4), (1.0, 30)])
def test_the_rewards_tell_a_goal_from_a_death(wage, best):
    config = jaxevo.Config(
        WalkOut(wage), algorithm=jaxevo.QLearning(), population=16, max_episode_steps=30
    )
    assert jaxevo.train(config, generations=60, progress=False).champion.validation_score == best


def test_a_resumed_run_is_the_same_on_any_devices(tmp_path):
    whole = train("snake", tmp_path / "whole", 12, devices=1, **{"game.size": 6})
    train("snake", tmp_path / "parts", 5, devices=3, **{"game.size": 6})
    parts = jaxevo.resume(tmp_path / "parts", generations=12, progress=False)
    assert_same_run(whole.folder, parts.folder)
    np.testing.assert_array_equal(whole.last_generation().genomes, parts.last_generation().genomes)


def test_a_run_too_large_for_memory_is_refused(tmp_path):
    with pytest.raises(JaxevoError, match=r"Lower population or algorithm\.horizon"):
        train("cartpole", tmp_path, 1, population=2**30)
