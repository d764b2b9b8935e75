"""The individuals that MAP-Elites or NSGA-II keeps, and their file."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxevo.algorithms import NSGA2
from jaxevo.errors import JaxevoError
from jaxevo.training.champion import Champion
from jaxevo.training.player import Player, player_details, read_player
from jaxevo.training.storage import reading_arrays, write_arrays

ARCHIVE_FILE = "archive.safetensors"


@dataclasses.dataclass(frozen=True, eq=False)
class Elites:
    """A map's filled cells, or a Pareto front in the order of its first trait.

    `places` has a row for each elite: its cell's indices, or its number on the front. A map also
    has `ranges`, each cut into `cells`. The figures are those that the elites earned in training.
    """

    player: Player
    generation: int
    names: list[str]
    ranges: list[list[float]]
    cells: int
    genomes: np.ndarray = dataclasses.field(repr=False)
    fitness: np.ndarray = dataclasses.field(repr=False)
    traits: np.ndarray = dataclasses.field(repr=False)
    places: np.ndarray = dataclasses.field(repr=False)

    def champion(self, place: Sequence[int]) -> Champion:
        """Return the elite at a place, to evaluate, watch or save."""
        if len(place) != self.places.shape[1] or not len(self.places):
            raise JaxevoError(
                f"elite: this archive's places have {self.places.shape[1]} numbers each."
            )
        distances = abs(self.places - np.array([place])).sum(axis=1)
        if distances.min():
            nearest = ",".join(map(str, self.places[distances.argmin()]))
            raise JaxevoError(
                f"elite: nobody is at {','.join(map(str, place))}. The nearest is at {nearest}."
            )
        return Champion(
            self.player, self.genomes[distances.argmin()], self.generation, np.nan, np.nan
        )


def write_archive(
    path: Path, player: Player, generation: int, algorithm: Any, archive: Any
) -> None:
    """Store the elites of an algorithm's archive."""
    rows = np.flatnonzero(np.isfinite(archive.fitness))
    ranges, cells = getattr(algorithm, "ranges", ()), getattr(algorithm, "cells", 0)
    if isinstance(algorithm, NSGA2):
        gains = archive.traits[rows] * algorithm.signs
        is_beaten = [
            ((gains >= own).all(axis=1) & (gains > own).any(axis=1)).any() for own in gains
        ]
        rows = rows[np.logical_not(is_beaten)]
        rows = rows[np.unique(archive.traits[rows], axis=0, return_index=True)[1]]
        places = np.arange(len(rows))[:, None]
    else:
        places = np.stack(np.unravel_index(rows, (cells,) * len(ranges)), axis=1)
    arrays = {name: column[rows] for name, column in archive._asdict().items()} | {"places": places}
    grid = {
        "generation": generation,
        "names": algorithm.trait_names,
        "ranges": ranges,
        "cells": cells,
    }
    write_arrays(path, "archive", arrays, player_details(player) | grid)


def load_archive(folder: str | os.PathLike[str], game: str | None = None) -> Elites:
    """Open the archive that a run saved last. `game` is as for `load`."""
    path = Path(folder, ARCHIVE_FILE)
    if not path.is_file():
        raise JaxevoError(
            f"{folder} holds no archive. Give the folder of a map_elites or nsga2 run."
        )
    with reading_arrays(path, "archive") as (arrays, details):
        grid: Any = {key: details[key] for key in ("generation", "names", "ranges", "cells")}
        return Elites(read_player(path, details, game), **(grid | arrays))
