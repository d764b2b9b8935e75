"""NEAT as a run, together with what other runs have."""

import numpy as np
import pytest

import jaxevo
from experiments.examples import xor
from games_jax import CartPole
from jaxevo import JaxevoError
from jaxevo.policies import GraphSettings, MLPSettings
from jaxevo.training.warm_start import starting_champion
from tests.support import EXAMPLES, assert_same_run, run_python

pytestmark = pytest.mark.usefixtures("in_a_folder_of_its_own")
SMALL = {
    "algorithm.name": "neat",
    "policy.recurrent": True,
    "population": 25,
    "restart_after": 3,
    "game.max_steps": 30,
    "validation.episodes": 6,
}


def trained(out, generations, **more):
    options = {"generations": generations, "progress": False}
    return jaxevo.train("cartpole", out=out, overrides=SMALL | more, **options)


def test_xor_is_solved_on_every_seed_in_fewer_evaluations_than_the_papers():
    generations = []
    for seed in range(20):
        run = jaxevo.evolve(
            xor.fitness,
            xor.NETWORK,
            algorithm="neat",
            population=150,
            seed=seed,
            overrides={"stop.best_score": xor.SOLVED},
            progress=False,
        )
        assert xor.errors_of(run.best).max() < 0.5
        generations.append(run.generations)
    assert 150 * np.mean(generations) <= 4755


def test_a_run_resumes_exactly_on_any_devices_and_can_be_started_from():
    whole = trained("whole", 24, devices=1)
    trained("parts", 7, devices=1)
    parts = jaxevo.resume("parts", generations=24, overrides={"devices": 3}, progress=False)
    assert_same_run(whole.folder, parts.folder)
    metrics = whole.metrics()
    assert metrics["restarts"][-1] > 0 < metrics["nodes"].max()
    assert (sum(metrics[f"species_{place}"] for place in range(1, 21)) == 25).all()
    again = trained("again", 1, devices=1, start_from="whole", seed=0)
    assert again.champion.validation_score >= whole.champion.validation_score
    np.testing.assert_array_equal(again.last_generation().genomes[0], whole.champion.genome)


def test_a_sweeps_trials_are_the_runs_that_they_would_be_alone():
    sweep = {"preset": "cartpole", "generations": 24, "seeds": 2, "set": SMALL, "test_episodes": 0}
    result = jaxevo.sweep(
        sweep | {"grid": {"algorithm.add_node": [0.15, 0.5]}}, out="sweep", plot=False
    )
    assert_same_run(result.run(0).folder, trained("alone", 24, devices=1).folder)


def test_a_run_that_fills_its_networks_says_so_once():
    with pytest.warns(UserWarning, match="raise policy.max_hidden") as warned:
        run = trained("full", 30, **{"policy.max_hidden": 1, "algorithm.add_node": 1, "devices": 1})
    assert len(warned) == 1
    assert run.metrics()["nodes"].max() <= 1
    roomier = jaxevo.load_config("cartpole", SMALL | {"start_from": "full", "policy.max_hidden": 9})
    start, rows = starting_champion(roomier), np.eye(4)
    assert start.genome.size > run.best.size
    np.testing.assert_array_equal(
        start.policy(start.genome, rows), run.champion.policy(run.best, rows)
    )
    with pytest.raises(JaxevoError, match="max_hidden of at least 1"):
        starting_champion(
            jaxevo.load_config(roomier, {"policy.max_hidden": 0, "algorithm.add_node": 0.15})
        )


def test_it_brings_its_own_policy_which_gives_way_to_another_algorithms():
    assert jaxevo.Config(CartPole(), algorithm=jaxevo.NEAT()).policy == GraphSettings()
    assert jaxevo.load_config("snake", {"algorithm.name": "neat"}).policy == GraphSettings()
    assert jaxevo.load_config("cartpole", SMALL).policy == GraphSettings(recurrent=True)
    warm = jaxevo.load_config("snake-neat", {"policy.temperature": 2})
    back = jaxevo.load_config(warm, {"algorithm.name": "ga", "policy.hidden": [3]})
    assert back.policy == MLPSettings(hidden=(3,), temperature=2)
    assert jaxevo.load_config(EXAMPLES / "xor.toml").space == xor.NETWORK


@pytest.mark.parametrize(
    ("settings", "cure"),
    [
        ({"policy.name": "graph"}, "ga cannot search graph genes: use neat"),
        ({"algorithm.name": "neat", "policy.name": "gru"}, "Set policy.name to graph"),
        ({"algorithm.name": "neat", "policy.hidden": [3]}, "unknown key policy.hidden"),
        ({"algorithm.name": "neat", "algorithm.change_activation": 1}, "has no choice"),
    ],
)
def test_what_cannot_work_together_is_refused(settings, cure):
    with pytest.raises(JaxevoError, match=cure):
        jaxevo.load_config("cartpole", settings)


def test_python_can_call_the_network_while_xlas_only_thread_waits():
    code = """
        import jaxevo, numpy
        network = jaxevo.NEATNetwork(2, 1)
        fitness = lambda key, genome: float(network(genome, numpy.eye(2)).sum())
        plainly = {"problem.traced": False, "stop.generations": 3}
        print(jaxevo.evolve(fitness, network, algorithm="neat", overrides=plainly).generations)
    """
    one_thread = {"NPROC": "1", "PJRT_NPROC": "1", "JAX_NUM_CPU_DEVICES": "1"}
    assert run_python(code, env=one_thread, timeout=120).strip() == "3"
