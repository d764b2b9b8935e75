"""What a Dask worker does with a task: train its trials in a scratch folder, and send that back."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from distributed import Worker, get_worker

import jaxevo
from jaxevo.config.files import build_config
from jaxevo.config.tables import with_values
from jaxevo.errors import JaxevoError
from jaxevo.evaluation import computing_in
from jaxevo.runs import RunFolder
from jaxevo.sweeps.cluster.bundle import forget_modules
from jaxevo.sweeps.cluster.deaths import announce
from jaxevo.sweeps.cluster.tasks import Delivery, Job, Parcel, Turn, read_files, write_files
from jaxevo.sweeps.local import LocalRunner
from jaxevo.sweeps.trial import Trial, TrialResult
from jaxevo.training.compiled.programs import forget_programs
from jaxevo.training.interrupts import Interrupts
from jaxevo.user_code import pointed_at_user_code

# A turn lasts `checkpoint_seconds`, but is worth its messages, and fits in a worker's life.
_SHORTEST_TURN, _LONGEST_TURN = 1.0, 60.0


class _Workshop:
    """A job's code and runner. They outlive a task, so that a worker compiles each group once."""

    def __init__(self, job: Job, worker: Worker) -> None:
        self.job_name, self.runner = job.name, LocalRunner(job.devices, job.side_by_side)
        with contextlib.ExitStack() as stack:
            # Dask clears its own folder even after a kill.
            folder = tempfile.TemporaryDirectory(
                dir=worker.local_directory, ignore_cleanup_errors=True
            )
            self.scratch = Path(stack.enter_context(folder)).resolve()
            stack.callback(forget_modules, self.scratch)
            if job.code.has_objects:  # a class that is sent again is the old one, with new methods
                stack.callback(forget_programs)
            with _needing_the_same_setup(worker, self.scratch):
                self.code = job.code.load(self.scratch)
            self.close = stack.pop_all().close

    def trial(self, parcel: Parcel, runs: Path) -> Trial:
        folder = runs / str(parcel.number)
        write_files(parcel.files, folder)
        code = {key: self.code[place] for key, place in parcel.code.items()}
        start = {"start_from": RunFolder(folder).start} if "start_from" in parcel.config else {}
        config = build_config(with_values(parcel.config, code | start), chosen=())
        return Trial(parcel.number, config, parcel.seed, folder)


_one_task_at_a_time = threading.Lock()  # each uses all of the worker's devices
_workshop: _Workshop | None = None


def take_turn(turn: Turn) -> Delivery:
    """Train some trials until they end, or until it is time to send their checkpoints home."""
    worker, job = get_worker(), turn.job
    if job.version != jaxevo.__version__:
        raise JaxevoError(
            f"a worker has jaxevo {jaxevo.__version__}. Install {job.version} there, as here."
        )
    with _one_task_at_a_time, computing_in(job.precision):
        announce(worker, job.name, turn.key)
        try:
            workshop = _workshop_for(job, worker)
            with job.code.importable(workshop.scratch):
                return _train(turn.parcels, workshop, worker)
        except (SystemExit, KeyboardInterrupt) as error:
            # Dask would close this worker, and then the next.
            raise JaxevoError(f"its code raised {error!r}.") from None


def _workshop_for(job: Job, worker: Worker) -> _Workshop:
    global _workshop
    if _workshop and (_workshop.job_name != job.name or not _workshop.scratch.is_dir()):
        _workshop.close()
        _workshop = None
    _workshop = _workshop or _Workshop(job, worker)
    return _workshop


def _train(parcels: list[Parcel], workshop: _Workshop, worker: Worker) -> Delivery:
    outcomes: dict[int, TrialResult] = {}

    def report(outcome: TrialResult) -> None:
        reason = outcome.reason and _as_at_home(outcome.reason, workshop.scratch)
        outcomes[outcome.trial] = outcome._replace(reason=reason)

    with tempfile.TemporaryDirectory(dir=worker.local_directory) as runs:
        with _needing_the_same_setup(worker, workshop.scratch):
            trials = [workshop.trial(parcel, Path(runs)) for parcel in parcels]
        config = trials[0].setting_config
        seconds = min(max(config.checkpoint_seconds, _SHORTEST_TURN), _LONGEST_TURN)
        workshop.runner.train(trials, report, Interrupts(), seconds)
        files = {trial.number: read_files(trial.folder) for trial in trials}
    changed = {one.number: files[one.number] for one in parcels if files[one.number] != one.files}
    return Delivery(worker.address, workshop.runner.room_for(config), changed, outcomes)


@contextlib.contextmanager
def _needing_the_same_setup(worker: Worker, scratch: Path) -> Iterator[None]:
    """The client has loaded this code and checked these settings, so the worker must differ."""
    try:
        yield
    except Exception as error:
        cause = _as_at_home(str(pointed_at_user_code(error)), scratch).rstrip(".")
        raise JaxevoError(
            f"the worker {worker.address} cannot load this sweep: {cause}. Install the same "
            "packages there as here. Data files are not sent to it."
        ) from None


def _as_at_home(message: str, scratch: Path) -> str:
    """Files lie under the scratch folder as they do under the client's root."""
    return message.replace(f"{scratch}{os.sep}", os.sep)
