"""A sample of a run's latest generation, kept so that it can be watched."""

import dataclasses
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.game import lined_up
from jaxevo import notebook, plugins
from jaxevo.champions import Blueprint
from jaxevo.champions.blueprint import Given, given_code
from jaxevo.errors import JaxevoError
from jaxevo.evaluation import Scores
from jaxevo.genomes.feasibility import is_infeasible
from jaxevo.runs.folder import RunFolder
from jaxevo.storage import reading_arrays, write_arrays

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LARGEST_SAMPLE = 400
_MOST_SAMPLED_GENES = 2**20


class Sample(NamedTuple):
    """The first individuals of a generation. `keys` are raw words."""

    genomes: Array
    fitness: Array
    scores: Array
    keys: Array
    played: Array

    @staticmethod
    def size(population: int, genes: int) -> int:
        """Return how many individuals of such a population it holds."""
        return max(min(population, _LARGEST_SAMPLE, _MOST_SAMPLED_GENES // genes), 1)

    @staticmethod
    def blank(population: int, genes: int) -> "Sample":
        """Return room for the sample of such a population."""
        size = Sample.size(population, genes)
        figures, keys = jnp.zeros(size), jnp.zeros((size, 2), np.uint32)
        return Sample(jnp.zeros((size, genes)), figures, figures, keys, jnp.ones(size, bool))

    @staticmethod
    def of(genomes: Array, scores: Scores) -> "Sample":
        """Take the sample of a scored population."""
        blank = Sample.blank(*genomes.shape)
        keys = blank.keys if scores.keys is None else jax.random.key_data(scores.keys)
        played = blank.played if scores.played is None else scores.played
        whole = Sample(genomes, scores.fitness, scores.score, keys, played)
        return jax.tree.map(lambda new, room: new[: len(room)].astype(room.dtype), whole, blank)


@dataclasses.dataclass(frozen=True, eq=False)
class Generation:
    """A sample of one generation: its first individuals, up to 400, in population order.

    Attributes:
        blueprint: The saved description of the game and policy, or of the fitness function, that
            the genomes belong to.
        number: The number of the generation.
        genomes: The individuals' genomes, of shape [individuals, genes].
        fitness: Their fitness, of shape [individuals].
        keys: The raw data of the random key of each individual's first training episode.
    """

    blueprint: Blueprint = dataclasses.field(repr=False)
    number: int
    genomes: np.ndarray = dataclasses.field(repr=False)
    fitness: np.ndarray = dataclasses.field(repr=False)
    keys: np.ndarray = dataclasses.field(repr=False)

    @property
    def game(self) -> Any:
        """The game as these individuals played it, with any setting that differs among them.

        For a fitness function, this is the config's `problem`.
        """
        encoding = self.blueprint.encoding
        return lined_up(encoding.game, len(self.genomes)) if encoding.game else encoding.problem

    @property
    def policy(self) -> Any:
        """The policy that the genomes encode."""
        return self.blueprint.encoding.space

    @property
    def infeasible(self) -> np.ndarray:
        """Whether each individual breaks a constraint. In a run without any, none does."""
        is_constrained = bool(self.blueprint.player.get("problem", {}).get("constraints"))
        return is_constrained & np.isfinite(self.fitness) & is_infeasible(self.fitness)

    def plot(self, theme: plugins.Theme = "dark") -> "Figure":
        """Return a Matplotlib figure of fitness against rank, in a "dark" or "light" theme."""
        return plugins.viewer().generation_figure(self, theme)

    def _repr_html_(self) -> str:
        fittest = np.argsort(-self.fitness, kind="stable")[: notebook.MOST_ROWS]
        is_barred = self.infeasible
        rows = [
            [
                rank,
                place,
                "infeasible" if is_barred[place] else self.fitness[place],
                self.blueprint.in_own_form(self.genomes[place]),
            ]
            for rank, place in enumerate(fittest, 1)
        ]
        caption = f"The fittest of {len(self.fitness)} individuals of generation {self.number:,}"
        table = notebook.table(["rank", "index", "fitness", "genome"], rows, caption)
        return table + notebook.picture(self.plot("light"), "fitness by rank")


def write_generation(path: Path, blueprint: Blueprint, number: int, sample: Sample) -> None:
    """Store a sample of generation `number`."""
    genomes, fitness, _, keys, played = map(np.asarray, sample)
    arrays = {"genomes": genomes[played], "fitness": fitness[played], "keys": keys[played]}
    write_arrays(path, "generation", arrays, blueprint.details | {"generation": number})


def load_generation(
    folder: str | os.PathLike[str], game: Any = None, policy: Any = None
) -> Generation:
    """Open the generation that a run saved last, even as it trains. The rest is as for `load`."""
    return read_generation(RunFolder(Path(folder)), given_code(game, policy))


def read_generation(folder: RunFolder, given: Given) -> Generation:
    """Open a run's latest generation."""
    if not folder.generation.is_file():
        raise JaxevoError(
            f"{folder.path} holds no saved generation. Give a run folder, and let its run play one."
        )
    with reading_arrays(folder.generation, "generation") as (arrays, details):
        blueprint = Blueprint.read(folder.generation, details, given)
        return Generation(blueprint, details["generation"], **arrays)
