"""The individuals that an algorithm such as MAP-Elites or NSGA-II keeps, and their file."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxevo import notebook, plugins
from jaxevo.algorithms.algorithm import Elites
from jaxevo.champions import Blueprint, Champion
from jaxevo.champions.blueprint import Given, given_code
from jaxevo.errors import JaxevoError
from jaxevo.runs.folder import RunFolder
from jaxevo.storage import reading_arrays, write_arrays

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclasses.dataclass(frozen=True, eq=False)
class SavedArchive:
    """The elites that a quality-diversity or multi-objective algorithm has kept.

    They are the filled cells of a grid, or a Pareto front sorted by its first trait.

    Attributes:
        blueprint: The saved description of the game and policy, or of the fitness function, that
            the genomes belong to.
        generation: The generation in which the archive was saved.
        names: The names of the traits, which are the grid's descriptors or the front's objectives.
        ranges: For a grid, the [low, high] range of each trait.
        cells: For a grid, the number of cells along each trait. It is 0 for a Pareto front.
        genomes: The elites' genomes, of shape [elites, genes].
        fitness: Their fitness in training, of shape [elites].
        traits: Their traits in training, of shape [elites, traits].
        places: One row for each elite, with its cell's indices or its position on the front.
    """

    blueprint: Blueprint = dataclasses.field(repr=False)
    generation: int
    names: list[str]
    ranges: list[list[float]]
    cells: int
    genomes: np.ndarray = dataclasses.field(repr=False)
    fitness: np.ndarray = dataclasses.field(repr=False)
    traits: np.ndarray = dataclasses.field(repr=False)
    places: np.ndarray = dataclasses.field(repr=False)

    @property
    def solutions(self) -> list[Any]:
        """Each elite's genome, in the form that the fitness function takes."""
        return [self.blueprint.in_own_form(genome) for genome in self.genomes]

    def champion(self, place: Sequence[int]) -> Champion:
        """Return the elite at `place`, a row of `places`, as a `Champion` to evaluate or save."""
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
        return Champion(self.blueprint, self.genomes[distances.argmin()], self.generation)

    def plot(self, theme: plugins.Theme = "dark") -> "Figure":
        """Return a Matplotlib figure of the grid or the front, in a "dark" or "light" theme."""
        return plugins.viewer().archive_figure(self, theme)

    def _repr_html_(self) -> str:
        count = len(self.places)
        if self.cells:
            shown, which = np.argsort(-self.fitness)[: notebook.MOST_ROWS], "The fittest"
        else:
            places = np.linspace(0, count - 1, min(count, notebook.MOST_ROWS))
            shown, which = places.astype(int), "Some"
        rows = [
            [",".join(map(str, self.places[row])), self.fitness[row], *self.traits[row]]
            for row in shown
        ]
        caption = f"{which} of {count:,} elites"
        table = notebook.table(["place", "fitness", *self.names], rows, caption)
        return table + notebook.picture(self.plot("light"), "the archive's elites")


def write_archive(
    path: Path, blueprint: Blueprint, generation: int, names: Sequence[str], elites: Elites
) -> None:
    """Store an archive, whose traits have these names."""
    arrays = elites._asdict()
    grid = {"names": names, "ranges": arrays.pop("ranges"), "cells": arrays.pop("cells")}
    write_arrays(path, "archive", arrays, blueprint.details | {"generation": generation} | grid)


def load_archive(
    folder: str | os.PathLike[str], game: Any = None, *, policy: Any = None
) -> SavedArchive:
    """Load the latest archive of a run whose algorithm keeps one, such as MAP-Elites or NSGA-II.

    Args:
        folder: The run folder.
        game: The run's game, if it is your own, in any form that `load` takes. It is needed only to
            play an elite.
        policy: The run's policy, if it is your own. It too is needed only to play an elite.
    """
    return read_archive(RunFolder(Path(folder)), given_code(game, policy))


def read_archive(folder: RunFolder, given: Given) -> SavedArchive:
    """Open a run's archive."""
    if not folder.archive.is_file():
        raise JaxevoError(
            f"{folder.path} holds no archive. Give the folder of a run whose algorithm keeps "
            "one, such as map_elites, cma_mae or nsga2."
        )
    with reading_arrays(folder.archive, "archive") as (arrays, details):
        grid: Any = {key: details[key] for key in ("generation", "names", "ranges", "cells")}
        return SavedArchive(Blueprint.read(folder.archive, details, given), **(grid | arrays))
