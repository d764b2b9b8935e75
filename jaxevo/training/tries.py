"""tries.csv: every individual that a run has scored, for runs small enough to log them all."""

import csv
from pathlib import Path
from typing import Any

import jax

from jaxevo.training.storage import replacing
from jaxevo.training.trainer import Sample


def tries_of(space: Any, generation: int, sample: Sample, sign: int) -> list[dict[str, float]]:
    """Return a row for each individual of a generation."""
    genomes, fitness, scores, _, played = jax.device_get(sample)
    named = getattr(
        space, "constants", lambda genome: {f"gene_{i}": g for i, g in enumerate(genome.tolist())}
    )
    return [
        {
            "generation": generation,
            **named(genome),
            "score": sign * float(score),
            "fitness": float(value),
        }
        for genome, value, score in zip(
            genomes[played], fitness[played], scores[played], strict=True
        )
    ]


def append_tries(path: Path, rows: list[dict[str, float]]) -> None:
    """Add rows, with a header if they are the first."""
    with path.open("a", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        if rows and not file.tell():
            writer.writerow(rows[0])
        writer.writerows([f"{value:.9g}" for value in row.values()] for row in rows)


def keep_tries(path: Path, generations: int) -> None:
    """Cut the file back to a checkpoint's generation, after which a killed run may have gone on."""
    if not path.exists():
        return
    *lines, _unfinished = path.read_bytes().split(b"\n")
    with replacing(path) as file:
        for line in lines:
            first = line.partition(b",")[0]
            if not first.isdigit() or int(first) <= generations:
                file.write(line + b"\n")
