"""What the client and a worker send each other."""

import dataclasses
import tomllib
import uuid
from pathlib import Path
from typing import NamedTuple

import jaxevo
from jaxevo.config.code import trusted_code
from jaxevo.config.stored import StoredConfig, stored_text
from jaxevo.config.tables import Table, to_table, with_values
from jaxevo.evaluation.devices import Precision, current_precision
from jaxevo.runs import RunFolder
from jaxevo.storage import make_folder, replacing
from jaxevo.sweeps.cluster.bundle import Bundle
from jaxevo.sweeps.trial import Trial, TrialResult
from jaxevo.training.warm_start import starting_champion
from jaxevo.user_code import Reference

Files = dict[str, bytes]  # a run folder's, by their names


class Job(NamedTuple):
    """What all tasks of one call of `sweep` share. Its `name` is new for each call."""

    name: str
    version: str
    code: Bundle
    precision: Precision
    devices: int | None
    side_by_side: int | None

    @staticmethod
    def of(code: list[Reference], devices: int | None, side_by_side: int | None) -> "Job":
        """Describe a sweep with this code, which computes as this program does."""
        name, bundle = f"jaxevo-{uuid.uuid4().hex}", Bundle.of(code)
        return Job(name, jaxevo.__version__, bundle, current_precision(), devices, side_by_side)


class Parcel(NamedTuple):
    """A trial with its folder as it stands. `code` has each setting's place in the job's code."""

    number: int
    seed: int
    config: Table
    code: dict[str, int]
    files: Files

    @staticmethod
    def of(trial: Trial, code: list[Reference]) -> "Parcel":
        """Pack a trial, and the champion that it starts from."""
        table, files = to_table(trial.setting_config), read_files(trial.folder)
        if start := starting_champion(trial.setting_config):
            files[RunFolder(trial.folder).start.name] = start.as_bytes()
        places = _places(table, code)
        table = with_values(table, dict.fromkeys(places, "code"))
        return Parcel(trial.number, trial.seed, table, places, files)


@dataclasses.dataclass(frozen=True)  # Dask would search a tuple for other tasks
class Turn:
    """A task: to train some trials of one group for a while."""

    key: str
    job: Job
    parcels: list[Parcel]


class Delivery(NamedTuple):
    """What a turn has come to.

    Attributes:
        worker: Its worker's address.
        seats: How many such trials that trains at once.
        files: The folders of the trials that it has got round to, by their numbers.
        outcomes: Of those that have ended.
    """

    worker: str
    seats: int
    files: dict[int, Files]
    outcomes: dict[int, TrialResult]


def read_files(folder: Path) -> Files:
    """Read a run folder, which need not exist."""
    return {file.name: file.read_bytes() for file in RunFolder(folder).files if file.exists()}


def write_files(files: Files, folder: Path) -> None:
    """Bring a run folder up to what `read_files` has read elsewhere."""
    make_folder(folder)
    with RunFolder(folder).locked():
        old = read_files(folder)
        for path in RunFolder(folder).files:
            if path.name in files and files[path.name] != old.get(path.name):
                with replacing(path) as file:
                    file.write(files[path.name])


def with_own_code(files: Files, trial: Trial, code: list[Reference]) -> Files:
    """Make a worker's config.toml name the code as it lies here, with its checksums here."""
    name = RunFolder(trial.folder).config.name
    if not code or name not in files:
        return files
    table = with_values(tomllib.loads(files[name].decode()), {"end": None})
    stored = StoredConfig.of(table, trial.folder)
    places = _places(to_table(trial.setting_config), code)
    settings = with_values(stored.settings, {key: code[places[key]] for key in stored.code})
    return files | {name: stored_text(settings, trial.folder).encode()}


def _places(table: Table, code: list[Reference]) -> dict[str, int]:
    # Two lambdas have one name.
    known = {(one, id(one.given)): place for place, one in enumerate(code)}
    return {key: known[one, id(one.given)] for key, one in trusted_code(table).items()}
