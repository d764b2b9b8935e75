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
    """A run's results. Its methods read its folder.

    Attributes:
        folder: The run folder.
        champion: The best that it has found.
        generations: How many it has played.
        steps: Its live steps in training, or the calls of its function.
        seconds: Its time, without start-up and compilation.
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
        """Its settings. No code is run for them that was not given to `train` or `load_run`."""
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
        """The champion's genome, in the form that its function took."""
        return self.champion.solution

    def metrics(self) -> dict[str, np.ndarray]:
        """Return the columns of metrics.csv, each with a value for each generation."""
        return read_metrics(self._files.metrics)

    def history(self) -> list[Champion]:
        """Return earlier champions, oldest first: up to two for each doubling of the generation."""
        return read_history(self._files.history, {}, self.champion.blueprint)

    def last_generation(self) -> Generation:
        """Return the first 400 individuals of the last generation, with their fitness."""
        generation = read_generation(self._files, {})
        return dataclasses.replace(generation, blueprint=self.champion.blueprint)

    def archive(self) -> SavedArchive:
        """Return the elites that an algorithm such as `map_elites` or `nsga2` has kept."""
        return dataclasses.replace(read_archive(self._files, {}), blueprint=self.champion.blueprint)

    def plot(self, by: Axis = "generation", **options: Any) -> "Figure":
        """Return a Matplotlib figure of its scores. The arguments are those of `jaxevo.plot`."""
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
    """Open a run without training it, and without running any code that it names.

    Args:
        folder: The run folder. The run may be under way.
        game: As for `load`. It is needed only to play a champion.
        policy: Likewise.
        like: As for `load`: a pytree whose form the run's `best` is to take.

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
