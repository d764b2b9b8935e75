"""The run folder: its files, and who may write them."""

import contextlib
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

from jaxevo.config.stored import CHAMPION_FILE, CONFIG_FILE, START_FILE
from jaxevo.errors import JaxevoError, how_to_resume, option
from jaxevo.storage import locked, make_folder
from jaxevo.storage.files import LOCK_FILE

SWEEP_FILE = "sweep.json"
_SECONDS_BETWEEN_LOOKS = 0.05


class RunFolder:
    """The files of one run. Their paths are absolute, since a user's code may change directory."""

    def __init__(self, path: Path) -> None:
        self.path, self.home = path, path.absolute()
        self.config = self.home / CONFIG_FILE
        self.start = self.home / START_FILE
        self.metrics = self.home / "metrics.csv"
        self.tries = self.home / "tries.csv"
        self.champion = self.home / CHAMPION_FILE
        self.history = self.home / "history.safetensors"
        self.generation = self.home / "generation.safetensors"
        self.archive = self.home / "archive.safetensors"
        self.checkpoint = self.home / "checkpoint.safetensors"

    @property
    def preparations(self) -> list[Path]:
        """The files that are written before any training."""
        return [self.config, self.start]

    @property
    def files(self) -> list[Path]:
        """All of its files, in the order of writing: the checkpoint is never ahead of the rest."""
        logs = self.metrics, self.tries
        saves = self.champion, self.history, self.generation, self.archive, self.checkpoint
        return [*self.preparations, *logs, *saves]

    @staticmethod
    def existing(path: Path) -> "RunFolder":
        """Return the folder of a run that has been started."""
        folder = RunFolder(path)
        if (path / SWEEP_FILE).is_file():
            raise JaxevoError(
                f"{path} is a sweep's folder. Give one of the runs in {path / 'trials'}, or run "
                "the same sweep again to go on with it."
            )
        if not folder.config.is_file():
            raise JaxevoError(f"{path} is not a run folder: it has no {folder.config.name}.")
        return folder

    @staticmethod
    def unused(stem: Path) -> "RunFolder":
        """Make the first of `stem`, `stem`-2, `stem`-3 and so on that does not exist."""
        for number in itertools.count(1):
            path = stem if number == 1 else stem.with_name(f"{stem.name}-{number}")
            if not path.exists() and make_folder(path):
                break
        return RunFolder(path)

    def require_unused(self) -> None:
        """Raise `JaxevoError` if a new run here would overwrite anything."""
        for file in (self.home / SWEEP_FILE, *self.files):
            if file.exists():
                raise JaxevoError(
                    f"{self.path} already holds a run ({file.name}). Choose another folder with "
                    f"{option('out')}, or go on with that run by `{how_to_resume(self.path)}`."
                )

    @contextlib.contextmanager
    def created(self, *, is_ours: bool) -> Iterator[None]:
        """Hold the folder of a new run. If that fails before it has any result, leave nothing."""
        is_ours = make_folder(self.home) or is_ours
        with self.locked():
            self.require_unused()  # another process may have got here first
            home = self.home.stat()
            try:
                yield
            except Exception:
                if self.home.is_dir() and self.home.stat().st_ino == home.st_ino:
                    self._remove_if_untrained(is_ours)
                raise

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Keep other processes out."""
        return locked(self.home)

    @property
    def holds_results(self) -> bool:
        """Whether it has any file but those that are written before training."""
        harmless = [*self.preparations, self.home / LOCK_FILE]
        return any(file not in harmless for file in self.home.iterdir())

    def _remove_if_untrained(self, is_ours: bool) -> None:
        if not any(file.exists() for file in self.files if file not in self.preparations):
            with contextlib.suppress(OSError):
                for file in (*self.preparations, self.home / LOCK_FILE):
                    file.unlink(missing_ok=True)
                if is_ours:
                    self.home.rmdir()

    def wait_for_generation(self) -> None:
        """Wait while a process that has saved no generation yet is training here."""
        while not self.generation.exists():
            try:
                with self.locked():
                    return
            except JaxevoError as error:
                if error.__cause__:  # the folder cannot be written, so nothing trains there
                    return
            time.sleep(_SECONDS_BETWEEN_LOOKS)
