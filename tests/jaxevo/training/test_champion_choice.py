"""The champion is the best that the run has found, by the measure that was asked for."""

import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors

import jaxevo
from jaxevo import JaxevoError
from jaxevo.cli import main
from tests.support import TINY_SNAKE, Endless, assert_same_run

pytestmark = pytest.mark.usefixtures("in_a_folder_of_its_own")
PRICES = np.random.default_rng(0).permutation(1000).astype(np.float32)
# With this seed, the candidate of generation 31 is better than the earlier ones.
RARELY = TINY_SNAKE | {"validation.every": 1000, "restart_after": 0, "seed": 3}


def evolve(function, genome, **options):
    return jaxevo.evolve(function, genome, progress=False, **options)


def train(out, generations, settings=RARELY, **options):
    return jaxevo.train(
        "snake", out=out, generations=generations, overrides=settings, progress=False, **options
    )


def test_the_last_candidate_is_validated_and_a_run_in_parts_still_equals_one_run():
    always = train("always", 31, RARELY | {"validation.every": 31})
    parts = train("parts", 31)
    assert parts.champion.generation == always.champion.generation == 31
    assert parts.metrics()["champion_score"][-1] == always.champion.validation_score
    assert parts.history()[-1].generation == 31
    jaxevo.resume("parts", generations=45, progress=False)
    assert_same_run(Path("parts"), train("whole", 45).folder)


def test_a_killed_run_that_is_told_to_stop_where_it_is_validates_its_last_candidate():
    def die(row):
        if row.generation == 31:
            raise KeyError

    with pytest.raises(KeyError):
        train("killed", 99, RARELY | {"log_tries": True}, callbacks=[die])
    assert jaxevo.load("killed").generation <= 16
    assert jaxevo.resume("killed", generations=31, progress=False).champion.generation == 31


def test_a_fitness_of_ones_own_chooses_the_champion_and_ranks_a_sweep():
    Path("mine.py").write_text("def fitness(state):\n    return -abs(state.score - 40)")
    settings = {"game.fitness": "mine.py:fitness", "population": 50, "validation.episodes": 20}
    grid = {"algorithm.mutation.scale": [0.1, 0.0]}
    sweep = {"preset": "cartpole", "generations": 40, "set": settings, "grid": grid}
    result = jaxevo.sweep(sweep, out="sweep", plot=False, progress=False)
    assert jaxevo.load("sweep").evaluate(100).score_mean == pytest.approx(40, abs=10)  # not 500
    assert [row["iqm"] for row in result.ranking] == sorted(
        (row["champion_fitness"] for row in result.trials), reverse=True
    )
    assert -12 < result.winner["test"]["champion"] <= 0


@pytest.mark.parametrize("algorithm", ["cma_es", "open_es"])
def test_with_no_chance_in_a_function_the_result_is_the_best_point_ever_tried(algorithm):
    def price(key, gene):
        return jnp.asarray(PRICES)[jnp.round(gene[0]).astype(int)]

    options = {"population": 10, "bounds": (0, 999), "overrides": {"validation.every": 7}}
    run = evolve(price, 1, algorithm=algorithm, generations=30, minimise=True, **options)
    assert (
        price(None, run.best) == run.champion.validation_score <= run.metrics()["best_score"].min()
    )


@pytest.mark.parametrize("bounds", [None, (-5, 5)])
def test_a_pytree_is_where_the_search_starts_and_is_a_candidate(bounds):
    start = {"w": np.full(30, 2.0, np.float32)}

    def loss(key, tree):
        return jnp.sum((tree["w"] - 2.001) ** 2)

    run = evolve(
        loss, start, algorithm="snes", population=8, generations=3, bounds=bounds, minimise=True
    )
    np.testing.assert_array_equal(run.best["w"], start["w"])
    assert abs(run.last_generation().genomes.mean() - 2) < 0.3


def test_a_start_outside_the_bounds_is_refused():
    with pytest.raises(JaxevoError, match="outside this run's bounds"):
        evolve(lambda key, tree: tree[0], [7.0], bounds=(0, 1))


@pytest.mark.parametrize("sign", [1, -1])
def test_infinity_in_the_wanted_direction_is_the_best_and_is_stored_as_json(sign):
    def value(key, x):
        return sign * jnp.select([x[0] > 2, x[0] < -1, x[0] < 0], [np.inf, -np.inf, np.nan], x[0])

    run = evolve(value, 1, population=20, generations=30, minimise=sign < 0, out="run")
    assert (run.best[0] > 2, jaxevo.load("run").validation_score) == (True, sign * np.inf)
    assert (run.generations, run.metrics()["non_finite"][0] > 0) == (30, True)
    for file in Path("run").glob("*.safetensors"):
        with safetensors.safe_open(file, "numpy") as opened:
            json.loads(opened.metadata()["jaxevo"], parse_constant=pytest.fail)
    assert evolve(value, 1, generations=31, resume=True, out="run").generations == 31


def test_the_champion_of_a_network_is_that_very_network():
    network = jaxevo.MLP(3, 4, 3, ranges=[(2, 3), (5, 9)], memory=1, normal_form=[(1, 2), (3, 4)])
    run = evolve(lambda key, x: network(x, jnp.ones(3)).sum(), network, population=8, generations=2)
    champion = jaxevo.load(run.folder)
    assert champion.policy == network
    expected, _ = network.act(network.decode(run.best), network.blank_memory(), jnp.ones(2))
    np.testing.assert_allclose(champion.agent().act([1, 1]), expected, rtol=1e-5)


def test_a_restart_does_not_go_back_to_the_start():
    options = {"algorithm": "cma_es", "population": 12, "bounds": (-5, 5), "minimise": True}

    def two_wells(key, x):
        return jnp.minimum(1 + 50 * jnp.sum((x - 4) ** 2), jnp.sum((x + 2) ** 2))

    evolve(lambda key, x: jnp.sum((x - 4) ** 2), 2, generations=40, out="near", **options)
    narrow = {"algorithm.sigma": 0.01}
    run = evolve(two_wells, 2, generations=400, start_from="near", overrides=narrow, **options)
    assert run.history()[0].validation_score == pytest.approx(1, abs=0.01)
    assert run.champion.validation_score < 1e-3


@pytest.mark.parametrize("algorithm", ["map_elites", "nsga2"])
def test_a_restart_keeps_an_archive(algorithm):
    def traits(key, x):
        return -jnp.sum(x**2), {"a": x[0], "b": x[1]}

    grid = {"descriptors": ["a", "b"], "ranges": [[-2, 2]] * 2, "cells": 6}
    front = {"objectives": ["fitness", "a"]}
    settings = {"algorithm": grid if algorithm == "map_elites" else front, "restart_after": 2}
    options = {"algorithm": algorithm, "population": 10, "overrides": settings, "out": "run"}
    archives = [evolve(traits, 3, generations=20, **options).archive()]
    for generations in range(21, 30):
        run = evolve(traits, 3, generations=generations, resume=True, **options)
        archives.append(run.archive())
    assert run.metrics()["restarts"][-1] > run.metrics()["restarts"][19]
    assert (np.diff([archive.fitness.max() for archive in archives]) >= 0).all()
    sizes = [len(archive.fitness) for archive in archives]
    assert sizes == sorted(sizes) if algorithm == "map_elites" else min(sizes) >= 8


def test_a_game_with_no_winning_claims_no_wins_and_is_cut_off(capsys):
    Path("endless.py").write_text("from tests.support import Endless")
    game = ["--set", "game.name=endless.py:Endless"]
    small = ["--set", "population=8", "--set", "validation.episodes=2", "--generations", "2"]
    assert main(["train", "cartpole", "--out", "run", *game, *small]) == 0
    assert main(["eval", "run", "--episodes", "3", *game]) == 0
    printed = capsys.readouterr().out
    assert "won" not in printed
    assert "score  mean 100000.00" in printed
    assert "3 games lasted until max_episode_steps" in printed


def test_the_step_cap_is_a_setting_that_the_champion_keeps():
    config = jaxevo.Config(Endless(), population=8, max_episode_steps=30, lanes=16)
    champion = jaxevo.train(config, generations=2, progress=False).champion
    result = champion.evaluate(2, record="games.json")
    assert (champion.validation_score, result.score_mean, result.cut_off) == (30, 30, 2)
    assert result == champion.evaluate(2)
    assert champion.replay().at(99).steps == 30
    assert champion.with_settings({"max_episode_steps": 50}).evaluate(2).score_mean == 50
    played = jaxevo.evaluate(
        Endless(), champion.policy, champion.genome[None], jax.random.key(0)[None]
    )
    assert played.steps.item() == 100_000
