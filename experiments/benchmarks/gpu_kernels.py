"""Compile presets for an H100, with no card, and count the kernels in the program.

It needs the `cuda` extra. A count is not a timing.
"""

import dataclasses
import re
from collections.abc import Iterator
from typing import NamedTuple
from unittest import mock

import jax
import numpy as np
import tyro
from jax.experimental import topologies

import jaxevo
from experiments.reproduce.tables import table
from jaxevo.evaluation import gpu_layout
from jaxevo.evaluation.lanes import STEPS_FUSED_ON_A_GPU
from jaxevo.evaluation.layout import GPU_BURST
from jaxevo.training.compiled.loop import Request, run_generations
from jaxevo.training.compiled.stepping import initial_state
from jaxevo.training.preparing import game_problem, plan_of

H100 = """
platform_name: "CUDA"  dnn_version_info { major: 9 minor: 12 }
gpu_device_info {
  cuda_compute_capability { major: 9 }  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
  registers_per_core_limit: 65536  registers_per_block_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472  l2_cache_size: 52428800
  device_memory_size: 84978434048  memory_bandwidth: 3352320000000
}"""
_FREE = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "add-dependency"}
_INSTRUCTION = re.compile(r"^ +(?:ROOT )?%\S+ = .*? ([a-z][\w-]*)\((.*)$", re.MULTILINE)


class Count(NamedTuple):
    """Kernels, and branches and loops whose condition the host must wait for."""

    kernels: float
    waits: float


class Program:
    """The computations of an optimised HLO module, by name."""

    def __init__(self, text: str) -> None:
        found = re.findall(r"^(?:ENTRY )?%(\S+) \(.*?\{\n(.*?)^\}", text, re.MULTILINE | re.DOTALL)
        self._bodies = dict(found)

    def loops(self) -> Iterator[tuple[str, str]]:
        """Yield each loop's body and attributes."""
        for body in self._bodies.values():
            for kind, rest in _INSTRUCTION.findall(body):
                if kind == "while":
                    yield re.findall(r"body=%([^\s,]+)", rest)[0], rest

    def count(self, name: str) -> Count:
        """Count one pass through a computation, and one through each branch and inner loop."""
        total = np.zeros(2)
        for kind, rest in _INSTRUCTION.findall(self._bodies[name]):
            if kind in ("while", "conditional", "call"):
                inner = [
                    called
                    for called in re.findall(r"%([^\s,(){}]+)", rest)
                    if called in self._bodies
                ]
                total += sum(np.array(self.count(called)) for called in inner)
                total[1] += kind != "call" and "known_trip_count" not in rest
            else:
                total[0] += kind not in _FREE and not kind.endswith("-done")
        return Count(*total)


def compiled_for_h100(preset: str, population: int) -> Program:
    """Return a preset's training program."""
    config = jaxevo.load_config(preset, {"population": population})
    card = topologies.get_topology_desc(platform="cuda", target_config=H100, topology="1x1x1")
    problem = game_problem(config, tuple(jax.devices()[:1]))
    layout = gpu_layout(problem.policy, tuple(card.devices))
    plan = plan_of(config, dataclasses.replace(problem, layout=layout))
    place = jax.NamedSharding(layout.mesh, jax.P())
    jax.clear_caches()  # of anything traced for the CPU
    with mock.patch.object(jax, "default_backend", return_value="gpu"):
        arguments = jax.eval_shape(lambda plan: (plan, initial_state(plan), Request()), plan)
        arguments = jax.tree.map(lambda leaf: leaf.update(sharding=place), arguments)
        return Program(jax.jit(run_generations).lower(*arguments).compile().as_text() or "")


def main(
    presets: tuple[str, ...] = (
        "cartpole",
        "flappy",
        "flappy-gl",
        "snake",
        "xpilot-attack",
        "jumpers",
    ),
    population: int = 4096,
) -> None:
    """Print a Markdown table.

    Args:
        presets: Which to compile.
        population: Of each.
    """
    jax.config.update("jax_platforms", "cpu")
    rows = {}
    for preset in presets:
        program = compiled_for_h100(preset, population)
        step = max(
            Count(*np.array(program.count(body)) / fused)
            for body, rest in program.loops()
            for fused in (1, STEPS_FUSED_ON_A_GPU)
            if f'"n":"{GPU_BURST // fused}"' in rest
            and (fused == 1 or not program.count(body).waits)
        )
        rows[f"`{preset}`"] = [f"{figure:.3g}" for figure in step]
    print(table(("Preset", "Kernels a step", "Waits for the host in a step"), rows))


if __name__ == "__main__":
    tyro.cli(main)
