"""A user's part of any kind trains, resumes and sweeps: from a file, and from a notebook's cell."""

import re
import shutil
import sys
import types
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from matplotlib.figure import Figure

import jaxevo
from jaxevo import JaxevoError, component
from jaxevo.cli import main
from jaxevo.operators import GaussianMutation
from tests.support import EXAMPLES, as_set_options, assert_same_run, run_python

pytestmark = pytest.mark.usefixtures("in_a_folder_of_its_own")
SMALL = {"validation.episodes": 6, "validation.every": 4, "devices": 1, "policy.hidden": [3]}
# The file, the class, its key, one of its settings with two values, and other settings to drop.
PARTS = {
    "algorithm": ("cross_entropy.py", "CrossEntropy", "algorithm", "noise", [0.01, 0.3]),
    "mutation": ("operators.py", "CauchyMutation", "algorithm.mutation", "scale", [0.01, 0.3]),
    "adaptive": ("operators.py", "OneFifthMutation", "algorithm.mutation", "sigma", [0.1, 0.5]),
    "selection": (
        "operators.py",
        "ExponentialSelection",
        "algorithm.selection",
        "decay",
        [0.5, 0.9],
    ),
    "policy": ("prototypes.py", "Prototypes", "policy", "per_action", [2]),
    "trainer": ("annealing.py", "Annealing", "algorithm", "step", [0.1, 0.5]),
    "game": ("catch.py", "Catch", "game", "speed", [0.03, 0.05]),
}


def settings_for(key, part):
    settings = SMALL | ({} if "Annealing" in str(part) else {"population": 24})
    if key == "policy":
        del settings["policy.hidden"]
    return settings | {f"{key}.name": part}


def in_a_cell(source, name):
    """Run code as a notebook does: in a `__main__` that has no file."""
    notebook, script = types.ModuleType("__main__"), sys.modules["__main__"]
    sys.modules["__main__"] = notebook
    try:
        exec(compile(source, "<cell>", "exec"), vars(notebook))
    finally:
        sys.modules["__main__"] = script
    return vars(notebook)[name]


def train(out, settings, generations, **options):
    return jaxevo.train(
        "cartpole", out=out, generations=generations, overrides=settings, progress=False, **options
    )


@pytest.mark.parametrize("kind", PARTS)
def test_a_part_in_a_file_is_checked_trains_resumes_and_sweeps(kind, capsys):
    file, name, key, setting, values = PARTS[kind]
    shutil.copy(EXAMPLES / file, file)
    settings = settings_for(key, f"{file}:{name}")
    assert main(["check", f"{file}:{name}"]) == 0
    assert capsys.readouterr().out.endswith(f" {key.rpartition('.')[2]}\n")
    sweep = {"preset": "cartpole", "generations": 14, "set": settings, "test_episodes": 4}
    grid = {f"{key}.{setting}": values}
    result = jaxevo.sweep(sweep | {"grid": grid}, out="sweep", plot=False, progress=False)
    assert len({row["steps"] for row in result.trials}) == len(values)
    first = result.run(0)
    assert first.champion.validation_score >= first.history()[0].validation_score

    options = as_set_options(settings | {f"{key}.{setting}": values[0]})
    assert main(["train", "cartpole", "--out", "parts", "--generations", "5", *options]) == 0
    assert main(["resume", "parts", "--generations", "14"]) == 0
    assert_same_run(Path("parts"), first.folder)
    needed = ["--set", f"{key}.name={file}:{name}"] if key in ("game", "policy") else []
    assert main(["eval", "parts", "--episodes", "4"]) == (2 if needed else 0)
    assert " ".join(needed) in capsys.readouterr().err
    assert main(["eval", "parts", "--episodes", "4", *needed]) == 0
    if kind == "policy":
        assert main(["watch", "parts", "--out", "a.png", *needed]) == 0


@pytest.mark.parametrize("kind", ["algorithm", "mutation", "game"])
def test_a_part_in_a_cell_trains_resumes_and_sweeps(kind):
    file, name, key, setting, values = PARTS[kind]
    source = (EXAMPLES / file).read_text()
    part = in_a_cell(source, name)(**{setting: values[0]})
    config = jaxevo.load_config("cartpole", settings_for(key, part))
    sweep = {"config": config, "generations": 14, "grid": {f"{key}.{setting}": values}}
    result = jaxevo.sweep(sweep, out="sweep", plot=False, progress=False)
    assert len({row["steps"] for row in result.trials}) == 2
    assert jaxevo.load("sweep").evaluate(4).episodes == 4

    jaxevo.train(config, out="parts", generations=5, progress=False)
    assert f"<python>:{name}" in Path("parts/config.toml").read_text()
    doubled = re.sub(r"return (?=genomes \+|state\[|state\.s)", "return 2 * ", source)
    edited = in_a_cell(doubled, name)
    with pytest.raises(JaxevoError, match="has been edited"):
        train("parts", settings_for(key, edited(**{setting: values[0]})), 9, resume=True)
    with pytest.raises(JaxevoError, match=f"{setting} cannot change"):
        train("parts", settings_for(key, type(part)(**{setting: values[1]})), 9, resume=True)
    again = in_a_cell(source, name)(**{setting: values[0]})  # as after the kernel's restart
    run = train("parts", settings_for(key, again), 14, resume=True)
    assert_same_run(run.folder, result.run(0).folder)
    assert jaxevo.load_run("parts").config == run.config


def test_the_examples_are_short_and_learn():
    lines = (EXAMPLES / "cross_entropy.py").read_text().partition("@component")[2].splitlines()
    assert sum(bool(line) for line in lines) <= 15
    cross = {"algorithm.crossover.name": f"{EXAMPLES}/operators.py:ArithmeticCrossover"}
    for part in ({"algorithm.name": f"{EXAMPLES}/cross_entropy.py:CrossEntropy"}, cross):
        run = train(None, SMALL | {"population": 64} | part, 60)
        assert run.champion.evaluate(50).score_mean > 400


class Sevens(jaxevo.GA):  # a subclass with no new field needs no decorator
    def ask(self, key, state):
        return jnp.full_like(super().ask(key, state), 7)


@component
class SevensMutation(GaussianMutation):
    def __call__(self, key, genomes):
        return jnp.full_like(genomes, 7)


@pytest.mark.parametrize(
    "options", [{"algorithm": Sevens()}, {"overrides": {"algorithm.mutation": SevensMutation()}}]
)
def test_a_subclass_of_a_built_in_part_is_the_one_that_runs(options):
    run = jaxevo.evolve(lambda key, x: x.sum(), 3, generations=3, progress=False, **options)
    assert run.best.tolist() == [7, 7, 7]


@component
class Restless:
    """Draws in `tell`, keeps a typed key, and ignores bounds."""

    def init(self, key, space, population, start=None):
        return {"key": key, "mean": space.init(key), "size": population, "age": 0, "kind": "mine"}

    def ask(self, key, state):
        return state["mean"][None] + 9 * jax.random.normal(key, (state["size"], len(state["mean"])))

    def tell(self, state, genomes, fitness):
        key, draw = jax.random.split(state["key"])
        mean = genomes[jax.random.categorical(draw, fitness)]
        return state | {"key": key, "mean": mean, "age": state["age"] + 1}

    def candidate(self, state):
        return state["mean"] + 100


def test_an_algorithm_may_keep_a_key_and_python_values_and_is_kept_in_bounds():
    def fitness(key, x):
        return jnp.where(x[0] < 0.5, np.nan, x.sum())

    options = {"algorithm": Restless(), "population": 6, "bounds": (0.1, 0.7), "progress": False}
    options["overrides"] = {"restart_after": 3}
    whole = jaxevo.evolve(fitness, 2, generations=12, out="whole", **options)
    jaxevo.evolve(fitness, 2, generations=5, out="parts", **options)
    assert_same_run(jaxevo.resume("parts", generations=12, progress=False).folder, whole.folder)
    genes = whole.last_generation().genomes.astype(float)
    assert 0.1 <= genes.min() <= genes.max() <= float(whole.best.max()) <= 0.7


def test_a_constant_that_a_cell_has_changed_is_not_served_from_the_cache():
    source = """
import jax.numpy as jnp, jaxevo
VALUE = 7.0
@jaxevo.component
class Setter:
    def __call__(self, key, genomes):
        return jnp.full_like(genomes, VALUE)
"""
    setter = in_a_cell(source, "Setter")
    for value in (7.0, 8.0):
        setter.__call__.__globals__["VALUE"] = value
        settings = {"algorithm.mutation": setter()}
        run = jaxevo.evolve(lambda k, x: x[0], 1, generations=2, overrides=settings, progress=False)
        assert run.best[0] == value


def test_a_game_file_that_starts_jax_gets_every_core_and_a_folder_under_runs():
    Path("early.py").write_text(
        "import jax.numpy as jnp\nTABLE = jnp.ones(2)\nfrom tests.support import Countdown"
    )
    Path("own.toml").write_text('population = 8\n[game]\nname = "early.py:Countdown"')
    code = """
    import jax, jaxevo
    from jaxevo.evaluation.devices import usable_cores

    run = jaxevo.train(jaxevo.load_config("own.toml"), generations=1, progress=False)
    print(run.folder, jax.device_count() == usable_cores())
    """
    root = {"PYTHONPATH": str(EXAMPLES.parents[1])}
    assert run_python(code, env=root) == "runs/countdown True\n"


def test_a_game_that_computes_in_64_bits_is_trained_and_scored_in_them():
    source = """
import collections, jax.numpy as jnp, jaxevo
State = collections.namedtuple("State", "score done")
@jaxevo.component
class Fine:
    observation_size, action_count = 1, 2
    def reset(self, key): return State(jnp.ones(()), False)
    def observe(self, state): return state.score[None]
    def step(self, state, action): return State(state.score + 1e-12 * action, True)
    def fitness_of(self, state): return state.score
"""
    with jax.enable_x64():
        run = jaxevo.train(
            jaxevo.Config(in_a_cell(source, "Fine")(), population=8), generations=2, progress=False
        )
    assert run.champion.validation_score - 1 == pytest.approx(1e-12, rel=0.01)
    assert run.champion.evaluate(2).score_max == 1 + 1e-12


def test_a_run_opens_and_plots_without_its_code():
    Path("catch.py").write_text((EXAMPLES / "catch.py").read_text())
    settings = settings_for("game", "catch.py:Catch") | {"algorithm.name": "nsga2"}
    trained = train("run", settings, 6)
    Path("catch.py").write_text("open('was run', 'w').close()")
    run = jaxevo.load_run("run")
    assert (run.generations, run.steps, run.seconds) == (6, trained.steps, trained.seconds)
    np.testing.assert_array_equal(run.best, trained.best)
    assert run.history()[-1].validation_score == trained.champion.validation_score
    assert len(run.archive().genomes) == len(trained.archive().genomes)
    for needs_code in (lambda: run.champion.game, lambda: run.config):
        with pytest.raises(JaxevoError, match="runs no code"):
            needs_code()
    figure = jaxevo.plot(run, "run", by="steps")
    assert isinstance(run.plot(), Figure)
    np.testing.assert_allclose(figure.axes[2].lines[0].get_ydata(), run.metrics()["champion_score"])
    assert not Path("was run").exists()
