"""Telling the workers that a task may have killed from those that merely left.

Dask gives a task up after `allowed-failures` lost workers. It also counts those that were shut
down, and those on which the task was only waiting, so each task announces its start.
"""

import contextlib
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from distributed import Client, KilledWorker, Worker

MOST_DEATHS = 3  # of a trial's workers, between two of its checkpoints
_NANNY_TOPIC = "worker-restart-memory"


class Death(NamedTuple):
    """A worker's end in the middle of a task."""

    worker: str
    is_over_memory_limit: bool


class _Start(NamedTuple):
    time: float
    address: str
    task: str


def announce(worker: Worker, topic: str, task: str) -> None:
    """Tell the client that this worker begins a task."""
    worker.log_event(topic, {"id": worker.id, "address": worker.address, "task": task})


class Deaths:
    """Follows which task each worker has begun last."""

    def __init__(self, client: Client, topic: str) -> None:
        self._client, self._topic = client, topic
        self._latest: dict[str, _Start] = {}  # by id, since a new worker may reuse an address
        client.subscribe_topic(topic, self._note)

    def close(self) -> None:
        """Stop following."""
        with contextlib.suppress(Exception):  # the scheduler may be gone
            self._client.unsubscribe_topic(self._topic)

    def _note(self, event: tuple[float, dict[str, str]]) -> None:
        time, message = event
        self._latest[message["id"]] = _Start(time, message["address"], message["task"])

    def during(self, task: str, error: KilledWorker) -> list[Death]:
        """Return the deaths of workers that were running a task which Dask has given up."""
        everyone, last = list(self._latest.values()), error.last_worker.address
        starts = [start for start in everyone if start.task == task]
        if all(start.address != last for start in everyone):  # it died before it could say so
            starts.append(_Start(0, last, task))
        over_limit = {message["worker"] for _, message in self._client.get_events(_NANNY_TOPIC)}
        return [
            Death(start.address, start.address in over_limit)
            for start in starts
            if _has_died(self._client.get_events(start.address), start.time)
        ]


def _has_died(events: Sequence[tuple[float, Any]], since: float) -> bool:
    """A worker that retires, or is told to stop, says so before the scheduler removes it."""
    later = itertools.dropwhile(lambda event: event[0] < since, events)
    for message in (message for _, message in later if isinstance(message, dict)):
        if message.get("action") in ("closing-worker", "remove-worker"):
            return message["action"] == "remove-worker" and not message["expected"]
    return False


def reason_for(deaths: list[Death]) -> str:
    """Say why a trial has failed, and how to go on."""
    start = f"{len(deaths)} workers died while training it, the last at {deaths[-1].worker}."
    if any(death.is_over_memory_limit for death in deaths):
        return (
            f"{start} Dask killed it for going over its memory limit. Start the workers with "
            "--memory-limit 0, and run the same sweep again."
        )
    return (
        f"{start} Either its code crashed them, or the system killed them, as it does when memory "
        "runs out: their logs then say `signal 9`. Give them more memory or lower population, and "
        "run the same sweep again."
    )
