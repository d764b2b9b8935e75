"""tries.csv: every individual that a run has scored, for runs small enough to log them all."""

from pathlib import Path

import jax
import numpy as np

from jaxevo.genomes import NamedGenes, Space
from jaxevo.runs.generation import Sample
from jaxevo.storage import append_csv, replacing

Try = dict[str, float]
_OWN_COLUMNS = ("generation", "score", "fitness")


def tries_of(space: Space, generation: int, sample: Sample, sign: int) -> list[Try]:
    """Return a row for each individual of a generation."""

    def named(genome: np.ndarray) -> Try:
        if isinstance(space, NamedGenes):
            genes = space.constants(genome).items()
            return {f"gene_{name}" if name in _OWN_COLUMNS else name: gene for name, gene in genes}
        return {f"gene_{index}": gene for index, gene in enumerate(genome.tolist())}

    genomes, fitness, scores, _, played = jax.device_get(sample)
    return [
        {"generation": generation, **named(genome), "score": sign * score, "fitness": value}
        for genome, value, score in zip(
            genomes[played], fitness[played].tolist(), scores[played].tolist(), strict=True
        )
    ]


def written(value: float | str, digits: int) -> str:
    """Write a number, or a `Choice`'s text. Any but a plain word is quoted, so it stays text."""
    if isinstance(value, str):
        return value if value.isidentifier() else repr(value)
    return f"{value:.{digits}g}"


def append_tries(path: Path, rows: list[Try], precision: int | None) -> None:
    """Add rows, with as many digits as their precision has."""
    digits = 17 if precision == 64 else 9
    if rows:
        cells = ([written(value, digits) for value in row.values()] for row in rows)
        append_csv(path, list(rows[0]), cells)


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
