"""Time NEAT beside neat-python, and see how much memory it takes. Needs Linux."""

import json
import sys
import tempfile
from pathlib import Path

import tyro

from experiments.benchmarks.contenders import HERE, Bench
from experiments.benchmarks.neat_python import GENERATIONS, POPULATION
from experiments.reproduce.tables import number, table

_NEAT = "--set algorithm.name=neat"
_OURS = {
    "xor": str(HERE.parent / "examples" / "xor.toml"),
    "cartpole": f"cartpole {_NEAT} --set population={POPULATION}",
}
_OTHER_INPUTS = {
    "`flappy-neat`": "flappy-neat --time-limit 2",
    "`snake-neat`": "snake-neat --time-limit 2",
    "CartPole, recurrent": f"cartpole {_NEAT} --set policy.recurrent=true --time-limit 2",
    "CartPole, 10,000 genomes with room for 500 connections": (
        f"cartpole {_NEAT} --set population=10000 --set policy.max_connections=500 --generations 10"
    ),
}


def main(*, seeds: int = 3) -> None:
    """Print two Markdown tables.

    Args:
        seeds: How many runs each side makes of each task.
    """
    versus, others = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), 1)
        for task, options in _OURS.items():
            limit = f"--generations {GENERATIONS[task]}"
            runs = [bench.jaxevo(f"{options} {limit} --seed {n}").metrics for n in range(seeds)]
            ours = {name: sum(run[name][-1] for run in runs) for name in ("seconds", "steps")}
            peer = json.loads(
                bench.run(sys.executable, HERE / "neat_python.py", task, seeds).lines[-1]
            )
            works = [
                seeds * GENERATIONS[task] if task == "xor" else one["steps"] for one in (ours, peer)
            ]
            rates = works[0] / ours["seconds"], works[1] / peer["seconds"]
            name = "XOR, generations/s" if task == "xor" else "CartPole, steps/s"
            versus[name] = [*map(number, rates), f"{rates[0] / rates[1]:.1f}"]
        for name, options in _OTHER_INPUTS.items():
            run = bench.jaxevo(options)
            start, peak = run.process.seconds_to_first_generation, run.process.peak_gib
            others[name] = [f"{start:.1f}", number(run.rate()), f"{peak:.2f}"]
    print(table(("One core", "jaxevo", "neat-python", "Ratio"), versus), end="\n\n")
    print(table(("One core", "Start, s", "Steps/s", "Peak GiB"), others))


if __name__ == "__main__":
    tyro.cli(main)
