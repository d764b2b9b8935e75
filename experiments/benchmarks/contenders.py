"""Running jaxevo and each peer in a fresh process, on the same hardware."""

import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxevo.runs.metrics import read_metrics

HERE = Path(__file__).parent


class Finished(NamedTuple):
    """What a process printed, when its first generation and its work ended, and its peak memory."""

    lines: list[str]
    seconds_to_first_generation: float
    seconds: float
    peak_gib: float


class Training(NamedTuple):
    """One `jaxevo train` command."""

    folder: Path
    metrics: dict[str, np.ndarray]
    process: Finished

    def rate(self, after: int = 0, until: int = -1) -> float:
        """Return live steps a second between the ends of two generations."""
        steps, seconds = (np.pad(self.metrics[name], (1, 0)) for name in ("steps", "seconds"))
        return (steps[until] - steps[after]) / (seconds[until] - seconds[after])


@dataclasses.dataclass(frozen=True)
class Bench:
    """Runs contenders on the first `cores` cores, or on all of them and one GPU."""

    scratch: Path
    cores: int | None
    compile_cache: Path | None = None

    @property
    def environment(self) -> dict[str, str]:
        """The variables that a contender gets."""
        return os.environ | {
            "JAX_PLATFORMS": "cpu" if self.cores else "cuda,cpu",
            "JAX_ENABLE_COMPILATION_CACHE": str(bool(self.compile_cache)),
            "XDG_CACHE_HOME": str(self.compile_cache or self.scratch),
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # so that processes can share a card
        }

    @property
    def device_options(self) -> list[str]:
        """What makes `jaxevo train` use this hardware."""
        settings = f"platform={'cpu' if self.cores else 'gpu'}", f"devices={self.cores or 1}"
        return [word for setting in settings for word in ("--set", setting)]

    def run(self, *command: object) -> Finished:
        """Run a command to its end."""
        lines, first, start = [], np.nan, time.perf_counter()
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[: self.cores]))
        with subprocess.Popen(
            ["taskset", "--cpu-list", cores, *map(str, command)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=HERE.parents[1],
            env=self.environment,
        ) as process:
            for line in process.stdout or ():
                if np.isnan(first) and line.startswith(("gen 1 ", "{")):
                    first = time.perf_counter() - start
                lines.append(line)
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{''.join(lines[-15:])}")
        return Finished(lines, first, time.perf_counter() - start, usage.ru_maxrss / 2**20)

    def jaxevo(self, options: str) -> Training:
        """Train through the command line, as a user would."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        words = [*options.split(), "--out", folder, *self.device_options]
        process = self.run(sys.executable, "-m", "jaxevo", "train", *words)
        return Training(folder, read_metrics(folder / "metrics.csv"), process)

    def tuned_c(self, seconds: float) -> float:
        """Return the C Snake's live steps a second."""
        program = self.scratch / "snake_ceiling"
        self.run("cc", "-O3", "-march=native", HERE / "snake_ceiling.c", "-o", program, "-lm")
        return json.loads(self.run(program, seconds).lines[-1])["steps_per_second"]

    def plain_scan(self, run: Training) -> float:
        """Return the live steps a second of `vmap` and `scan` on the run's next generation."""
        module = "experiments.benchmarks.plain_scan"
        return float(self.run(sys.executable, "-m", module, run.folder).lines[-1])

    def evosax(self, python: Path, population: int) -> tuple[list[dict], Finished]:
        """Return the peer's figures for each generation of CartPole."""
        process = self.run(python, HERE / "evosax_cartpole.py", population, 10)
        return [json.loads(line) for line in process.lines if line.startswith("{")], process


def peer_python(*, gpu: bool) -> Path:
    """Install evosax and gymnax, which need an older JAX, in an environment of their own."""
    name = f".venv-peer-{'gpu' if gpu else 'cpu'}-{sys.version_info.major}.{sys.version_info.minor}"
    python = HERE.parents[1] / name / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    packages = ["-r", str(HERE / "peer-requirements.txt"), *(["jax[cuda13]"] if gpu else [])]
    subprocess.run([str(python), "-m", "pip", "install", "--quiet", *packages], check=True)
    return python
