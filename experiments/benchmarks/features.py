"""Time networks, trainers and kinds of genome, at the usual size and at ten times that."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
import tyro

import jaxevo
from experiments.benchmarks.contenders import Bench
from experiments.benchmarks.survey import EXAMPLES
from experiments.examples import problems
from experiments.reproduce.tables import number, table

_SECONDS = 2
_TRAINING: dict[str, tuple[str, dict[str, Any]]] = {
    "`gru`, on CartPole": ("cartpole", {"policy.name": "gru"}),
    "Drawn actions, on CartPole": ("cartpole", {"policy.temperature": 0.1}),
    "Running normalisation, on CartPole": ("cartpole", {"policy.normalise": "running"}),
    "`neat`, on `flappy-gl`": ("flappy-gl", {"algorithm.name": "neat"}),
    "`ars`, on Snake": ("snake", {"algorithm.name": "ars"}),
    "`low_rank_es`, on Snake": ("snake", {"algorithm.name": "low_rank_es"}),
    "`snake-32`": ("snake-32", {}),
    "`cnn`, in `connect-four`": ("connect-four", {}),
    "Self-play, in Pong": (f"{EXAMPLES}/pong.toml", {}),
    "`xpilot-board`": ("xpilot-board", {}),
}
_THROUGH_PYTHON = f"""
import json, sys, jaxevo
source, settings, out = sys.argv[1:]
run = jaxevo.train(
    source, out=out, overrides=json.loads(settings), time_limit={_SECONDS}, progress=False
)
print(run.steps / run.seconds)
"""


def training(scratch: Path) -> str:
    """Each run has a process of its own, and every core."""
    bench, rows = Bench(scratch, len(os.sched_getaffinity(0))), {}

    def by_command(source: str, settings: dict[str, Any]) -> float:
        options = " ".join(f"--set {key}={value}" for key, value in settings.items())
        return bench.jaxevo(f"{source} {options} --time-limit {_SECONDS}").rate()

    for name, (source, settings) in _TRAINING.items():
        arguments = source, json.dumps(settings), tempfile.mkdtemp(dir=scratch)
        by_python = float(bench.run(sys.executable, "-c", _THROUGH_PYTHON, *arguments).lines[-1])
        larger = settings | {"population": 10 * jaxevo.load_config(source, settings).population}
        rates = by_command(source, settings), by_python, by_command(source, larger)
        rows[name] = [number(rate) for rate in rates]
    return table(("Steps/s", "Command line", "Python", "At ten times the population"), rows)


def _rastrigin(xp: Any, genes: int) -> dict[str, Any]:
    def cost(x: Any) -> Any:
        return xp.sum(x * x - 10 * xp.cos(2 * np.pi * x) + 10)

    return {"fitness": cost, "genome": jaxevo.Real(-5.12, 5.12, shape=genes), "minimise": True}


_FUNCTIONS: dict[str, tuple[Callable[[int], dict[str, Any]], int]] = {
    "Rastrigin, in JAX": (lambda genes: _rastrigin(jnp, genes), 20),
    "Rastrigin, in NumPy": (lambda genes: _rastrigin(np, genes), 20),
    "A tour": (lambda cities: problems.circle_tour(cities, 0), 40),
    "A knapsack": (lambda items: problems.knapsack(items, 0)[0], 60),
}


def functions(scratch: Path) -> str:
    """The start is the whole call's time, less that of training."""
    rows: dict[str, list[str]] = {}
    for name, (problem, usual) in _FUNCTIONS.items():
        for genes in (usual, 10 * usual):
            began, out = time.perf_counter(), tempfile.mkdtemp(dir=scratch)
            run = jaxevo.evolve(**problem(genes), time_limit=_SECONDS, out=out, progress=False)
            start = time.perf_counter() - began - run.seconds
            rows[f"{name}, {genes} genes"] = [f"{start:.1f}", number(run.steps / run.seconds)]
    return table(("Function", "Start, s", "Calls a second"), rows)


def main(part: Literal["training", "functions"], /) -> None:
    """Print a Markdown table. Needs Linux.

    Args:
        part: What to time.
    """
    with tempfile.TemporaryDirectory() as scratch:
        print({"training": training, "functions": functions}[part](Path(scratch)))


if __name__ == "__main__":
    tyro.cli(main)
