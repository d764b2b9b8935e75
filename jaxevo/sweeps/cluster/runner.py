"""The client's side: sending turns out, and storing what comes back."""

import asyncio
import concurrent.futures
import contextlib
import uuid
import warnings
from typing import NamedTuple

from distributed import Client, Future, KilledWorker
from tornado.platform.asyncio import BaseAsyncIOLoop

from jaxevo.evaluation.connection import lost_scheduler
from jaxevo.sweeps.cluster.backlog import Backlog
from jaxevo.sweeps.cluster.deaths import Deaths
from jaxevo.sweeps.cluster.roster import Roster
from jaxevo.sweeps.cluster.tasks import Delivery, Job, Parcel, Turn, with_own_code, write_files
from jaxevo.sweeps.cluster.worker import take_turn
from jaxevo.sweeps.trial import Reporter, Trial, TrialResult
from jaxevo.training.interrupts import Interrupts
from jaxevo.user_code import Reference

_SECONDS_BETWEEN_LOOKS = 0.25
_TASKS_AHEAD_PER_WORKER = 2

Arrival = concurrent.futures.Future[Delivery]


class _Task(NamedTuple):
    future: Future
    batch: list[Trial]
    preferred_worker: str | None


class ClusterRunner:
    """Keeps every worker supplied with turns. Dask gives a lost worker's turns to another."""

    def __init__(
        self, client: Client, job: Job, code: list[Reference], deaths: Deaths, progress: bool
    ) -> None:
        self._client, self._job, self._code, self._deaths = client, job, code, deaths
        self._roster = Roster(client, is_reported=progress)
        self._seats = 1  # until a worker has told
        self._last_worker: dict[int, str] = {}

    def train(self, trials: list[Trial], report: Reporter, interrupts: Interrupts) -> None:
        backlog = Backlog(trials)
        running: dict[Arrival, _Task] = {}
        try:
            while (backlog or running) and not interrupts.received:
                workers = self._roster.running()
                _recall_strays(running, workers, backlog)
                count = max(len(workers), 1)
                while self._has_room(len(running), count, len(backlog)):
                    task = self._submit(backlog.take(count, self._seats), workers)
                    running[self._arrival_of(task.future)] = task
                arrived, _ = concurrent.futures.wait(
                    running, _SECONDS_BETWEEN_LOOKS, concurrent.futures.FIRST_COMPLETED
                )
                for arrival in arrived:
                    for outcome in self._collect(arrival, running.pop(arrival), backlog):
                        report(outcome)
        finally:
            with contextlib.suppress(Exception):  # the scheduler may be gone
                for task in running.values():
                    task.future.release()
            # Their fetches now end. Cancelling those would make Dask print tracebacks.
            concurrent.futures.wait(running, _SECONDS_BETWEEN_LOOKS)

    def _has_room(self, running: int, workers: int, waiting: int) -> bool:
        """A task waits behind another only if it is full, or the two would never join up."""
        ahead = _TASKS_AHEAD_PER_WORKER if waiting >= self._seats else 1
        return waiting > 0 and running < ahead * workers

    def _submit(self, batch: list[Trial], workers: set[str]) -> _Task:
        parcels = [Parcel.of(trial, self._code) for trial in batch]
        turn = Turn(f"jaxevo-{uuid.uuid4().hex}", self._job, parcels)
        home = self._last_worker.pop(batch[0].number, None)  # it has compiled their program
        home = home if home in workers else None
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            try:
                future = self._client.submit(
                    take_turn, turn, key=turn.key, workers=home, allow_other_workers=bool(home)
                )
            except Exception:
                self._roster.states()
                raise
        return _Task(future, batch, home)

    def _arrival_of(self, future: Future) -> Arrival:
        """Fetch in the background: a result that is lost with its worker may take long to redo."""

        async def fetch() -> Delivery:
            return await self._client.gather(future, asynchronous=True)

        loop = self._client.loop
        assert isinstance(loop, BaseAsyncIOLoop)
        return asyncio.run_coroutine_threadsafe(fetch(), loop.asyncio_loop)

    def _collect(self, arrival: Arrival, task: _Task, backlog: Backlog) -> list[TrialResult]:
        """Store a task's folders, put back the trials that go on, and return the others' ends."""
        try:
            delivery = arrival.result()
        except KilledWorker as error:
            return backlog.blame(task.batch, self._deaths.during(str(task.future.key), error))
        except Exception as error:
            if task.future.cancelled():
                raise lost_scheduler() from None
            self._roster.states()  # a lost scheduler is no trial's failure
            return [TrialResult.failure(trial, error) for trial in task.batch]
        finally:
            task.future.release()
        self._seats = delivery.seats
        for trial in task.batch:
            if files := delivery.files.get(trial.number):
                write_files(with_own_code(files, trial, self._code), trial.folder)
                if trial.number not in delivery.outcomes:
                    self._last_worker[trial.number] = delivery.worker
        backlog.put_back([trial for trial in task.batch if trial.number not in delivery.outcomes])
        return list(delivery.outcomes.values())


def _recall_strays(running: dict[Arrival, _Task], workers: set[str], backlog: Backlog) -> None:
    """Dask offers a worker that joins no task that prefers another, even one that has left."""
    for arrival, task in list(running.items()):
        if task.preferred_worker and task.preferred_worker not in workers and not arrival.done():
            running.pop(arrival).future.release()
            backlog.put_back(task.batch)
