"""What runs is the function that was given, in its own precision, and every call is counted."""

import random
import sys
import threading
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo import JaxevoError
from tests.support import assert_same_run, run_python

pytestmark = [
    pytest.mark.usefixtures("in_a_folder_of_its_own"),
    pytest.mark.filterwarnings("ignore:.*cannot trace"),
]
DRAWS = np.random.default_rng(0)


def minimised(function, genome=1, **options):
    options = {"algorithm": "cma_es", "population": 12, "generations": 40} | options
    return jaxevo.evolve(function, genome, minimise=True, progress=False, **options)


def guarded(key, x):
    try:
        return float((x[0] - 3) ** 2)
    except Exception:
        return 1e9


def half_guarded(key, x):
    return 0 * x[0] + guarded(key, x)


def buffered(key, x):
    buffer = np.zeros(1)
    buffer[0] = x[0] - 3
    return (buffer**2).sum()


def picky(key, x):
    return (x[0] - (3 if isinstance(x, np.ndarray) else 0)) ** 2


def strict(key, x):
    assert type(x) is np.ndarray
    return (x[0] - 3) ** 2


@pytest.mark.parametrize("function", [guarded, half_guarded, buffered, picky, strict])
def test_a_function_that_a_trace_would_change_is_called_by_python(function):
    with pytest.warns(UserWarning, match="Python calls it"):
        assert minimised(function).best[0] == pytest.approx(3, abs=1e-3)


@pytest.mark.parametrize("draw", [lambda: DRAWS.random(), random.random, np.random.rand])
def test_a_rare_draw_of_a_functions_own_is_not_frozen(draw):
    calls = []

    def jolted(key, x):
        calls.append(draw() < 1e-9)
        return (x[0] - 3) ** 2 + calls[-1]

    minimised(jolted, generations=5)
    assert len(calls) > 60


@pytest.mark.parametrize(
    "function",
    [
        lambda key, x: 1e9 + np.sum((x - 3) ** 2),
        lambda key, x: 1e9 + float(np.sum((x - 3) ** 2)),
        lambda key, x: 1e-60 * ((x - 3) ** 2).sum(),
        lambda key, x: ((x - np.array([3.0])) ** 2).sum() + 1000,
    ],
)
def test_a_numpy_function_keeps_its_64_bits(function):
    run = minimised(function, out="run")
    assert (run.best.dtype, run.best[0]) == (np.float64, pytest.approx(3, abs=1e-3))
    assert jaxevo.load("run").validation_score == pytest.approx(function(None, run.best), rel=1e-14)


def test_a_jax_function_has_the_precision_that_the_program_has_set():
    def needle(key, x):
        return jnp.sum((x - 1 - 1e-10) ** 2)

    assert minimised(needle).best.dtype == np.float32
    with jax.enable_x64():
        whole = minimised(needle, generations=120, out="whole")
        minimised(needle, generations=50, out="parts")
    assert whole.best[0] - 1 == pytest.approx(1e-10, rel=1e-2)
    minimised(needle, generations=120, out="parts", resume=True)  # the run knows its precision
    assert_same_run(Path("parts"), whole.folder)


def test_a_function_is_used_with_the_data_that_it_has_now():
    for centre in (jnp.array([1.0]), jnp.array([2.0])):
        run = minimised(lambda key, x: jnp.sum((x - centre) ** 2))  # noqa: B023
        assert run.best == pytest.approx(centre.tolist(), abs=1e-3)


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("algorithm", ["cma_es", "hill_climbing"])
def test_every_call_counts_against_the_budget(algorithm, noise):
    calls = []

    def cost(key, x):
        value = float((x**2).sum()) + noise * np.random.default_rng(key).random()
        calls.append((value, threading.current_thread()))
        return value

    options = {"algorithm": algorithm, "population": 4 if algorithm == "cma_es" else None}
    run = minimised(cost, 2, generations=999, overrides={"stop.steps": 300}, out="whole", **options)
    assert 300 <= run.steps == len(calls) <= 300 + 4 + 2 * 8
    if not noise:
        assert run.champion.validation_score == min(value for value, _ in calls)
        assert run.steps < 7 * run.generations
    minimised(cost, 2, generations=7, out="parts", **options)
    minimised(cost, 2, generations=run.generations, out="parts", resume=True, **options)
    assert_same_run(Path("parts"), run.folder)


def test_chance_that_shows_late_is_still_averaged():
    def game(key, x):
        return -float(np.random.default_rng(key).exponential()) if x[0] > 4 else -float(x[0]) / 99

    run = minimised(game, algorithm="ga", generations=80, overrides={"shared_episodes": False})
    assert run.best[0] > 4
    assert run.champion.validation_score > -2.5 > run.metrics()["best_score"].min()


class Mine(Exception):
    pass


@pytest.mark.parametrize("calls_allowed", [0, 100])
def test_a_functions_own_exception_comes_through_and_loses_no_saved_work(calls_allowed):
    calls = iter(range(calls_allowed))

    def tiring(key, x):
        value = float(x[0])
        if next(calls, None) is None:
            raise Mine
        return value

    with pytest.raises(Mine):
        minimised(tiring, out="run")
    assert Path("run").exists() == bool(calls_allowed)
    if calls_allowed:
        assert jaxevo.load_run("run").generations >= 1


@pytest.mark.parametrize(
    ("genome", "options", "message"),
    [
        ({"w": np.ones(2), "layers": 3}, {}, r"\['layers'\]: only floats evolve"),
        ({"w": np.ones(2, int)}, {}, r"\['w'\]: only floats evolve"),
        ("three", {}, "genome: give a number of genes"),
        (2, {"bounds": {"x": (0, 1)}}, r"bounds: give one \(low, high\)"),
        (2, {"out": "."}, r"with `out`, or go on .* `jaxevo.resume\('.'\)`"),
    ],
)
def test_a_mistake_is_explained_in_pythons_terms(genome, options, message):
    Path("metrics.csv").touch()
    with pytest.raises(JaxevoError, match=message):
        minimised(lambda key, x: 0.0, genome, **options)


def test_many_calls_compile_once_and_keep_no_memory():
    code = """
    import jax, jax.numpy as jnp, psutil, jaxevo

    compiles, memory = [], []
    note = lambda event, *_, **__: compiles.append(event)
    jax.monitoring.register_event_duration_secs_listener(note)
    for seed in range(60):
        for function in (lambda key, x: -jnp.sum(x**2), lambda key, x: float(x[0])):
            jaxevo.evolve(function, 3, population=8, generations=2, seed=seed, progress=False)
        memory.append(psutil.Process().memory_info().rss)
        if seed == 0:
            compiles.clear()
    print(sum("backend_compile" in event for event in compiles), (memory[-1] - memory[9]) >> 20)
    """
    compiles, mebibytes = map(int, run_python(code).split())
    assert (compiles, mebibytes < 10) == (0, True)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads its peak memory from /proc")
def test_a_large_genome_costs_no_more_than_twice_its_estimate():
    code = """
    import re, unittest.mock, jaxevo

    options = dict(population=8, generations=5, progress=False, out="run")
    fitness = lambda key, x: -(x**2).sum()
    with unittest.mock.patch("jaxevo.training.memory.memory_of", side_effect=[1e12, 1]):
        try:
            jaxevo.evolve(fitness, 2_000_000, **options)
        except jaxevo.JaxevoError as error:
            print(re.search(r"needs at least (\\S+)", str(error))[1])
    jaxevo.evolve(fitness, 2_000_000, **options)
    print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 2**20)
    """
    estimate, used = map(float, run_python(code).split())
    assert estimate / 2 < used < 2 * estimate
    assert Path("run/checkpoint.safetensors").stat().st_size < 8 * 4 * 2_000_000
