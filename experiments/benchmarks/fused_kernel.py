"""Compile the fused kernel for an H100, with no card, and report what a thread takes.

It needs the `cuda` extra. A count is not a timing.
"""

import os
import re
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import jax
import numpy as np
import tyro

import jaxevo
from experiments.benchmarks.h100 import compiled_for, problem_on_h100, tracing_for_a_gpu
from experiments.reproduce.tables import table


class Compiled(NamedTuple):
    """A kernel's PTX, and what the assembler said about it."""

    genes: int
    ptx: str
    log: str
    seconds: float

    @property
    def instructions_a_step(self) -> int:
        """Those of the longest loop in which no thread waits for the others."""
        labels = re.finditer(r"^(\$\w+):$", self.ptx, re.MULTILINE)
        loops = (
            self.ptx[label.end() : max(self.ptx.rfind(f"\t{label[1]};"), 0)] for label in labels
        )
        return max(loop.count(";\n") + 1 for loop in loops if "bar.sync" not in loop)

    @property
    def registers(self) -> int:
        """Of each thread."""
        return int(re.findall(r"Used (\d+) registers", self.log)[0])

    @property
    def bytes_spilled(self) -> int:
        """What each thread keeps in memory, for want of registers."""
        return int(re.findall(r"(\d+) bytes stack frame", self.log)[0])


def compiled_kernel(preset: str, population: int = 2**18) -> Compiled:
    """Compile the scoring of one generation."""
    config = jaxevo.load_config(preset, {"population": population, "layout": "fused"})
    problem, began = problem_on_h100(config), time.perf_counter()
    genomes = jax.ShapeDtypeStruct((population, problem.policy.genes), np.float32)
    with tempfile.TemporaryDirectory() as folder, tracing_for_a_gpu():
        dumps = {"DUMP_PTX": "1", "DUMP_PTXAS": "1", "DUMP_TO": folder}
        with mock.patch.dict(os.environ, {f"MOSAIC_GPU_{key}": dumps[key] for key in dumps}):
            shapes = jax.eval_shape(lambda problem: (problem, jax.random.key(0)), problem)
            compiled_for(problem.layout, type(problem).score, *shapes, genomes)
        ptx, log = (next(Path(folder).glob(f"*.{kind}")).read_text() for kind in ("ptx", "ptxas"))
    return Compiled(problem.policy.genes, ptx, log, time.perf_counter() - began)


def main(presets: tuple[str, ...] = ("cartpole", "flappy", "flappy-gl", "snake")) -> None:
    """Print a Markdown table.

    Args:
        presets: Which to compile.
    """
    jax.config.update("jax_platforms", "cpu")
    rows = {}
    for preset in presets:
        kernel = compiled_kernel(preset)
        figures = kernel.genes, kernel.instructions_a_step, kernel.registers, kernel.bytes_spilled
        rows[f"`{preset}`"] = [*(f"{figure:,}" for figure in figures), f"{kernel.seconds:.0f}"]
    header = "Genes", "PTX instructions a step", "Registers", "Bytes spilled", "Compiling, s"
    print(table(("Preset", *header), rows))


if __name__ == "__main__":
    tyro.cli(main)
