"""What a Dask worker does with a task: train its trials in a scratch folder, and send that back."""

import functools
import shutil
import tempfile
import threading
from pathlib import Path, PurePath
from typing import NamedTuple

import jaxevo
from jaxevo.champions import Champion
from jaxevo.config.code import trusted_code
from jaxevo.config.files import build_config
from jaxevo.config.tables import Table, with_values
from jaxevo.errors import JaxevoError
from jaxevo.runs import RunFolder
from jaxevo.storage import make_folder, replacing
from jaxevo.sweeps.local import LocalRunner
from jaxevo.sweeps.trial import Trial, TrialResult
from jaxevo.training.interrupts import Interrupts
from jaxevo.user_code import Reference

Files = dict[str, bytes]
_one_task_at_a_time = threading.Lock()  # each uses all of the worker's devices


class Job(NamedTuple):
    """What all of a sweep's tasks share. `name` is a digest of the rest."""

    name: str
    version: str
    code: dict[Path, bytes]
    devices: int | None
    side_by_side: int | None

    def __hash__(self) -> int:
        return hash(self.name)


class Parcel(NamedTuple):
    """A trial on its way, with its folder as it stands."""

    number: int
    config: Table
    seed: int
    folder: Path
    files: Files


def pack(folder: Path, start: Champion | None = None) -> Files:
    """Read a run folder, which need not exist, and add the champion that it starts from."""
    files = {file.name: file.read_bytes() for file in RunFolder(folder).files if file.exists()}
    return files | ({RunFolder(folder).start.name: start.as_bytes()} if start else {})


def unpack(files: Files, folder: Path) -> None:
    """Write what `pack` has read."""
    for path in RunFolder(folder).files:
        if path.name in files:
            make_folder(folder)
            with replacing(path) as file:
                file.write(files[path.name])


def train_parcels(
    job: Job, parcels: list[Parcel]
) -> tuple[int, dict[int, tuple[TrialResult, Files]]]:
    """Return how many trials this worker trains at once, and each trial's outcome and files."""
    if job.version != jaxevo.__version__:
        raise JaxevoError(
            f"a worker has jaxevo {jaxevo.__version__}. Install {job.version} there, as here."
        )
    with _one_task_at_a_time:
        runner, scratch = _set_up(job)
        trials = {parcel.number: _trial(parcel, Path(scratch.name)) for parcel in parcels}
        outcomes: list[TrialResult] = []
        try:
            runner.train(list(trials.values()), outcomes.append, Interrupts())
            results = {one.trial: (one, pack(trials[one.trial].folder)) for one in outcomes}
        finally:
            for trial in trials.values():
                shutil.rmtree(trial.folder, ignore_errors=True)
        return runner.room_for(trials[parcels[0].number].setting_config), results


@functools.lru_cache(maxsize=1)
def _set_up(job: Job) -> tuple[LocalRunner, tempfile.TemporaryDirectory[str]]:
    """The runner outlives its task, so that a worker compiles each group once."""
    scratch = tempfile.TemporaryDirectory()
    for file, source in job.code.items():
        copy = _mirrored(file, Path(scratch.name))
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(source)
    return LocalRunner(job.devices, job.side_by_side), scratch


def _mirrored(path: PurePath, scratch: Path) -> Path:
    """Code and run folders lie as they do at home, so that the paths between them hold there."""
    return scratch.resolve().joinpath(*path.parts[1:])


def _trial(parcel: Parcel, scratch: Path) -> Trial:
    folder = _mirrored(parcel.folder, scratch)
    unpack(parcel.files, folder)
    changes = {
        key: Reference(f"{_mirrored(code.file, scratch)}:{code.rpartition(':')[2]}")
        for key, code in trusted_code(parcel.config).items()
        if code.file
    }
    start = {"start_from": RunFolder(folder).start} if "start_from" in parcel.config else {}
    config = build_config(with_values(parcel.config, changes | start), chosen=())
    return Trial(parcel.number, config, parcel.seed, folder)
