"""Train presets against the clock, and score each champion on unseen games."""

import tempfile
from pathlib import Path

import numpy as np
import tyro

from experiments.reproduce.study import swept
from experiments.reproduce.tables import table

# The time limit, and the number of seeds.
RUNS = {
    "snake": (30, 10),
    "snake-20": (120, 10),
    "snake-32": (300, 5),
    "snake-rays": (60, 3),
    "flappy": (10, 3),
    "flappy-gl": (30, 3),
    "flappy-neat": (10, 5),
    "snake-neat": (20, 10),
    "flappy-gl-qlearning": (60, 3),
}


def _range(values: list[float], form: str) -> str:
    return f"{np.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def main(*, presets: tuple[str, ...] = tuple(RUNS), seeds: int | None = None) -> None:
    """Print a Markdown table of medians and ranges over the seeds.

    Args:
        presets: Which presets to train.
        seeds: How many seeds of each, from 0, in place of the usual number.
    """
    rows = {}
    for preset in presets:
        limit, count = RUNS[preset][0], seeds or RUNS[preset][1]
        with tempfile.TemporaryDirectory() as scratch:
            runs = swept({"preset": preset, "seeds": count, "time_limit": limit}, Path(scratch))
        results = [run.champion.evaluate(1000) for run in runs]
        wins = _range([result.win_rate for result in results], ".1%")
        scores = _range([result.score_mean for result in results], ",.1f")
        rows[f"`{preset}`"] = [str(limit), str(count), wins, scores]
    print(table(("Preset", "Seconds", "Seeds", "Games won", "Mean score"), rows))


if __name__ == "__main__":
    tyro.cli(main)
