"""Parts that are written in other ways than the examples are."""

import dataclasses
import importlib
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import optax
import pytest

import jaxevo
from jaxevo import JaxevoError
from jaxevo.sweeps.design import read_design
from tests.support import EXAMPLES, assert_same_run, run_python

pytestmark = pytest.mark.usefixtures("in_a_folder_of_its_own")
MUTATION = """
import jax, jaxevo
SIGMA = 0.1
@jaxevo.component
class Mine:
    def __call__(self, key, genomes):
        return genomes + 2 * SIGMA * jax.random.normal(key, genomes.shape)
"""


@jaxevo.component
class Adam:
    rate: float = 1

    def init(self, key, space, population, start=None):
        mean, optimiser = space.init(key), optax.adam(self.rate / 10)
        fixed = {"optimiser": optimiser, "count": population, "share": 0.5, "mirrors": True}
        return fixed | {"mean": mean, "moments": optimiser.init(mean)}

    def ask(self, key, state):
        noise = jax.random.normal(key, (int(state["share"] * state["count"]), len(state["mean"])))
        return state["mean"][None] + jnp.concatenate([noise, -noise if state["mirrors"] else noise])

    def tell(self, state, genomes, fitness):
        gradient = -fitness @ (genomes - state["mean"][None])
        step, moments = state["optimiser"].update(gradient, state["moments"])
        return state | {"mean": state["mean"] + step, "moments": moments}

    def candidate(self, state):
        return state["mean"]


def climb(algorithm, out, generations, **options):
    settings = {"population": 8, "out": out, "generations": generations, "progress": False}
    return jaxevo.evolve(
        lambda key, x: -((x - 1) ** 2).sum(), 2, algorithm=algorithm, **settings, **options
    )


def train(mutation, generations, **options):
    settings = {"population": 8, "algorithm.mutation": mutation}
    return jaxevo.train(
        "cartpole",
        out="run",
        generations=generations,
        overrides=settings,
        progress=False,
        **options,
    )


def test_a_state_may_hold_an_optimiser_and_python_values():
    whole = climb(Adam(), "whole", 200)
    assert whole.best == pytest.approx([1, 1], abs=0.01)
    climb(Adam(), "parts", 7)
    assert_same_run(climb(Adam(), "parts", 200, resume=True).folder, whole.folder)
    slow = climb(Adam(rate=1e-6), "slow", 200)
    assert slow.metrics()["mean_fitness"].sum() < whole.metrics()["mean_fitness"].sum()


def test_a_part_that_cannot_start_fails_only_its_own_trials():
    class Broken(Adam):
        def init(self, key, space, population, start=None):
            raise KeyError("mine")

    grid = {"algorithm": [Broken(), jaxevo.GA()]}
    sweep = {"preset": "cartpole", "generations": 1, "set": {"population": 8}, "grid": grid}
    result = jaxevo.sweep(sweep, out="sweep", plot=False, progress=False)
    assert [row["status"] for row in result.trials] == ["failed", "done"]


def test_a_whole_number_as_the_default_of_a_float_is_a_float():
    assert type(Adam().rate) is float
    drawn = {"samples": 8, "random": {"algorithm.rate": {"uniform": [1, 2]}}}
    design = read_design({"preset": "cartpole", "set": {"algorithm": Adam()}} | drawn)
    assert len(design.settings) == 8


def test_a_state_that_is_no_pytree_is_explained():
    @dataclasses.dataclass
    class State:
        mean: jax.Array

    class Plain(Adam):
        def init(self, key, space, population, start=None):
            return State(space.init(key))

        def ask(self, key, state):
            return jnp.tile(state.mean, (32, 1))

        def tell(self, state, genomes, fitness):
            return State(genomes[0])

    with pytest.raises(JaxevoError, match=r"has a State that changes.*register_dataclass"):
        jaxevo.check(Plain)


def test_an_array_as_a_setting_is_explained():
    @jaxevo.component
    class Masked(Adam):
        mask: jax.Array = dataclasses.field(default_factory=lambda: jnp.ones(2))

    for attempt in (lambda: jaxevo.check(Masked), lambda: climb(Masked(), None, 1)):
        with pytest.raises(JaxevoError, match="declare a list as a tuple"):
            attempt()


def test_a_constant_that_a_cell_sets_anew_is_an_edit():
    exec(MUTATION, cell := {"__name__": "__main__"})
    train(cell["Mine"](), 2)
    cell["SIGMA"] = 5.0
    with pytest.raises(JaxevoError, match="has been edited"):
        train(cell["Mine"](), 4, resume=True)
    cell["SIGMA"] = 0.1
    assert train(cell["Mine"](), 4, resume=True).generations == 4


@pytest.mark.parametrize(
    ("edit", "name"),
    [(("0.1", "9.9"), "<python>"), (("2 *", "9 *"), "<python>"), (("\n@", "\n\n@"), "edited.py")],
)
def test_a_module_that_was_edited_after_its_import_does_not_stand_for_the_object(
    edit, name, monkeypatch
):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("edited.py").write_text(MUTATION)
    mine = importlib.import_module("edited").Mine()
    Path("edited.py").write_text(MUTATION.replace(*edit))
    train(mine, 1)
    del sys.modules["edited"]
    assert f"{name}:Mine" in Path("run/config.toml").read_text()


def test_a_game_that_imports_pygame_leaves_standard_output_to_the_json():
    game = f"game.name={EXAMPLES / 'catch.py'}:Catch"
    jaxevo.train("cartpole", out="run", generations=1, overrides=dict([game.split("=")]))
    code = f"""
    import os, sys, jaxevo.cli
    os.environ.pop("PYGAME_HIDE_SUPPORT_PROMPT", None)
    sys.argv = ["jaxevo", "eval", "run", "--json", "--set", {game!r}]
    jaxevo.cli.program()
    """
    assert run_python(code, env={"JAX_COMPILATION_CACHE_DIR": "cache"}).startswith('{"episodes"')
