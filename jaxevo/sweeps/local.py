"""Training trials on this machine: each device takes the next one as soon as it has room."""

import collections
import contextlib
import functools
import math
import threading
import time
from typing import Any, NamedTuple

import jax

from jaxevo.config import Config
from jaxevo.evaluation import Layout, claim_devices, computing_in
from jaxevo.evaluation.devices import computing_on, current_precision
from jaxevo.runs import RunFolder
from jaxevo.storage import make_folder
from jaxevo.sweeps.room import choose_width, trials_that_fit
from jaxevo.sweeps.spec import MOST_TRIALS
from jaxevo.sweeps.trial import Reporter, Trial, TrialResult, grouped
from jaxevo.training.compiled.staleness import watching_for_changes
from jaxevo.training.driver import SECONDS_PER_CALL, Driver, Pace
from jaxevo.training.interrupts import Interrupts
from jaxevo.training.opening import make_ready, open_for_training
from jaxevo.training.preparing import Devices, Examined, examine, prepare
from jaxevo.training.spreading import with_its_workers

# Logging takes the host about a millisecond for each trial in a call.
_SECONDS_PER_CALL_AND_TRIAL = 0.02
_TURN_PER_OPENING = 5


class _Group(NamedTuple):
    key: Any
    waiting: collections.deque[Trial]
    width: int
    seconds: float
    is_compiled: bool

    def deadline(self, began: float) -> float:
        """Return when to leave, if the first trials are open now and opening them `began` then."""
        now = time.monotonic()
        # The next turn will take as long to open them, unless this one has had to compile.
        return now + max(self.seconds, _TURN_PER_OPENING * (now - began) if self.is_compiled else 0)


class _Slot(NamedTuple):
    trial: Trial
    driver: Driver
    lock: contextlib.ExitStack


class LocalRunner:
    """A trial has one device, unless its config sets `devices`. A thread serves each such set."""

    def __init__(self, devices: int | None = None, side_by_side: int | None = None) -> None:
        self._most_devices = devices
        self._side_by_side = side_by_side
        self._examined: dict[Any, Examined] = {}
        self._widths: dict[Any, int] = {}
        self._lock = threading.Lock()
        self._precision = current_precision()  # a new thread would not see the caller's
        self._has_failed = False

    def room_for(self, config: Config) -> int:
        """Return how many such trials it can train at once."""
        seats = self._seats(config)
        return len(seats) * choose_width(config, MOST_TRIALS, seats[0], self._side_by_side)

    def devices_for(self, config: Config) -> Devices:
        """Return what such trials share. Together they fill a GPU, so "auto" takes any there is."""
        with computing_on(config.platform):
            return claim_devices(self._most_devices)

    def _seats(self, config: Config) -> tuple[Devices, ...]:
        """Return the devices of each thread."""
        devices = self.devices_for(config)
        each = min(config.devices or 1, len(devices))
        count = len(devices) // each
        if Layout(devices).is_cpu:
            count = min(count, trials_that_fit(config, devices))  # they share one memory
            if each == 1:
                # One CPU device runs many threads' calls at once, so they can share its program.
                return (devices[:1],) * count
        return tuple(devices[seat * each : (seat + 1) * each] for seat in range(count))

    def train(
        self,
        trials: list[Trial],
        report: Reporter,
        interrupts: Interrupts,
        seconds: float = math.inf,
    ) -> None:
        """Train as a `Runner` does, but save and leave each group after about so many `seconds`."""
        by_seats = collections.defaultdict(list)
        for key, members in grouped(trials).items():
            config = members[0].setting_config
            seats = self._seats(config)
            share = math.ceil(len(members) / len(seats))
            width = choose_width(config, share, seats[0], self._side_by_side)
            is_compiled = width <= self._widths.get(key, 0)
            # A wider program that is compiled already will do: its spare slots play nothing.
            width = self._widths[key] = max(width, self._widths.get(key, 1))
            group = _Group(key, collections.deque(members), width, seconds, is_compiled)
            by_seats[seats].append(group)
        self._has_failed = False
        for seats, groups in by_seats.items():
            serve = functools.partial(self._serve, groups, report, interrupts)
            interrupts.wait_for(*(functools.partial(serve, devices) for devices in seats))

    def _serve(
        self, groups: list[_Group], report: Reporter, interrupts: Interrupts, devices: Devices
    ) -> None:
        try:
            with jax.default_device(devices[0]), computing_in(self._precision):
                for group in groups:
                    self._work_through(group, devices, report, interrupts)
        except BaseException:  # no trial's fault, so the other threads should not go on
            self._has_failed = True
            raise

    def _work_through(
        self, group: _Group, devices: Devices, report: Reporter, interrupts: Interrupts
    ) -> None:
        """Keep a program's slots filled from the group, until it is empty or its time is up."""
        began, deadline = time.monotonic(), None

        def must_leave() -> bool:
            is_late = deadline is not None and time.monotonic() > deadline
            return bool(interrupts.received) or self._has_failed or is_late

        slots: list[_Slot] = []
        pace = Pace()
        while True:
            while _has_room(slots) and not must_leave() and (trial := _next_of(group)):
                try:
                    slots.append(self._open(trial, group, devices, pace))
                except Exception as error:
                    report(TrialResult.failure(trial, error))
            if not slots:
                return
            deadline = deadline or group.deadline(began)
            outcomes = _advance(slots)
            pace, staying = min(slot.driver.pace for slot in slots), []
            for slot, outcome in zip(slots, outcomes, strict=True):
                if outcome is None and not must_leave():
                    staying.append(slot)
                    continue
                with slot.lock:
                    if outcome is None:
                        slot.driver.save()
                if outcome:
                    report(outcome)
            slots = staying

    def _open(self, trial: Trial, group: _Group, devices: Devices, pace: Pace) -> _Slot:
        config, folder = trial.config, RunFolder(trial.folder)
        with self._lock:
            if group.key not in self._examined:
                with watching_for_changes(config):
                    self._examined[group.key] = examine(config)
        run = prepare(config, self._examined[group.key], devices, group.width)
        make_ready(run)
        make_folder(folder.home)
        with contextlib.ExitStack() as stack:
            stack.enter_context(folder.locked())
            stack.enter_context(with_its_workers(run))
            driver = open_for_training(run, folder)
            if not config.stop.seconds:  # or another trial's pace could overshoot the limit
                driver.pace = pace
            share = _SECONDS_PER_CALL_AND_TRIAL * run.program.width
            driver.seconds_per_call, driver.saved_at = (
                max(SECONDS_PER_CALL, share),
                driver.now.seconds,
            )
            return _Slot(trial, driver, stack.pop_all())


def _has_room(slots: list[_Slot]) -> bool:
    return not slots or len(slots) < slots[0].driver.run.program.width


def _next_of(group: _Group) -> Trial | None:
    try:
        return group.waiting.popleft()
    except IndexError:
        return None


def _advance(slots: list[_Slot]) -> list[TrialResult | None]:
    """Make one call, and return the outcome of each trial that has ended."""
    try:
        results = slots[0].driver.run.program.advance([slot.driver.next_call() for slot in slots])
    except Exception as error:
        return [TrialResult.failure(slot.trial, error) for slot in slots]
    outcomes: list[TrialResult | None] = []
    for (trial, driver, _), result in zip(slots, results, strict=True):
        try:
            driver.record(*result)
            outcomes.append(TrialResult.of(trial, driver) if driver.is_finished else None)
        except Exception as error:
            outcomes.append(TrialResult.failure(trial, error))
    return outcomes
