"""`evolve` with kinds of gene, constraints, a budget, and the algorithm that it picks."""

import itertools
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from experiments.examples import problems
from jaxevo import Bits, Choice, Integer, JaxevoError, Permutation, Real
from jaxevo.cli import main
from jaxevo.config.files import config_from, resolved_config
from jaxevo.genomes.feasibility import infeasible_fitness
from jaxevo.operators import RouletteSelection, ScaledRouletteSelection
from tests.support import assert_same_run

pytestmark = [
    pytest.mark.usefixtures("in_a_folder_of_its_own"),
    pytest.mark.filterwarnings("ignore:.*cannot trace"),
]
BOX = Real(-5, 5, shape=4)


def evolved(*arguments, **options):
    return jaxevo.evolve(*arguments, **options, progress=False)


def rastrigin(x):
    return float((x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum())


def test_it_finds_the_best_tour():
    problem = problems.circle_tour(40, seed=0)
    best = evolved(**problem, evaluations=50_000).best
    assert problem["fitness"](best) == pytest.approx(80 * np.sin(np.pi / 40))


def test_it_packs_a_knapsack():
    problem, most = problems.knapsack(60, seed=0)
    best = evolved(**problem, evaluations=50_000).best
    assert problem["constraints"](best) <= 0
    assert problem["fitness"](best) >= 0.995 * most


def test_it_designs_the_pressure_vessel_and_its_champion_opens_in_that_form():
    problem = problems.vessel()
    run = evolved(**problem, evaluations=50_000)
    assert max(problem["constraints"](run.best)) <= 0
    assert (
        problem["fitness"](run.best) == run.champion.validation_score < 1.01 * problems.BEST_VESSEL
    )
    assert jaxevo.load(run.folder).solution == run.best
    assert type(run.best["shell"]) is int


def test_the_default_solves_many_local_optima_to_the_last_digits_within_its_cap():
    calls = []

    def cost(x):
        calls.append(x)
        return rastrigin(x - 1)

    run = evolved(cost, BOX, minimise=True, evaluations=20_000)
    assert rastrigin(run.best - 1) < 1e-10
    assert 19_000 < len(calls) == run.steps <= 20_000


def test_the_default_averages_over_noise():
    def cost(key, x):
        return jnp.sum((x - 1) ** 2 * jnp.array([1, 3, 10, 30])) + jax.random.normal(key)

    alone = {"shared_episodes": False}
    best = evolved(cost, BOX, minimise=True, evaluations=60_000, overrides=alone).best
    assert abs(best - 1).max() < 0.4


def test_only_the_first_champion_is_scored_again_and_a_run_in_parts_makes_the_same_calls():
    calls = []

    def cost(x):
        calls.append(x.tobytes())
        return rastrigin(x)

    options = {"algorithm": "ga", "population": 12, "minimise": True}
    options |= {"overrides": {"problem.traced": False, "algorithm.mutation.rate": 1}}
    whole = evolved(cost, 3, generations=20, out="whole", **options)
    assert len(set(calls)) == 12 + 19 * 8
    assert len(calls) == whole.steps == len(set(calls)) + 1
    evolved(cost, 3, generations=7, out="parts", **options)
    assert_same_run(
        whole.folder, evolved(cost, 3, generations=20, out="parts", resume=True, **options).folder
    )


@pytest.mark.parametrize("is_hidden", [False, True])
def test_noise_in_a_function_with_no_key_is_noticed(is_hidden):
    draws, seeds = np.random.default_rng(0), itertools.count()

    def hidden(x):
        return np.random.default_rng(next(seeds)).normal() + 0 * float(x[0])

    fitness = hidden if is_hidden else lambda x: draws.normal() + 0 * float(x[0])
    options = {"algorithm": "ga", "population": 12, "out": "run"}
    run = evolved(fitness, 3, generations=40, **options)
    assert run.champion.validation_score < 1.5  # the luckiest single call is near 3
    assert evolved(fitness, 3, generations=42, resume=True, **options).generations == 42


def test_plain_python_gets_its_own_whole_numbers_and_options():
    assert evolved(lambda n: n * n * n, Integer(1, 1500), generations=30).best == 1500
    run = evolved(lambda x: x["on"] + x["on"], {"on": Choice([True, False])}, generations=3)
    assert run.champion.validation_score == 2


def test_a_named_algorithm_gets_a_population_that_suits_the_budget():
    run = evolved(rastrigin, BOX, algorithm="cma_es", minimise=True, evaluations=800)
    assert run.config.population == 20


def test_kinds_do_not_resume_as_a_plain_vector():
    evolved(rastrigin, BOX, generations=1, population=8, out="run")
    with pytest.raises(JaxevoError, match="evolves kinds of gene"):
        evolved(rastrigin, 4, generations=2, out="run", resume=True)


def test_a_tiny_space_ends_although_all_is_soon_remembered():
    run = evolved(lambda bits: int(bits.sum()), Bits(2), evaluations=200)
    assert (run.best.tolist(), run.generations <= 200) == ([True, True], True)


def test_a_run_with_nothing_feasible_says_so():
    with pytest.raises(JaxevoError, match="nothing that it tried was feasible"):
        evolved(rastrigin, BOX, constraints=lambda x: 6 - x[0], evaluations=20_000)


@pytest.mark.parametrize("algorithm", ["nsga2", "cma_mae"])
def test_an_archive_holds_only_what_is_feasible(algorithm):
    settings = {
        "nsga2": {"objectives": ["-a", "-b"]},
        "cma_mae": {"descriptors": ["a", "b"], "ranges": [[0, 1]] * 2, "cells": 5, "emitters": 2},
    }
    archive = evolved(
        lambda x: (jnp.sum(x), {"a": x[0], "b": x[1]}),
        Real(0, 1, shape=2),
        constraints=lambda x: 0.81 - jnp.sum(x**2),
        algorithm=algorithm,
        population=24,
        generations=150,
        overrides={"algorithm": settings[algorithm]},
    ).archive()
    radii = np.linalg.norm(archive.solutions, axis=1)
    assert len(radii) >= 9
    assert radii.min() >= 0.9 - 1e-6
    assert algorithm == "cma_mae" or np.median(radii) < 0.92


def test_a_batched_function_gives_the_same_run():
    genome = {"x": Real(-2, 2, shape=2), "n": Integer(1, 9)}

    def cost(design):
        return np.square(design["x"]).sum(axis=-1) + abs(design["n"] - 4)

    def limit(design):
        return 1 - design["x"][..., 0]

    options = {"constraints": limit, "minimise": True, "evaluations": 1500}
    options |= {"overrides": {"problem.traced": False}}
    one_by_one, batched = (evolved(cost, genome, batched=flag, **options) for flag in (False, True))
    assert one_by_one.best["n"] == 4
    np.testing.assert_array_equal(
        one_by_one.metrics()["best_score"], batched.metrics()["best_score"]
    )


def test_a_config_with_kinds_sweeps_and_resumes_exactly(capsys):
    Path("gear.py").write_text(
        "def cost(x):\n    return abs(x['teeth'] * x['width'] - 50) + (x['metal'] != 'brass')\n"
        "def limit(x):\n    return x['teeth'] - 20\n"
    )
    Path("gear.toml").write_text(
        """
        algorithm.name = "auto"
        stop.evaluations = 1000
        [problem]
        function = "gear.py:cost"
        constraints = "gear.py:limit"
        minimise = true
        [problem.genome]
        teeth = { kind = "integer", low = 12, high = 60 }
        width = { kind = "real", low = 0.1, high = 5 }
        metal = { kind = "choice", options = ["tin", "brass"] }
        """
    )
    whole = jaxevo.train("gear.toml", out="whole", overrides={"log_tries": True}, progress=False)
    assert (whole.best["metal"], whole.best["teeth"] <= 20) == ("brass", True)
    assert ",brass," in Path("whole/tries.csv").read_text()
    jaxevo.train("gear.toml", out="parts", overrides={"stop.generations": 5}, progress=False)
    parts = jaxevo.resume("parts", generations=whole.generations, progress=False)
    swept = jaxevo.sweep(
        {"config": "gear.toml", "seeds": 2}, out="sweep", plot=False, progress=False
    )
    assert whole.best == parts.best == swept.run(0).best
    assert_same_run(whole.folder, swept.run(0).folder)
    assert main(["resume", "whole"]) == 0
    assert "metal brass" in capsys.readouterr().out

    grid = {"problem.genome.teeth.high": [13, 14]}
    swept = jaxevo.sweep({"config": "gear.toml", "grid": grid}, out="b", plot=False, progress=False)
    for trial, most in enumerate([13, 14]):
        teeth, *others = swept.run(trial).config.problem.genome
        assert (teeth.high, tuple(others)) == (most, whole.config.problem.genome[1:])


@pytest.mark.parametrize(
    ("problem", "stop", "chosen"),
    [
        ({"genes": 10}, {"evaluations": 100_000}, ("bipop", 320)),
        ({"genes": 10}, {"evaluations": 300}, ("bipop", 10)),
        ({"genes": 10}, {"generations": 50}, ("cma_es", 400)),
        ({"genes": 5000}, {"seconds": 5}, ("sep_cma_es", 60)),
        ({"genome": {"kind": "permutation", "size": 9}}, {"evaluations": 800}, ("ga", 20)),
        ({"inputs": 2, "outputs": 1}, {"generations": 50}, ("ga", 400)),
    ],
)
def test_auto_goes_by_the_genome_and_the_budget(problem, stop, chosen):
    table = {"problem": problem | {"function": "f.py:f"}, "stop": stop, "algorithm.name": "auto"}
    config = config_from({}, table)
    assert (config.algorithm.name, config.population) == chosen


@pytest.mark.parametrize(
    ("genome", "options", "words"),
    [
        (Permutation(5), {"algorithm": "cma_es"}, "cannot search permutation genes: use ga, "),
        (Choice([1, 2]), {"algorithm": "open_es"}, "cannot search discrete genes"),
        (BOX, {"overrides": {"algorithm.mutation.name": "swap"}}, "is one Permutation"),
        ([BOX], {}, "in a dict"),
        (BOX, {"bounds": (0, 1)}, "each kind of gene has its own"),
        (BOX, {"evaluations": 5}, "Raise it, or lower the population"),
        (BOX, {"constraints": lambda x: x[0] > 1}, "at most 0 where they are met"),
        (BOX, {"constraints": [len]}, "give one function"),
        (BOX, {"batched": True, "evaluations": 20_000}, "a number for each of its"),
    ],
)
def test_a_slip_is_explained(genome, options, words):
    with pytest.raises(JaxevoError, match=words):
        evolved(rastrigin, genome, **options)


@pytest.mark.parametrize("noise", [0, 1])
def test_a_small_budget_is_kept(noise):
    calls, draws = [], np.random.default_rng(0)

    def cost(x):
        calls.append(x)
        return rastrigin(x) + (draws.normal() if noise else 0)

    assert 15 < evolved(cost, BOX, minimise=True, evaluations=30).steps == len(calls) <= 30


def test_a_plain_function_or_constraint_stays_exact_beside_one_that_uses_jax():
    limited = {"constraints": lambda n: jnp.asarray(n - 50_000), "evaluations": 600}
    run = evolved(lambda n: n**3, Integer(1, 100_000), **limited)
    assert run.champion.validation_score == run.best**3 > 2**31
    limited = {"constraints": lambda x: 0.7 - x, "evaluations": 600}
    run = evolved(lambda x: jnp.square(x), Real(0, 1), minimise=True, **limited)
    assert 0.7 <= run.best < 0.71


def test_a_real_in_32_bits_stays_within_its_exact_ends():
    low, high = Real(0.7, 1.1).values(np.float32([-1, 1])).tolist()
    assert 0.7 <= low < high <= 1.1
    assert (low, high) == pytest.approx((0.7, 1.1))


def test_an_operator_that_is_named_is_used_or_refused():
    table = {"problem": {"function": "f.py:f", "genome": {"kind": "bits", "size": 9}}}
    config = config_from({}, table | {"algorithm.crossover.name": "uniform"})
    assert config.algorithm.crossover.name == "uniform"
    with pytest.raises(JaxevoError, match="gaussian gives way to by_kind"):
        config_from({}, table | {"algorithm.mutation.name": "gaussian"})


def test_auto_in_a_file_goes_by_the_budget_that_the_command_gives():
    Path("a.toml").write_text(
        'algorithm.name = "auto"\nproblem = {function = "f.py:f", genes = 10}'
    )
    assert resolved_config("a.toml", None, None, None).algorithm.name == "cma_es"
    assert resolved_config("a.toml", None, 5, None).algorithm.name == "bipop"
    assert resolved_config("a.toml", None, None, {"stop.evaluations": 300}).population == 10


def test_a_sweep_halves_a_budget_of_calls_and_draws_whole_ends():
    Path("f.py").write_text("def f(x):\n    return x['n']")
    Path("a.toml").write_text(
        """
        population = 8
        stop.evaluations = 200
        problem.function = "f.py:f"
        problem.genome.n = { kind = "integer", low = 1, high = 9 }
        """
    )
    spec = {"config": "a.toml", "samples": 2, "halving": {"rungs": 2}}
    spec["random"] = {"problem.genome.n.high": {"uniform": [20, 60]}}
    swept = jaxevo.sweep(spec, out="sweep", plot=False, progress=False)
    fewer, more = sorted(swept.run(trial).steps for trial in range(2))
    assert fewer <= 100 < more <= 200


def test_genes_and_traits_do_not_pass_for_built_in_figures():
    genome = {"generation": Integer(90, 99), "score": Choice(["=1+1", "b"])}
    run = evolved(lambda x: 0, genome, generations=1, overrides={"log_tries": True})
    tries = (run.folder / "tries.csv").read_text()
    assert tries.startswith("generation,gene_generation,gene_score,score,fitness\n1,9")
    assert ",'=1+1'," in tries
    settings = {"algorithm": {"name": "nsga2", "objectives": ["score", "b"]}}
    with pytest.raises(JaxevoError, match="the trait 'score' is built in"):
        evolved(lambda x: (float(x[0]), {"score": x[1], "b": x[2]}), BOX, overrides=settings)


def test_a_generations_picture_leaves_out_the_infeasible():
    options = {"constraints": lambda x: x.sum(), "algorithm": "ga", "generations": 1}
    generation = evolved(lambda x: x.sum(), BOX, population=20, **options).last_generation()
    (line,) = generation.plot().axes[0].lines
    assert 0 < len(line.get_ydata()) == (generation.fitness >= -20).sum() < 20


@pytest.mark.parametrize("selection", [RouletteSelection(), ScaledRouletteSelection()])
def test_a_wheel_tells_the_feasible_apart_beside_the_infeasible(selection):
    fitness = np.float32([99, 1, *infeasible_fitness(np.float32([1, 2]), np.dtype("f"))])
    drawn = np.bincount(selection(jax.random.key(0), fitness, 10_000), minlength=4)
    assert drawn.tolist() == [pytest.approx(9900, abs=50), pytest.approx(100, abs=50), 0, 0]
    assert np.mean(selection(jax.random.key(0), fitness[2:], 1000) == 0) > 0.9
