"""What a trace, a cache or a checksum could hide of a user's code."""

import dataclasses
import math
import signal
import threading
import types
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo import Interrupted, JaxevoError

pytestmark = pytest.mark.usefixtures("in_a_folder_of_its_own")
called_by_python = pytest.mark.filterwarnings("ignore:.*JAX cannot trace")


def minimised(function, genome=2, generations=80, **options):
    settings = {"population": 16, "algorithm": "cma_es", "minimise": True, "progress": False}
    return jaxevo.evolve(function, genome, generations=generations, **settings | options)


def rated(fitness, generations=5):
    settings = {"game.fitness": fitness, "population": 16, "validation.episodes": 4}
    return jaxevo.train("cartpole", generations=generations, overrides=settings, progress=False)


def test_a_guarded_term_that_is_nought_near_the_start_still_counts():
    def cost(key, x):
        try:
            penalty = 100 * max(0.0, float(x[0]) - 3)
        except Exception:
            penalty = 0
        return ((x - 5) ** 2).sum() + penalty

    with pytest.warns(UserWarning, match="it catches the"):
        assert minimised(cost, generations=150).best == pytest.approx([3, 5], abs=0.01)


def test_a_generator_inside_an_object_is_not_frozen():
    class Simulator:
        def __init__(self):
            self.generator = np.random.default_rng(1)

        def cost(self, key, x):
            return ((x - 10 * (self.generator.random() < 0.1)) ** 2).sum()

    with pytest.warns(UserWarning, match="random numbers of its own"):
        minimised(Simulator().cost, generations=1)


def test_a_large_offset_within_wide_bounds_gets_64_bits():
    run = minimised(lambda key, x: 1e6 + np.sum((x - 3) ** 2), generations=150, bounds=(-999, 999))
    assert run.best == pytest.approx([3, 3], abs=1e-3)


def guarded(state):
    try:
        return math.sqrt(state.score)
    except Exception:
        return 0.0


@pytest.mark.parametrize(
    ("fitness", "cause"),
    [
        (guarded, "must be pure JAX, and it catches"),
        (lambda state: state.score * np.random.uniform(), "random numbers of its own"),
        (lambda key, state: state.score, "takes only the final state"),
    ],
)
def test_a_games_fitness_that_cannot_be_compiled_as_it_is_is_refused(fitness, cause):
    with pytest.raises(JaxevoError, match=cause):
        rated(fitness)


def test_a_games_fitness_keeps_its_64_bits():
    with jax.enable_x64():
        champion = rated(lambda state: 1e12 + state.score.astype(float)).champion
    assert champion.validation_fitness - 1e12 == pytest.approx(champion.validation_score)


@dataclasses.dataclass
class Options:
    sign: int = 1


@pytest.mark.parametrize("options", [Options(), types.SimpleNamespace(), types.ModuleType("mine")])
def test_a_second_run_reads_an_attribute_as_it_is_then(options):
    def fitness(state):
        return options.sign * state.score

    for options.sign in (1, -1):
        champion = rated(fitness, 1).champion
        assert champion.validation_fitness == options.sign * champion.validation_score


@called_by_python
def test_an_edited_method_of_a_noisy_simulator_is_noticed():
    class Simulator:
        def run(self, x):
            return math.hypot(*x) + np.random.random()

    class Edited:
        def run(self, x):
            return math.hypot(*x) - np.random.random()

    def cost(key, x):
        return simulator.run(x)

    simulator = Simulator()
    minimised(cost, generations=2, out="run")
    simulator = Edited()
    with pytest.raises(JaxevoError, match="has been edited"):
        minimised(cost, generations=4, out="run", resume=True)


def towards(target):
    return lambda key, x: 1e5 + jnp.sum((x - target) ** 2)


def test_another_closure_is_another_function():
    first = minimised(towards(1.0), out="run")
    with pytest.raises(JaxevoError, match="it has changed"):
        minimised(towards(-1.0), generations=90, out="run", resume=True)
    other = minimised(towards(-1.0), generations=1)
    options = {"out": "sweep", "progress": False, "plot": False}
    jaxevo.sweep({"config": first.config, "generations": 1}, **options)
    with pytest.raises(JaxevoError, match="has been edited"):
        jaxevo.sweep({"config": other.config, "generations": 1}, **options)


@called_by_python
def test_a_function_may_count_its_calls_and_stays_on_the_callers_thread():
    calls, threads = 0, set()

    def cost(key, x):
        nonlocal calls
        calls += 1
        threads.add(threading.current_thread())
        return float(x @ x)

    minimised(cost, 3000, 2, algorithm="ga", out="run")
    assert jaxevo.resume("run", generations=4, progress=False).generations == 4
    assert threads == {threading.current_thread()}


@called_by_python
def test_a_bare_except_does_not_swallow_the_second_interrupt():
    calls = []

    def cost(key, x):
        value = math.hypot(*x)
        calls.append(value)
        try:
            if len(calls) in (40, 41):
                signal.raise_signal(signal.SIGINT)
        except:  # noqa: E722
            return math.nan
        return value

    with pytest.raises(Interrupted):
        minimised(cost, population=400)
    assert len(calls) == 41


@pytest.mark.parametrize(
    "lost", [["checkpoint.safetensors"], ["checkpoint.safetensors", "metrics.csv"]]
)
def test_playing_a_run_again_leaves_its_champion_until_it_has_caught_up(lost):
    def cost(key, x):
        return jnp.sum((x - 1) ** 2)

    whole = minimised(cost, generations=20, out="run").champion
    for name in lost:
        Path("run", name).unlink()
    with pytest.raises(JaxevoError, match="play the run again"):
        jaxevo.resume("run", generations=2)
    early = jaxevo.resume("run", generations=20, progress=False, callbacks=[lambda row: True])
    assert (early.generations, early.champion.validation_score) == (1, whole.validation_score)
    assert jaxevo.resume("run", progress=False).champion.generation == whole.generation


@pytest.mark.parametrize("leaf", [lambda: jnp.zeros(2, complex), lambda: jax.random.key(0)])
def test_a_leaf_of_another_type_is_refused_by_name(leaf):
    with pytest.raises(JaxevoError, match=r"\['odd'\]: only floats evolve"):
        minimised(lambda key, tree: tree["w"].sum(), {"w": jnp.zeros(2), "odd": leaf()})


def test_a_start_may_lie_on_a_bound():
    run = minimised(lambda key, tree: -tree["w"].sum(), {"w": jnp.full(2, 0.1)}, 2, bounds=(0, 0.1))
    assert run.best["w"] == pytest.approx([0.1, 0.1])


def test_a_budget_of_calls_takes_the_place_of_the_default_generations():
    run = minimised(towards(1.0), generations=None, overrides={"stop.steps": 4800})
    assert 4800 <= run.steps < 4900
