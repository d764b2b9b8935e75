"""Try jaxevo on a GPU: every preset, a killed run, the fused kernel, and speed beside the peer."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import tomli_w
import tyro

from experiments.benchmarks.contenders import Bench, peer_python
from experiments.benchmarks.presets import installed_presets
from experiments.reproduce.tables import number, table
from jaxevo.runs.metrics import read_metrics

_JAXEVO = (sys.executable, "-m", "jaxevo")


class Extent(NamedTuple):
    """How much is tried."""

    presets: tuple[str, ...]
    timed_presets: tuple[str, ...]
    populations: tuple[int, ...]
    seconds: float
    trials: int


_WHOLE = Extent(
    tuple(installed_presets()), ("cartpole", "snake"), (400, 4096, 65_536, 2**20), 2, 256
)
_DRY = Extent(("cartpole",), ("cartpole",), (64,), 0.2, 2)


class Machine(NamedTuple):
    """The card, or a core in its place; the cores to compare it with; and the peer's Python."""

    card: Bench
    cores: Bench
    peer: Path | None
    extent: Extent

    @property
    def layouts(self) -> dict[str, str]:
        """The options that choose each layout. Only a GPU can run the fused one."""
        return {"plain": ""} if self.card.cores else {"plain": "", "fused": "--set layout=fused"}


def every_preset(machine: Machine) -> str:
    """Train each for a generation on the card, and score that champion on both platforms."""

    def row(preset: str) -> list[str]:
        try:
            run = machine.card.jaxevo(f"{preset} --generations 1")
            command = (*_JAXEVO, "eval", run.folder, "--episodes", 100, "--json")
            results = [bench.run(*command).lines[-1] for bench in (machine.card, machine.cores)]
        except SystemExit as failure:
            print(failure, file=sys.stderr)
            return ["failed", "", ""]
        scores = (f"{json.loads(result)['score_mean']:.5g}" for result in results)
        return [f"{run.process.seconds_to_first_generation:.0f}", *scores]

    with ThreadPoolExecutor(max(len(os.sched_getaffinity(0)) // 2, 1)) as pool:
        rows = dict(zip(machine.extent.presets, pool.map(row, machine.extent.presets), strict=True))
    return table(("Preset", "Start beside the others, s", "Score", "On the CPU"), rows)


def killed_and_resumed(machine: Machine) -> str:
    """Compare a run that is killed after its first checkpoint with one that is left alone."""
    card, options = machine.card, "cartpole --generations 400 --set checkpoint_seconds=0"
    whole, folder = card.jaxevo(options).folder, card.scratch / "killed"
    command = [*_JAXEVO, "train", *options.split(), *card.device_options, "--out", str(folder)]
    with subprocess.Popen(command, env=card.environment, stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr or () if line.startswith(b"gen 1 "))
        process.kill()
    card.run(*_JAXEVO, "resume", folder)
    champions = {(run / "champion.safetensors").read_bytes() for run in (whole, folder)}
    scores = {read_metrics(run / "metrics.csv")["mean_score"].tobytes() for run in (whole, folder)}
    is_same = len(champions) == len(scores) == 1
    return f"A killed run resumes to {'the same' if is_same else 'ANOTHER'} result."


def speeds(machine: Machine) -> str:
    """Time each layout. Its first generation's steps show whether it plays the same episodes."""
    rows = {}
    for preset in machine.extent.timed_presets:
        for population in machine.extent.populations:
            options = (
                f"{preset} --set population={population} --time-limit {machine.extent.seconds}"
            )
            peer = _peers_rate(machine, population) if preset == "cartpole" else ""
            for layout, choice in machine.layouts.items():
                name = f"`{preset}`, {population:,}, {layout}"
                try:
                    run = machine.card.jaxevo(f"{options} {choice}")
                except SystemExit as failure:
                    print(failure, file=sys.stderr)
                    rows[name] = ["failed", "", peer]
                    continue
                steps = run.metrics["steps"]
                rows[name] = [f"{steps[0]:,.0f}", number(run.rate(after=len(steps) // 2)), peer]
    header = "Steps in generation 1", "Steps/s, second half", "evosax + gymnax, padded"
    return table(("Preset, population, layout", *header), rows)


def _peers_rate(machine: Machine, population: int) -> str:
    if machine.peer is None:
        return ""
    generations, _ = machine.card.evosax(machine.peer, population)
    return number(statistics.median(row["padded"] / row["seconds"] for row in generations[1:]))


def sweep(machine: Machine) -> str:
    """Time a whole sweep of small runs."""
    settings = {"preset": "cartpole", "seeds": machine.extent.trials, "generations": 20}
    file = machine.card.scratch / "sweep.toml"
    file.write_text(tomli_w.dumps(settings))
    finished = machine.card.run(*_JAXEVO, "sweep", file, "--out", file.with_suffix(""))
    return f"A sweep of {machine.extent.trials} `cartpole` runs takes {finished.seconds:.1f} s."


def automatic_choice(machine: Machine) -> str:
    """Train a small run and a large one, and leave the platform to them."""
    rows = {}
    for population in dict.fromkeys(
        [min(machine.extent.populations), max(machine.extent.populations)]
    ):
        out = machine.card.scratch / f"auto-{population}"
        options = "--generations", 1, "--set", f"population={population}", "--out", out
        lines = machine.card.run(*_JAXEVO, "train", "cartpole", *options).lines
        rows[f"{population:,}"] = [line.strip() for line in lines if line.startswith("training on")]
    return table(("Population", "Its choice"), rows)


_PARTS: dict[str, Callable[[Machine], str]] = {
    "speeds": speeds,
    "resume": killed_and_resumed,
    "sweep": sweep,
    "auto": automatic_choice,
    "presets": every_preset,
}


def main(
    *, parts: tuple[str, ...] = tuple(_PARTS), peer: Path | None = None, dry_run: bool = False
) -> None:
    """Print a report in Markdown. Needs Linux.

    Args:
        parts: Which of speeds, resume, sweep, auto and presets to run.
        peer: A Python that has evosax and gymnax. By default, one is set up in the checkout.
        dry_run: Try a little of each part on one core, with no peer unless one is given.
    """
    if unknown := set(parts) - set(_PARTS):
        raise SystemExit(f"--parts: {min(unknown)} is none of {', '.join(_PARTS)}.")
    if not (dry_run or shutil.which("nvidia-smi")):
        raise SystemExit("This needs an NVIDIA GPU and its driver, and nvidia-smi was not found.")
    if peer is None and not dry_run and "speeds" in parts:
        peer = peer_python(gpu=True)
    with tempfile.TemporaryDirectory() as name:
        scratch, cache = Path(name), Path(name, "compiled")
        card, cores = Bench(scratch, 1 if dry_run else None, cache), Bench(scratch, 2, cache)
        machine = Machine(card, cores, peer and peer.absolute(), _DRY if dry_run else _WHOLE)
        query = "import jax; print(f'{jax.devices()[0].device_kind}, JAX {jax.__version__}')"
        print(card.run(sys.executable, "-c", query).lines[-1], flush=True)
        for part in parts:
            print(_PARTS[part](machine), end="\n\n", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
