"""Time every preset, algorithm and command, at the usual size and at others."""

import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Literal

import tyro

import jaxevo
from experiments.benchmarks.contenders import HERE, Bench
from experiments.benchmarks.presets import installed_presets
from experiments.reproduce.tables import number, table
from jaxevo import registry

EXAMPLES = HERE.parent / "examples"
_SECONDS = 2
_UNTUNED = {
    "Snake, population 10": "snake --set population=10",
    "Snake, population 100,000": "snake --set population=1e5",
    "Snake, board 7": "snake --set game.size=7",
    "Snake with rays, board 32": "snake-rays --set game.size=32",
    "Snake, hidden [64, 64]": "snake --set policy.hidden=[64,64]",
    "Snake, hidden [8, 8, 8, 8]": "snake --set policy.hidden=[8,8,8,8]",
    "Snake, memory 4": "snake --set policy.memory=4",
    "CartPole, population 10": "cartpole --set population=10",
    "CartPole, population 1,000,000": "cartpole --set population=1e6",
    "CartPole, hidden [32, 32]": "cartpole --set policy.hidden=[32,32]",
    "CartPole, hidden [256, 256]": "cartpole --set policy.hidden=[256,256]",
    "Jumpers, tower12": "jumpers --set game.scene=tower12",
    "Jumpers, the fort": f"jumpers --set game.scene={EXAMPLES}/scenes/fort.json",
    "XPilot attack, the cavern": f"xpilot-attack --set game.map={EXAMPLES}/maps/cavern.xp",
}


def _training(bench: Bench, options: str) -> list[str]:
    run = bench.jaxevo(f"{options} --time-limit {_SECONDS}")
    start = run.process.seconds_to_first_generation - run.metrics["seconds"][0]
    return [f"{start:.1f}", number(run.rate())]


def _at_population(options: str, config: jaxevo.Config, population: int) -> str:
    is_fixed = "population" in config.unused_settings
    return options if is_fixed else f"{options} --set population={population}"


def presets(bench: Bench) -> str:
    """A local search's population is fixed, so its second figure is a repeat."""
    rows = {}
    for name in installed_presets():
        config = jaxevo.load_config(name)
        larger = _at_population(name, config, 10 * config.population)
        rows[f"`{name}`"] = [*_training(bench, name), _training(bench, larger)[1]]
    return table(("Preset", "Start, s", "Steps/s", "At ten times the population"), rows)


def algorithms(bench: Bench) -> str:
    """Each with its defaults, on Snake."""
    rows = {}
    for name in registry.built_in("algorithm"):
        if not registry.built_in("algorithm")[name].startswith("jaxevo.algorithms."):
            continue
        settings = {"algorithm.name": name}
        if name == "queue_ga":
            settings["algorithm.mutation.name"] = "gaussian"
        options = " ".join(["snake", *(f"--set {key}={value}" for key, value in settings.items())])
        config = jaxevo.load_config("snake", settings)
        usual, larger = (_at_population(options, config, size) for size in (400, 4000))
        rows[f"`{name}`"] = [*_training(bench, usual), _training(bench, larger)[1]]
    return table(("On Snake", "Start, s", "Steps/s, population 400", "4,000"), rows)


def inputs(bench: Bench) -> str:
    """Sizes and scenes to which nothing was tuned."""
    rows = {name: _training(bench, options) for name, options in _UNTUNED.items()}
    return table(("Input", "Start, s", "Steps/s"), rows)


def commands(bench: Bench) -> str:
    """Whole commands, first with an empty compile cache, and then again."""
    run, out = bench.jaxevo("snake --generations 300").folder, bench.scratch
    rows = {}
    for command in (
        "--help",
        "list",
        "train cartpole --generations 1 --out {out}/{turn}",
        "train xpilot --generations 1 --out {out}/duel{turn}",
        "resume {run}",
        "eval {run}",
        "eval {run} --episodes 10000",
        "eval {run} --episodes 100 --record {out}/a.json",
        "watch {run} --out {out}/a.gif",
        "plot {run} --out {out}/a.png",
        "export {run} --out {out}/a.onnx",
        "check snake",
        "landscape tower3",
        "landscape tower3 --angles 150 --forces 100",
    ):
        cached, times = Bench(out, bench.cores, Path(tempfile.mkdtemp(dir=out))), []
        for turn in ("first", "again"):
            began = time.perf_counter()
            words = command.format(run=run, out=out, turn=turn).split()
            cached.run(sys.executable, "-m", "jaxevo", *words)
            times.append(f"{time.perf_counter() - began:.1f}")
        shown = command.replace("{run}", "RUN").replace("{out}/a", "a").partition(" --out {")[0]
        rows[f"`{shown}`"] = times
    return table(("Command", "First, s", "Again, s"), rows)


def main(part: Literal["presets", "algorithms", "inputs", "commands"], /) -> None:
    """Print a Markdown table. Needs Linux.

    Args:
        part: What to time.
    """
    timed = {"presets": presets, "algorithms": algorithms, "inputs": inputs, "commands": commands}
    with tempfile.TemporaryDirectory() as scratch:
        print(timed[part](Bench(Path(scratch), len(os.sched_getaffinity(0)))))


if __name__ == "__main__":
    tyro.cli(main)
