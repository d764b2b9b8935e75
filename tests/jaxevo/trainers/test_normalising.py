"""Observations' statistics that follow a run."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from games_jax import CartPole, component
from jaxevo import JaxevoError, MLPSettings
from jaxevo.algorithms import ARS
from jaxevo.evaluation import GameProblem, Layout
from jaxevo.policies import GRUSettings
from jaxevo.trainers.low_rank_es import LowRankES
from jaxevo.trainers.normalising import Moments, NormalisedProblem, NormalisingSettings
from tests.support import assert_same_run, keys

RUNNING = MLPSettings(hidden=(8,), normalise="running")


@component
class FarAndTiny(CartPole):
    """Its senses are on scales that no network could start from, and one never changes."""

    observation_size: ClassVar[int] = 5

    def observe(self, state):
        seen = super().observe(state) * np.float32([1000, 100, 0.001, 0.001]) + np.float32(
            [0, 900, 0, 0]
        )
        return jnp.append(seen, 500.0)


class Clock(NamedTuple):
    score: jax.Array
    done: jax.Array


@component
class Counting:
    """Shows 0 to 9 in turn, and a constant."""

    observation_size: ClassVar[int] = 2
    action_count: ClassVar[int] = 2

    def reset(self, key):
        return Clock(0.0, False)

    def observe(self, state):
        return jnp.stack([state.score, 7.0])

    def step(self, state, action):
        return Clock(state.score + 1, state.score == 9)

    def fitness_of(self, state):
        return state.score


@pytest.mark.parametrize("layout", [Layout(), Layout(lanes=16, burst=4)], ids=str)
def test_the_statistics_are_those_of_every_step_so_far(layout):
    config = jaxevo.Config(Counting(), RUNNING, population=5, episodes=2)

    def trainer(max_steps):
        problem = GameProblem(config.game, config.space, layout, 2, max_steps=max_steps)
        return config.trainer.build(config, problem, None)

    state = jax.jit(lambda trainer: trainer.init(keys()))(trainer(10))
    for max_steps in (10, 4):
        state, _ = jax.jit(lambda trainer, state: trainer.step(keys(), state))(
            trainer(max_steps), state
        )
    seen = np.array([*range(10), *range(4)])
    assert state.moments.seen == 5 * 14
    np.testing.assert_allclose(state.moments.centres, [seen.mean(), 7], rtol=1e-5)
    np.testing.assert_allclose(state.moments.scales, [seen.std(), 1], rtol=1e-5)


@pytest.mark.parametrize(
    ("policy", "algorithm"),
    [(RUNNING, ARS()), (RUNNING, LowRankES()), (GRUSettings(4, "running"), jaxevo.GA())],
    ids=["ars", "low_rank_es", "gru"],
)
def test_it_learns_what_raw_senses_hide_and_resumes_on_other_devices(tmp_path, policy, algorithm):
    config = jaxevo.Config(FarAndTiny(), policy, algorithm, population=64, episodes=2, devices=2)
    whole = jaxevo.train(config, out=tmp_path / "whole", generations=60, progress=False)
    assert jaxevo.load(whole.folder, game=FarAndTiny).evaluate(50).score_mean > 400
    jaxevo.train(config, out=tmp_path / "parts", generations=5, progress=False)
    jaxevo.resume(tmp_path / "parts", generations=60, overrides={"devices": 1}, progress=False)
    assert_same_run(tmp_path / "parts", whole.folder)


def test_a_run_that_starts_from_a_champion_plays_as_well_from_its_first_generations(tmp_path):
    config = jaxevo.Config(FarAndTiny(), RUNNING, ARS(), population=64, episodes=2, devices=1)
    first = jaxevo.train(config, out=tmp_path / "first", generations=60, progress=False)
    options = {"overrides": {"algorithm.sigma": 0.05, "algorithm.learning_rate": 0.01}}
    second = jaxevo.train(
        config,
        out=tmp_path / "second",
        generations=3,
        start_from=first.folder,
        progress=False,
        **options,
    )
    assert second.metrics()["mean_score"].min() > 0.8 * first.champion.validation_score > 300


@pytest.mark.parametrize(
    ("preset", "settings", "fault"),
    [
        ("cartpole", {"algorithm.name": "q_learning"}, "does not suit Q-learning"),
        ("cartpole", {"algorithm.name": "nsga2"}, "or an archive"),
        ("xpilot", {}, "a league"),
        ("cartpole", {"policy.centres": [0] * 4, "policy.scales": [1] * 4}, "normalise = true"),
        ("cartpole", {"policy.normalise": "walking"}, 'true, false and "running"'),
    ],
)
def test_where_it_cannot_work_it_is_refused(preset, settings, fault):
    with pytest.raises(JaxevoError, match=fault):
        jaxevo.load_config(preset, {"policy.normalise": "running"} | settings)


class Raw(CartPole):
    has_raw_observations = True


@pytest.mark.parametrize(
    ("game", "settings", "is_normalised"),
    [
        (Raw(), {"algorithm.name": "open_es"}, True),
        (Raw(), {"algorithm.name": "low_rank_es"}, True),
        (Raw(), {"algorithm.name": "ars", "policy.name": "gru"}, True),
        (Raw(), {"algorithm.name": "open_es", "policy.normalise": False}, False),
        (Raw(), {}, False),
        (CartPole(), {"algorithm.name": "open_es"}, False),
    ],
)
def test_raw_observations_are_normalised_for_a_gradient_by_default(game, settings, is_normalised):
    trainer = jaxevo.load_config(jaxevo.Config(game), settings).trainer
    assert isinstance(trainer, NormalisingSettings) == is_normalised


@component
class Flags(Counting):
    """Shows a rare flag, a steady one, a constant one, and a number with the first one's mean."""

    observation_size: ClassVar[int] = 4

    def observe(self, state):
        return jnp.stack([state.score == 3, state.score != 3, 1.0, state.score / 45])


def test_flags_are_neither_centred_nor_scaled_up_as_a_small_number_is():
    game = Flags()
    moments = Moments.none(4)
    policy = RUNNING.build(game)
    for key in keys(3):
        problem = NormalisedProblem(
            game, policy, Layout(), centres=moments.centres, scales=moments.scales
        )
        moments = moments.after(problem.score(key, jnp.zeros((4, policy.genes))))
    assert moments.centres.tolist() == pytest.approx([0, 0, 0, 0.1])
    assert moments.scales.tolist() == pytest.approx([0.5, 0.5, 1, np.std(np.arange(10) / 45)])
