"""Training trials on a Dask cluster. Code and run folders travel in its messages."""

import collections
import contextlib
import hashlib
import logging
import math
import pickle
import sys
import threading
from collections.abc import Iterator
from typing import Any

import jaxevo
from jaxevo.config.code import trusted_code
from jaxevo.config.tables import to_table, with_values
from jaxevo.errors import JaxevoError, option
from jaxevo.interop.libraries import imported
from jaxevo.sweeps.sources import files_of
from jaxevo.sweeps.trial import Reporter, Trial, TrialResult, grouped
from jaxevo.sweeps.worker import Job, Parcel, pack, train_parcels, unpack
from jaxevo.training.interrupts import Interrupts
from jaxevo.training.warm_start import starting_champion
from jaxevo.user_code import Reference

_SECONDS_TO_CONNECT = 5
_SECONDS_BETWEEN_LOOKS = 0.25
# Small tasks keep workers evenly busy, and little is lost with a worker that dies.
_TASKS_PER_WORKER = 4
_MOST_TRIALS_PER_DEVICE = 16
_TASKS_AHEAD_PER_WORKER = 2


@contextlib.contextmanager
def on_cluster(
    address: str,
    references: list[Reference],
    devices: int | None,
    width: int | None,
    progress: bool,
) -> Iterator["ClusterRunner"]:
    """Connect to a scheduler, or raise `JaxevoError` within seconds."""
    distributed = imported("distributed", "jaxevo[cluster]")
    try:
        client = distributed.Client(
            address or "?", timeout=_SECONDS_TO_CONNECT, set_as_default=False
        )
    except (OSError, ValueError, TypeError) as error:
        raise JaxevoError(
            f"{option('scheduler')}: no Dask scheduler answers at {address!r} ({error}). "
            "Give the address that `dask scheduler` prints, as tcp://HOST:PORT."
        ) from None
    code = files_of(references)
    name = hashlib.sha256(pickle.dumps((code, devices, width))).hexdigest()
    with contextlib.ExitStack() as stack:
        log = logging.getLogger("distributed.client")
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)  # it would print a traceback beside `_lost_scheduler`
        stack.enter_context(client)
        yield ClusterRunner(client, Job(name, jaxevo.__version__, code, devices, width), progress)


class ClusterRunner:
    """Sends each group in several tasks. Dask gives a dead worker's tasks to another."""

    def __init__(self, client: Any, job: Job, progress: bool) -> None:
        self._client, self._job, self._progress = client, job, progress

    def train(self, trials: list[Trial], report: Reporter, interrupts: Interrupts) -> None:
        has_news = threading.Event()
        groups = collections.deque(map(collections.deque, grouped(trials).values()))
        running: dict[Any, list[Trial]] = {}
        seats, has_said = 1, not self._progress
        while (groups or running) and not interrupts.received:
            workers = self._count_workers()
            if not (workers or has_said):
                print("waiting for a worker to join the scheduler", file=sys.stderr)
                has_said = True
            while groups and len(running) < _TASKS_AHEAD_PER_WORKER * max(workers, 1):
                share = sum(map(len, groups)) / (_TASKS_PER_WORKER * max(workers, 1) * seats)
                size = min(seats * min(math.ceil(share), _MOST_TRIALS_PER_DEVICE), len(groups[0]))
                batch = [groups[0].popleft() for _ in range(size)]
                if not groups[0]:
                    groups.popleft()
                parcels = [_parcel(trial) for trial in batch]
                task = self._client.submit(train_parcels, self._job, parcels, pure=False)
                task.add_done_callback(lambda _: has_news.set())
                running[task] = batch
            has_news.wait(_SECONDS_BETWEEN_LOOKS)
            has_news.clear()
            for task in [task for task in running if task.done()]:
                seats = self._collect(task, running.pop(task), report) or seats

    def _count_workers(self) -> int:
        with contextlib.suppress(Exception):
            if self._client.status == "running":
                return len(self._client.nthreads())
        raise _lost_scheduler()

    def _collect(self, task: Any, batch: list[Trial], report: Reporter) -> int | None:
        """Store a task's results, and return how many trials its worker trains at once."""
        if task.cancelled():
            raise _lost_scheduler()
        try:
            seats, results = task.result()
        except Exception as error:
            self._count_workers()
            for trial in batch:
                report(TrialResult.failure(trial, error))
            return None
        for trial in batch:
            outcome, files = results[trial.number]
            unpack(files, trial.folder)
            report(outcome)
        return seats


def _lost_scheduler() -> JaxevoError:
    return JaxevoError(
        f"{option('scheduler')}: the connection was lost. Finished trials are kept: "
        "run the same sweep again."
    )


def _parcel(trial: Trial) -> Parcel:
    config = trial.setting_config
    table, files = to_table(config), pack(trial.folder, starting_champion(config))
    # Code in a file travels as that file, without the object that was loaded from it.
    names = {key: Reference(code) for key, code in trusted_code(table).items() if code.file}
    return Parcel(
        trial.number, with_values(table, names), trial.seed, trial.folder.resolve(), files
    )
