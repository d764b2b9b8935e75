"""Low-rank noise, beside the same members written out in full."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from games_jax import CartPole
from games_jax.native import equations_of
from jaxevo import MLP, JaxevoError, evaluate
from jaxevo.algorithms import OpenES
from jaxevo.evaluation import GameProblem, Layout, gpu_layout
from jaxevo.policies.low_rank import LowRankPopulation
from jaxevo.trainers.low_rank_es import LowRankES
from tests.support import assert_same_run, keys

PLACES = np.arange(40, dtype="f")[:, None]


def population_of(network, rank=2):
    mean = network.init(keys())
    return mean, LowRankPopulation(
        network.split(mean), jnp.float32(0.3), keys(seed=1), network, rank
    )


@pytest.mark.parametrize("layout", [Layout(), Layout(lanes=16), gpu_layout(MLP(4, 2))], ids=str)
def test_members_play_as_their_dense_genomes_do(layout):
    network = MLP(5, 8, 6, 3, memory=1, normal_form=[(0.01, 0.5)] * 4)
    _, members = population_of(network)
    dense = jax.vmap(members.dense_genome)(PLACES)
    ours = evaluate(CartPole(max_steps=40), members, PLACES, keys(3), layout)
    theirs = evaluate(CartPole(max_steps=40), network, dense, keys(3))
    assert len(np.unique(theirs.steps)) > 10
    np.testing.assert_array_equal(ours.steps, theirs.steps)


@pytest.mark.parametrize("rank", [1, 3])
def test_noise_is_mirrored_of_its_rank_and_of_unit_variance(rank):
    network = MLP(30, 20, 10)
    mean, members = population_of(network, rank)
    noise = (jax.vmap(members.dense_genome)(np.arange(400.0)[:, None]) - mean[None]) / 0.3
    np.testing.assert_allclose(noise[::2], -noise[1::2], atol=1e-5)
    assert noise.var() == pytest.approx(1, abs=0.06)
    assert np.linalg.matrix_rank(network.split(noise[7])[0][0], tol=1e-3) == rank
    weights = jax.random.normal(keys(), (400,))
    np.testing.assert_allclose(members.weighted_noise(weights), weights @ noise, atol=2e-3)


def test_a_generation_is_that_of_open_es_on_the_same_members():
    settings = {"sigma": 0.3, "learning_rate": 0.1, "absolute": True, "optimiser": "sgd"}
    config = jaxevo.Config(CartPole(), algorithm=LowRankES(**settings), population=23)
    problem = GameProblem(config.game, config.space, Layout())
    trainer = config.trainer.build(config, problem, None)
    state = trainer.init(keys())
    after, report = jax.jit(trainer.step)(keys(), state)
    genomes = jnp.vstack([report.genomes, 2 * state.mean - report.genomes[-1]])
    dense = OpenES(**settings)
    told = dense.tell(
        dense.init(keys(), config.space, 24, state.mean), genomes, report.scores.fitness
    )
    assert abs(after.mean - state.mean).max() > 0.01
    np.testing.assert_allclose(after.mean, told.mean, atol=1e-5)


def test_no_array_is_as_large_as_a_few_genomes():
    policy = jaxevo.MLPSettings(hidden=(1000, 1000))
    config = jaxevo.Config(CartPole(), policy, LowRankES(), population=16_384)
    trainer = config.trainer.build(config, GameProblem(config.game, config.space, Layout()), None)
    traced = jax.make_jaxpr(trainer.step)(keys(), jax.eval_shape(trainer.init, keys()))
    arrays = [out.aval for equation in equations_of(traced.jaxpr) for out in equation.outvars]
    assert max(array.size for array in arrays) < 10 * config.space.genes


@pytest.mark.parametrize("hidden", [[16], [128, 128]])
def test_it_learns_and_resumes_on_other_devices(tmp_path, hidden):
    settings = {"algorithm.name": "low_rank_es", "population": 63, "policy.hidden": hidden}
    options = {"overrides": settings | {"devices": 2}, "progress": False}
    whole = jaxevo.train("cartpole", out=tmp_path / "whole", generations=40, **options)
    assert whole.champion.evaluate(50).score_mean > 400
    assert whole.last_generation().genomes.shape[1] == whole.champion.genome.size
    jaxevo.train("cartpole", out=tmp_path / "parts", generations=5, **options)
    jaxevo.resume(tmp_path / "parts", generations=40, overrides={"devices": 1}, progress=False)
    assert_same_run(tmp_path / "parts", whole.folder)


@pytest.mark.parametrize(
    ("settings", "fault"),
    [({"policy.name": "gru"}, "needs a game and an mlp"), ({"restart_after": 5}, "no use for it")],
)
def test_what_it_cannot_do_is_refused(settings, fault):
    with pytest.raises(JaxevoError, match=fault):
        jaxevo.load_config("cartpole", {"algorithm.name": "low_rank_es"} | settings)
