"""Time sweeps: against separate runs, against one large run, by size, and on Dask workers."""

import contextlib
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w
import tyro

from experiments.reproduce.tables import table

JAXEVO = [sys.executable, "-m", "jaxevo"]
SMALL = {"preset": "cartpole", "generations": 20, "set": {"population": 64}}
# Validation is not counted as steps, so both sides of this comparison have little of it.
_RARE_VALIDATION = {"validation.episodes": 4, "validation.every": 100}
_SEPARATE_RUNS_TIMED = 4
_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cost(NamedTuple):
    """Of a whole command, start-up and compilation included."""

    seconds: float
    gibibytes: float


def timed(*arguments: Any) -> Cost:
    """Run a jaxevo command, with no compile cache."""
    began, quiet = time.perf_counter(), subprocess.DEVNULL
    environment = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    command = [*JAXEVO, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=quiet, stderr=quiet, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        raise subprocess.CalledProcessError(status, command)
    return Cost(time.perf_counter() - began, usage.ru_maxrss / 2**20)


def swept(sweep: dict[str, Any], trials: int, *options: str) -> tuple[Cost, int]:
    """Return the cost and the live steps of four mutation scales with many seeds."""
    grid = {"algorithm.mutation.scale": [0.05, 0.1, 0.2, 0.4]}
    with tempfile.TemporaryDirectory() as scratch:
        file, out = Path(scratch, "sweep.toml"), Path(scratch, "out")
        file.write_text(tomli_w.dumps(sweep | {"seeds": trials // 4, "grid": grid}))
        cost = timed("sweep", file, "--out", out, *options)
        return cost, sum(int(row["steps"]) for row in _rows(out / "results.csv"))


def trained(preset: str, generations: int, settings: dict[str, Any]) -> tuple[Cost, float]:
    """Return the cost of one run, and its live steps a second of training."""
    options = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    with tempfile.TemporaryDirectory() as out:
        cost = timed("train", preset, "--generations", generations, "--out", out, *options)
        last = _rows(Path(out, "metrics.csv"))[-1]
        return cost, int(last["steps"]) / float(last["seconds"])


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


@contextlib.contextmanager
def cluster(workers: int) -> Iterator[str]:
    """Yield the address of a scheduler on this machine, whose workers have a core each."""
    with contextlib.ExitStack() as stack:
        card = Path(stack.enter_context(tempfile.TemporaryDirectory()), "scheduler.json")

        def start(*arguments: Any, core: int | None = None) -> None:
            pinned = [] if core is None else ["taskset", "--cpu-list", str(core)]
            command = [*pinned, sys.executable, "-m", "dask", *arguments, *_LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)

        start("scheduler", "--port", "0", "--scheduler-file", card)
        for core in range(workers):
            start("worker", "--scheduler-file", card, "--nthreads", "1", "--no-nanny", core=core)
        while not (card.exists() and card.read_text().endswith("}")):
            time.sleep(0.1)
        yield json.loads(card.read_text())["address"]


def against_separate_runs() -> str:
    """Only a few separate runs are timed, and their mean is multiplied."""
    runs = [
        trained("cartpole", 20, {"population": 64, "seed": seed})[0].seconds
        for seed in range(_SEPARATE_RUNS_TIMED)
    ]
    separate, together = 256 * sum(runs) / len(runs), swept(SMALL, 256)[0].seconds
    figures = f"{together:.1f}", f"{separate:.0f}", f"{separate / together:.0f}"
    return table(("", "Sweep, s", "Separate runs, s", "Ratio"), {"256 small trials": figures})


def against_a_large_run() -> str:
    """The sweep's rate is that of its second half, which has no start-up, as the run's has none."""
    rows = {}
    for preset, population, generations, trials in (
        ("cartpole", 64, 20, 512),
        ("cartpole", 256, 100, 32),
        ("snake", 400, 100, 8),
    ):
        settings = _RARE_VALIDATION | {"population": population}
        sweep = {"preset": preset, "generations": generations, "set": settings}
        (half, half_steps), (whole, steps) = (swept(sweep, n) for n in (trials, 2 * trials))
        rate = (steps - half_steps) / (whole.seconds - half.seconds)
        large = trained(preset, generations, settings | {"population": 4096})[1]
        name = f"`{preset}`, population {population}, {generations} generations"
        rows[name] = [f"{rate / 1e6:.1f}M", f"{large / 1e6:.1f}M", f"{rate / large:.0%}"]
    return table(("Each trial", "Sweep, steps/s", "A run of 4,096", "Share"), rows)


def by_size() -> str:
    """Small trials again."""
    costs = {f"{trials:,}": swept(SMALL, trials)[0] for trials in (100, 1000, 10_000)}
    rows = {name: [f"{cost.seconds:.0f}", f"{cost.gibibytes:.2f}"] for name, cost in costs.items()}
    return table(("Small trials", "Seconds", "Peak GiB"), rows)


def by_workers() -> str:
    """The scheduler and the client share the workers' cores."""
    sweep = {"preset": "cartpole", "generations": 100, "set": {"population": 256}}
    seconds = {"No cluster, one core": swept(sweep, 96, "--devices", "1")[0].seconds}
    for workers in (1, 2):
        with cluster(workers) as address:
            seconds[f"Workers: {workers}"] = swept(sweep, 96, "--scheduler", address)[0].seconds
    return table(("96 trials", "Seconds"), {name: [f"{s:.1f}"] for name, s in seconds.items()})


PARTS = {
    "separate": against_separate_runs,
    "large": against_a_large_run,
    "size": by_size,
    "workers": by_workers,
}


def main(parts: tuple[str, ...] = tuple(PARTS)) -> None:
    """Print a Markdown table for each part.

    Args:
        parts: Which to run.
    """
    for part in parts:
        print(PARTS[part](), end="\n\n", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
