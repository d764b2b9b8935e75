"""What a Dask worker does with a task: train its trials in a scratch folder, and send that back."""

import functools
import tempfile
import threading
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import jaxevo
from jaxevo.errors import JaxevoError
from jaxevo.sweeps.local import LocalRunner
from jaxevo.sweeps.trial import Outcome, Trial
from jaxevo.training.champion import Champion
from jaxevo.training.config import Config
from jaxevo.training.folder import RunFolder
from jaxevo.training.storage import make_folder, replacing
from jaxevo.training.tables import Table, from_table
from jaxevo.user_code import use_copies

Files = dict[str, bytes]
_one_task_at_a_time = threading.Lock()  # each uses all of the worker's devices


class Job(NamedTuple):
    """What all of a sweep's tasks share. `name` is a digest of the rest."""

    name: str
    version: str
    code: Files
    devices: int | None
    side_by_side: int | None

    def __hash__(self) -> int:
        return hash(self.name)


class Parcel(NamedTuple):
    """A trial on its way, with its folder as it stands."""

    number: int
    config: Table
    seed: int
    files: Files


def _files_of(folder: RunFolder) -> list[Path]:
    """The checkpoint goes last, so that it is never ahead of the rest."""
    logs = folder.config, folder.start, folder.metrics, folder.tries, folder.history
    return [*logs, folder.champion, folder.generation, folder.archive, folder.checkpoint]


def pack(folder: Path, start: Champion | None = None) -> Files:
    """Read a run folder, which need not exist, and add the champion that it starts from."""
    files = {file.name: file.read_bytes() for file in _files_of(RunFolder(folder)) if file.exists()}
    return files | ({RunFolder(folder).start.name: start.as_bytes()} if start else {})


def unpack(files: Files, folder: Path) -> None:
    """Write what `pack` has read."""
    for path in _files_of(RunFolder(folder)):
        if path.name in files:
            make_folder(folder)
            with replacing(path) as file:
                file.write(files[path.name])


def train_parcels(job: Job, parcels: list[Parcel]) -> tuple[int, dict[int, tuple[Outcome, Files]]]:
    """Return how many trials this worker trains at once, and each trial's outcome and files."""
    if job.version != jaxevo.__version__:
        raise JaxevoError(
            f"a worker has jaxevo {jaxevo.__version__}. Install {job.version} there, as here."
        )
    with _one_task_at_a_time, tempfile.TemporaryDirectory() as scratch:
        runner, _ = _set_up(job)
        trials = [_trial(parcel, Path(scratch, str(parcel.number))) for parcel in parcels]
        outcomes: list[Outcome] = []
        runner.train(trials, outcomes.append, [])
        results = {o.trial: (o, pack(Path(scratch, str(o.trial)))) for o in outcomes}
        return runner.room_for(trials[0].setting_config), results


@functools.lru_cache(maxsize=1)
def _set_up(job: Job) -> tuple[LocalRunner, Any]:
    """The runner outlives its task, so that a worker compiles each group once."""
    home = tempfile.TemporaryDirectory()
    copies = {file: Path(home.name, *PurePath(file).parts[1:]) for file in job.code}
    for file, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(job.code[file])
    use_copies(copies)
    return LocalRunner(job.devices, job.side_by_side), home


def _trial(parcel: Parcel, folder: Path) -> Trial:
    unpack(parcel.files, folder)
    start = {"start_from": RunFolder(folder).start} if "start_from" in parcel.config else {}
    return Trial(parcel.number, from_table(Config, parcel.config | start), parcel.seed, folder)
