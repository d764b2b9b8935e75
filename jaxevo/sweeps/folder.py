"""The sweep folder: what it was started with, and a journal of the trials that have ended."""

import contextlib
import json
import os
import shutil
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from jaxevo.errors import JaxevoError
from jaxevo.sweeps.design import Design, shown
from jaxevo.sweeps.spreadsheet import read_csv
from jaxevo.sweeps.trial import Outcome
from jaxevo.training.champion import CHAMPION_FILE
from jaxevo.training.config import Config
from jaxevo.training.config_file import stored_table
from jaxevo.training.folder import SWEEP_FILE
from jaxevo.training.storage import FORMAT, locked, make_folder, replacing, require_known_format
from jaxevo.training.tables import Table, flatten, to_table
from jaxevo.training.warm_start import starting_champion

_FREE_KEYS = ("side_by_side", "set.devices", "set.checkpoint_seconds")
_LONGEST_VALUE_SHOWN = 80

Journal = dict[tuple[int, int], Outcome]  # by rung and trial


class SweepFolder:
    """The files of one sweep."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / SWEEP_FILE
        self.journal = path / "journal.jsonl"
        self.trials = path / "trials"
        self.results = path / "results.csv"
        self.ranking = path / "ranking.csv"
        self.effects = path / "effects.png"
        self.champion = path / CHAMPION_FILE
        self.winner = path / "winner.json"

    def was_started_with(self, manifest: Table) -> bool:
        """Tell whether it holds this sweep. Raise `JaxevoError` if it holds other work."""
        if not self.manifest.exists():
            names = (self.results, self.ranking, self.effects, self.champion, self.trials)
            for file in (self.path / "config.toml", self.journal, self.winner, *names):
                if file.exists():
                    raise JaxevoError(
                        f"{self.path} holds {file.name}, and is not a sweep's folder. Choose "
                        "another with --out."
                    )
            return False
        stored = self.read_json(self.manifest)
        require_known_format(self.manifest, stored.get("format"))
        if not (change := _first_change(stored, manifest)):
            return True
        if any(self.trials.glob("*/checkpoint.safetensors")):
            raise JaxevoError(
                f"the sweep has changed since {self.path} was started: {change}. Put that back, "
                "or start afresh in another folder with --out."
            )
        return False  # nothing was trained, so a mended sweep may take its place

    @contextlib.contextmanager
    def held(self, manifest: Table) -> Iterator[None]:
        """Start this sweep here, or go on with it, and keep other processes out."""
        make_folder(self.path)
        with locked(self.path):
            self.winner.unlink(missing_ok=True)
            if not self.was_started_with(manifest):
                self.journal.unlink(missing_ok=True)
                shutil.rmtree(self.trials, ignore_errors=True)
                self.write_json(self.manifest, manifest)
            yield

    def best_trials(self, settings: int) -> list[Path]:
        """Return the run folders of so many settings, from the head of the ranking."""
        if not (self.ranking.exists() and self.results.exists()):
            raise JaxevoError(f"{self.path} has not finished. Give runs from {self.trials}.")
        best = [row["setting"] for row in read_csv(self.ranking)[:settings]]
        rows = [row for row in read_csv(self.results) if row["status"] != "failed"]
        return [self.path / row["folder"] for one in best for row in rows if row["setting"] == one]

    def read_journal(self) -> Journal:
        """Return the last outcome of each trial in each rung."""
        journal = {}
        for line in self.journal.read_bytes().splitlines() if self.journal.exists() else ():
            # A damaged line costs nothing: its trial's checkpoint shows that it has finished.
            with contextlib.suppress(ValueError, TypeError):
                rung, *outcome = json.loads(line)
                journal[rung, outcome[0]] = Outcome._make(outcome)
        return journal

    @contextlib.contextmanager
    def journalling(self, rung: int) -> Iterator[Any]:
        """Yield a function that notes an outcome, and that threads may share."""
        with self.journal.open("ab", buffering=0) as file:
            # The break comes first, to end any line that a kill has cut off.
            yield lambda outcome: file.write(f"\n{json.dumps([rung, *outcome])}".encode())
            os.fsync(file.fileno())

    @staticmethod
    def read_json(path: Path) -> Table:
        """Open one of the folder's JSON files."""
        try:
            return dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise JaxevoError(f"{path} is damaged ({error}). Restore it from a copy.") from None

    @staticmethod
    def write_json(path: Path, table: Table) -> None:
        """Replace one of them."""
        with replacing(path) as file:
            file.write(json.dumps(table, indent=1, default=_as_text).encode())


def manifest_of(design: Design, code: Mapping[str, bytes]) -> Table:
    """Describe all that the results depend on, the most telling first."""
    spec = flatten(to_table(design.spec))
    configs = [setting.config for setting in design.settings]
    manifest = {
        "format": FORMAT,
        "sweep": {key: value for key, value in spec.items() if key not in _FREE_KEYS},
        "config": _telling_settings(configs[0]),
        "files": _code_files(code) | _other_files(configs),
        "settings": [setting.values for setting in design.settings],
    }
    return json.loads(json.dumps(manifest, default=_as_text))


def _as_text(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _telling_settings(config: Config) -> Table:
    settings = flatten(stored_table(config))
    return {key: value for key, value in settings.items() if f"set.{key}" not in _FREE_KEYS}


def _code_files(code: Mapping[str, bytes]) -> dict[str, int]:
    """Names are relative, so that the project may move."""
    root = os.path.commonpath([Path(file).parent for file in code]) if code else ""
    return {Path(file).relative_to(root).as_posix(): zlib.crc32(code[file]) for file in code}


def _other_files(configs: list[Config]) -> dict[str, int]:
    """Sum up the champions, scenes and maps that the settings have read."""
    starts = {config.start_from: config for config in configs if config.start_from}
    champions = filter(None, map(starting_champion, starts.values()))
    places = (getattr(config.game, key, None) for config in configs for key in ("scene", "map"))
    contents = {
        "a start_from champion": b"".join(champion.genome.tobytes() for champion in champions),
        "a scene or map": repr(list(dict.fromkeys(filter(None, places)))).encode(),
    }
    return {name: zlib.crc32(content) for name, content in contents.items()}


def _first_change(stored: Table, manifest: Table) -> str | None:
    def brief(value: Any) -> str:
        return "not set" if value is None else shown(value)[:_LONGEST_VALUE_SHOWN]

    for section in ("sweep", "config", "files"):
        before, now = stored.get(section, {}), manifest[section]
        # A later jaxevo may have more settings, which a stored config lacks.
        for key in before if section == "config" else before | now:
            if before.get(key) == now.get(key):
                continue
            if section == "files":
                return f"{key} has been edited"
            return f"{key} was {brief(before.get(key))}, and is now {brief(now.get(key))}"
    return None if stored.get("settings") == manifest["settings"] else "its keys are in a new order"
