"""Counting a cluster's workers, and reporting a wait for one while it lasts."""

import datetime
import math
import sys
import time

from distributed import Client

from jaxevo.evaluation.connection import lost_scheduler

_SECONDS_BETWEEN_COUNTS = 1
_SHORTEST_SILENCE, _LONGEST_SILENCE = 5, 60


class Roster:
    """The workers that take tasks."""

    def __init__(self, client: Client, *, is_reported: bool) -> None:
        self._client, self._is_reported = client, is_reported
        self._states: dict[str, str] = {}
        self._counted_at = self._next_report = -math.inf
        self._waiting_since: float | None = None

    def running(self) -> set[str]:
        """Return their addresses, or raise `JaxevoError` if the scheduler is lost."""
        now = time.monotonic()
        if now >= self._counted_at + _SECONDS_BETWEEN_COUNTS:
            self._states, self._counted_at = self.states(), now
        if running := {worker for worker, state in self._states.items() if state == "running"}:
            self._waiting_since, self._next_report = None, -math.inf
        elif self._is_reported and now >= self._next_report:
            self._report(now)
        return running

    def states(self) -> dict[str, str]:
        """Ask the scheduler for each worker's state."""
        try:
            workers = self._client.scheduler_info(n_workers=-1)["workers"]
        except Exception:
            raise lost_scheduler() from None
        if self._client.status != "running":
            raise lost_scheduler()
        return {address: worker["status"] for address, worker in workers.items()}

    def _report(self, now: float) -> None:
        if self._waiting_since is None:
            self._waiting_since = now
        waited = now - self._waiting_since
        self._next_report = now + min(max(waited, _SHORTEST_SILENCE), _LONGEST_SILENCE)
        text = "waiting for a worker to join the scheduler"
        if "paused" in self._states.values():
            text = "waiting for a worker: Dask has paused them for memory. Use --memory-limit 0"
        if waited:
            text += f" ({datetime.timedelta(seconds=round(waited))} so far)"
        print(text, file=sys.stderr)
