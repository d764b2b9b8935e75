"""Compile presets for an H100, with no card, and count the kernels in the program.

It needs the `cuda` extra. A count is not a timing.
"""

import time
from json import dumps
from typing import Annotated, NamedTuple

import jax
import tyro

import jaxevo
from experiments.benchmarks.h100 import compiled_for, problem_on_h100, tracing_for_a_gpu
from experiments.benchmarks.hlo import Program
from experiments.benchmarks.presets import installed_presets
from experiments.reproduce.tables import table
from jaxevo.training.compiled.loop import Request, run_generations
from jaxevo.training.compiled.stepping import initial_state
from jaxevo.training.preparing import plan_of


class Cost(NamedTuple):
    """What a preset takes in one step, and to trace and compile."""

    kernels: float
    waits: float
    compile_seconds: float


def cost_of(preset: str, population: int) -> Cost:
    """Compile a preset's whole training loop."""
    config = jaxevo.load_config(preset)
    if "population" not in config.unused_settings:
        config = jaxevo.load_config(preset, {"population": population, "log_tries": False})
    problem, began = problem_on_h100(config), time.perf_counter()
    plan = plan_of(config, problem)
    with tracing_for_a_gpu():
        shapes = jax.eval_shape(lambda plan: (plan, initial_state(plan), Request()), plan)
        text = compiled_for(problem.layout, run_generations, *shapes)
    seconds = time.perf_counter() - began
    return Cost(*Program(text).dearest_step(), round(seconds, 1))


def main(
    presets: tuple[str, ...] = (),
    population: int = 4096,
    json: Annotated[bool, tyro.conf.FlagCreatePairsOff] = False,
) -> None:
    """Print a Markdown table.

    Args:
        presets: Which to compile. By default, all whose extras are installed.
        population: Of each, unless its algorithm decides that.
        json: Print each preset's `kernels`, `waits` and `compile_seconds` as JSON instead.
    """
    jax.config.update("jax_platforms", "cpu")
    costs = {preset: cost_of(preset, population) for preset in presets or installed_presets()}
    if json:
        print(dumps({preset: cost._asdict() for preset, cost in costs.items()}, indent=2))
        return
    rows = {f"`{name}`": [f"{figure:.4g}" for figure in cost] for name, cost in costs.items()}
    print(table(("Preset", "Kernels a step", "Waits for the host in a step", "Compiling, s"), rows))


if __name__ == "__main__":
    tyro.cli(main)
