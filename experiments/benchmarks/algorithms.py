"""Our algorithms' own cost and progress, beside evosax's."""

import json
import sys
import tempfile
from pathlib import Path

import tyro

from experiments.benchmarks.ask_tell import EVOSAX_NAMES
from experiments.benchmarks.contenders import HERE, Bench, peer_python

GENERATIONS = {400: 200, 4096: 20, 65_536: 4}


def main(*, gpu: bool = False, populations: tuple[int, ...] = tuple(GENERATIONS)) -> None:
    """Print a Markdown table. Needs Linux.

    Args:
        gpu: Use one CUDA GPU, in place of one core.
        populations: Which to try.
    """
    pythons = {"jaxevo": Path(sys.executable), "evosax": peer_python(gpu=gpu)}
    print(
        "| Algorithm | Population | ms a generation | evosax's | Ratio "
        "| Generations | Best cost | evosax's |"
    )
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), None if gpu else 1)
        for population in populations:
            generations = GENERATIONS.get(population, 10)
            outputs = [
                bench.run(
                    python, HERE / "ask_tell.py", library, generations, population, *EVOSAX_NAMES
                )
                for library, python in pythons.items()
            ]
            rows = ([json.loads(line) for line in out.lines if line[0] == "{"] for out in outputs)
            for ours, theirs in zip(*rows, strict=True):
                times = " | ".join(f"{1000 * side['seconds']:,.1f}" for side in (ours, theirs))
                print(
                    f"| `{ours['name']}` | {population:,} | {times} "
                    f"| {theirs['seconds'] / ours['seconds']:.1f} | {generations} "
                    f"| {ours['best']:.3g} | {theirs['best']:.3g} |",
                    flush=True,
                )


if __name__ == "__main__":
    tyro.cli(main)
