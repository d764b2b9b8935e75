"""A run's results, as Python has them."""

import dataclasses
import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxevo import notebook
from jaxevo.champions import Champion
from jaxevo.champions.blueprint import Given, given_code
from jaxevo.champions.champion import read_champion
from jaxevo.config import Config
from jaxevo.config.code import trusted_code
from jaxevo.config.files import build_config
from jaxevo.config.stored import StoredConfig
from jaxevo.config.tables import UntrustedCodeError
from jaxevo.errors import JaxevoError
from jaxevo.runs.archive import SavedArchive, read_archive
from jaxevo.runs.folder import RunFolder
from jaxevo.runs.generation import Generation, read_generation
from jaxevo.runs.history import read_history
from jaxevo.runs.metrics import read_metrics
from jaxevo.runs.plotting import Axis, plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TOTALS = ("generation", "steps", "seconds")


@dataclasses.dataclass(frozen=True)
class Run:
    """The results of a training run. Its methods read the files in the run folder.

    Attributes:
        folder: The run folder.
        champion: The best candidate that the run has validated.
        generations: The number of generations completed.
        steps: The number of game steps played in training, or of calls of a fitness function.
        seconds: The time taken, not counting start-up and compilation.
    """

    folder: Path
    champion: Champion = dataclasses.field(repr=False)
    generations: int
    steps: int
    seconds: float
    _files: RunFolder = dataclasses.field(repr=False, compare=False)
    _code: Given = dataclasses.field(repr=False, compare=False)

    @functools.cached_property
    def config(self) -> Config:
        """The run's settings. Loading them runs no code but that given to `train` or `load_run`."""
        table = StoredConfig.read(self._files.home).with_code(self._code, runs_files=False)
        try:
            return build_config(table, chosen=())
        except UntrustedCodeError as error:
            file = str(self.folder / "config.toml")
            advice = f"If you trust it, call jaxevo.load_config({file!r})"
            if error.name.startswith("<python>"):
                advice = f"Read its settings in {file}"
            raise JaxevoError(
                f"this run's {error.key} is {error.name}, and opening a run runs no code. {advice}."
            ) from None

    @property
    def best(self) -> Any:
        """The champion's genome, in the form that the fitness function takes."""
        return self.champion.solution

    def metrics(self) -> dict[str, np.ndarray]:
        """Return the columns of `metrics.csv` by name, as arrays with one value per generation."""
        return read_metrics(self._files.metrics)

    def history(self) -> list[Champion]:
        """Return a selection of the run's champions, oldest first.

        It holds up to two champions for each doubling of the generation number.
        """
        return read_history(self._files.history, {}, self.champion.blueprint)

    def last_generation(self) -> Generation:
        """Return the last generation's first individuals, up to 400, with their fitness."""
        generation = read_generation(self._files, {})
        return dataclasses.replace(generation, blueprint=self.champion.blueprint)

    def archive(self) -> SavedArchive:
        """Return the elites that an algorithm such as `map_elites` or `nsga2` has kept."""
        return dataclasses.replace(read_archive(self._files, {}), blueprint=self.champion.blueprint)

    def plot(self, by: Axis = "generation", **options: Any) -> "Figure":
        """Return a Matplotlib figure of the learning curves, with the options of `jaxevo.plot`."""
        return plot(self._files.home, by=by, **options)

    def _repr_html_(self) -> str:
        header = ["generations", "steps", "seconds", "champion's score", "its generation"]
        row: list[Any] = [f"{self.generations:,}", f"{self.steps:,}", f"{self.seconds:.1f}"]
        row += [self.champion.validation_score, f"{self.champion.generation:,}"]
        curves = notebook.picture(self.plot(theme="light"), "the run's learning curves")
        return notebook.table(header, [row], f"The run in {self.folder}") + curves


def load_run(
    folder: str | os.PathLike[str], game: Any = None, *, policy: Any = None, like: Any = None
) -> Run:
    """Load a run's results, without training it or executing any code that it names.

    Args:
        folder: The run folder. The run may still be training.
        game: The run's game, if it is your own, in any form that `load` takes. It is needed only to
            play a champion.
        policy: The run's policy, if it is your own. It too is needed only to play a champion.
        like: A pytree whose structure the run's `best` should have, as in `load`.

    Raises:
        JaxevoError: The folder holds no run with a champion, or is damaged.
    """
    return open_run(RunFolder.existing(Path(folder)), given_code(game, policy, like))


def open_run(folder: RunFolder, given: Given, lent: Given | None = None) -> Run:
    """Open a run, with code as for `Blueprint.read`."""
    metrics = read_metrics(folder.metrics)
    generations, steps, seconds = (metrics[name][-1].item() for name in _TOTALS)
    champion = read_champion(folder.champion, given, lent)
    code = trusted_code(champion.blueprint.player) | trusted_code(lent or {})
    return Run(folder.path, champion, generations, steps, seconds, folder, code)
