"""The sweep folder: what it was started with, and a journal of the trials that have ended."""

import contextlib
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from jaxevo.config.stored import CHAMPION_FILE, CONFIG_FILE
from jaxevo.config.tables import Table
from jaxevo.errors import JaxevoError, option, shown_path
from jaxevo.runs.folder import SWEEP_FILE, RunFolder
from jaxevo.storage import (
    locked,
    make_folder,
    replacing,
    require_known_format,
    strict_json,
    updating,
)
from jaxevo.storage.files import LOCK_FILE
from jaxevo.sweeps.manifest import as_text, first_change
from jaxevo.sweeps.spreadsheet import read_csv
from jaxevo.sweeps.trial import TrialResult

Journal = dict[tuple[int, int], TrialResult]  # by rung and trial


class SweepFolder:
    """The files of one sweep."""

    def __init__(self, path: Path) -> None:
        self.path, self.home = path, path.absolute()
        self.manifest = self.home / SWEEP_FILE
        self.journal = self.home / "journal.jsonl"
        self.trials = self.home / "trials"
        self.results = self.home / "results.csv"
        self.ranking = self.home / "ranking.csv"
        self.effects = self.home / "effects.png"
        self.champion = self.home / CHAMPION_FILE
        self.winner = self.home / "winner.json"

    def is_of_first_format(self) -> bool:
        """Tell whether it holds a sweep from when settings with no effect were accepted."""
        return self.manifest.exists() and self.read_json(self.manifest).get("format") == 1

    def was_started_with(self, manifest: Table) -> bool:
        """Tell whether it holds this sweep. Raise `JaxevoError` if it holds other work."""
        if not self.manifest.exists():
            names = (self.results, self.ranking, self.effects, self.champion, self.trials)
            for file in (self.home / CONFIG_FILE, self.journal, self.winner, *names):
                if file.exists():
                    raise JaxevoError(
                        f"{self.path} holds {file.name}, and is not a sweep's folder. Choose "
                        f"another with {option('out')}."
                    )
            return False
        stored = self.read_json(self.manifest)
        require_known_format(self.manifest, stored.get("format"))
        if not (change := first_change(stored, manifest)):
            return True
        if self._holds_results():
            raise JaxevoError(
                f"the sweep has changed since {self.path} was started: {change}. Put that back, "
                f"or start afresh in another folder with {option('out')}."
            )
        return False  # nothing was trained, so a mended sweep may take its place

    def _holds_results(self) -> bool:
        has_passed = any(not outcome.reason for outcome in self.read_journal().values())
        has_ended = any(file.exists() for file in (self.champion, self.winner, self.effects))
        in_trials = (not path.is_dir() or RunFolder(path).holds_results for path in self._trials())
        return has_passed or has_ended or any(in_trials)

    def _trials(self) -> list[Path]:
        return list(self.trials.iterdir()) if self.trials.is_dir() else []

    @contextlib.contextmanager
    def held(self, manifest: Table) -> Iterator[None]:
        """Start this sweep here, or go on with it, and keep other processes out."""
        make_folder(self.home)
        with locked(self.home):
            if not self.was_started_with(manifest):
                self._clear_failures()
                self.write_json(self.manifest, manifest)
            self.winner.unlink(missing_ok=True)  # it marks the end
            yield

    def _clear_failures(self) -> None:
        self.journal.unlink(missing_ok=True)
        for trial in self._trials():
            for file in (*RunFolder(trial).preparations, trial / LOCK_FILE):
                file.unlink(missing_ok=True)
            trial.rmdir()

    def best_trials(self, settings: int) -> dict[int, list[Path]]:
        """Return the run folders of so many of the best settings, by their numbers."""
        if not (self.ranking.exists() and self.results.exists()):
            trials = shown_path(self.trials)
            raise JaxevoError(f"{self.path} has not finished. Give runs from {trials}.")
        best = [row["setting"] for row in read_csv(self.ranking)[:settings]]
        rows = [row for row in read_csv(self.results) if row["status"] != "failed"]
        return {
            int(one): [self.path / row["folder"] for row in rows if row["setting"] == one]
            for one in best
        }

    def read_journal(self) -> Journal:
        """Return the last outcome of each trial in each rung."""
        journal = {}
        for line in self.journal.read_bytes().splitlines() if self.journal.exists() else ():
            # A damaged line costs nothing: its trial's checkpoint shows that it has finished.
            with contextlib.suppress(ValueError, TypeError):
                rung, trial, score, win_rate, generations, steps, seconds, reason, *rest = (
                    json.loads(line)
                )
                score, *fitness = (None if text is None else float(text) for text in (score, *rest))
                totals = generations, steps, seconds
                journal[rung, trial] = TrialResult(
                    trial, score, win_rate, *totals, reason, *fitness
                )
        return journal

    @contextlib.contextmanager
    def journalling(self, rung: int) -> Iterator[Callable[[TrialResult], None]]:
        """Yield a function that notes an outcome, and that threads may share."""

        def note(outcome: TrialResult) -> None:
            with updating(self.journal) as file:
                # The break comes first, to end any line that a kill has cut off.
                file.write(f"\n{strict_json([rung, *outcome])}".encode())

        yield note
        with updating(self.journal) as file:
            os.fsync(file.fileno())

    @staticmethod
    def read_json(path: Path) -> Table:
        """Open one of the folder's JSON files."""
        try:
            return dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise JaxevoError(
                f"{shown_path(path)} is damaged ({error}). Restore it from a copy."
            ) from None

    @staticmethod
    def write_json(path: Path, table: Table) -> None:
        """Replace one of them."""
        with replacing(path) as file:
            file.write(strict_json(table, indent=1, default=as_text).encode())
