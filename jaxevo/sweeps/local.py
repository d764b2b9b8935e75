"""Training trials on this machine: each device takes the next one as soon as it has room."""

import collections
import contextlib
import math
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax

from jaxevo.evaluation import Layout, claim_devices
from jaxevo.evaluation.devices import single_precision
from jaxevo.sweeps.programs import Devices, Programs, choose_width, trials_that_fit
from jaxevo.sweeps.spec import MOST_TRIALS
from jaxevo.sweeps.trial import Outcome, Report, Trial, grouped
from jaxevo.training.checkpoint import Checkpoint, read_checkpoint
from jaxevo.training.config import Config
from jaxevo.training.config_file import config_text
from jaxevo.training.driver import SECONDS_PER_CALL, Driver, Pace, is_finished
from jaxevo.training.folder import RunFolder
from jaxevo.training.normalising import with_measured_observations
from jaxevo.training.storage import make_folder
from jaxevo.training.warm_start import starting_champion

# Logging takes the host about a millisecond for each trial in a call.
_SECONDS_PER_CALL_AND_TRIAL = 0.02
_MOST_PROGRAMS_KEPT = 32


class _Group(NamedTuple):
    key: Any
    waiting: collections.deque[Trial]
    width: int


class _Slot(NamedTuple):
    trial: Trial
    driver: Driver
    program: Any
    lock: contextlib.ExitStack


class LocalRunner:
    """A trial has one device, unless its config sets `devices`. A thread serves each such set."""

    def __init__(self, devices: int | None = None, side_by_side: int | None = None) -> None:
        self._devices = claim_devices(devices)
        self._side_by_side = side_by_side
        self._programs: dict[Any, Programs] = {}
        self._widths: dict[Any, int] = {}
        self._lock = threading.Lock()

    def room_for(self, config: Config) -> int:
        """Return how many such trials it can train at once."""
        seats, each = self._seats(config)
        return seats * choose_width(config, MOST_TRIALS, self._devices[:each], self._side_by_side)

    def _seats(self, config: Config) -> tuple[int, int]:
        """Return the number of threads, and each one's number of devices."""
        each = min(config.devices or 1, len(self._devices))
        seats = len(self._devices) // each
        if Layout(self._devices).is_cpu:  # they share one memory
            seats = min(seats, trials_that_fit(config, self._devices))
        return seats, each

    def train(self, trials: list[Trial], report: Report, stop: list[int]) -> None:
        by_seats = collections.defaultdict(list)
        for key, members in grouped(trials).items():
            config = members[0].setting_config
            seats, each = self._seats(config)
            share = math.ceil(len(members) / seats)
            width = choose_width(config, share, self._devices[:each], self._side_by_side)
            # A wider program that is compiled already will do: its spare slots play nothing.
            width = self._widths[key] = max(width, self._widths.get(key, 1))
            by_seats[seats, each].append(_Group(key, collections.deque(members), width))
        for (seats, each), groups in by_seats.items():
            with ThreadPoolExecutor(seats) as threads:
                jobs = [
                    threads.submit(self._serve, seat, each, groups, report, stop)
                    for seat in range(seats)
                ]
            for job in jobs:
                job.result()

    @single_precision()
    def _serve(
        self, seat: int, each: int, groups: list[_Group], report: Report, stop: list[int]
    ) -> None:
        # One CPU device runs many threads' calls at once, so all cores can share its program.
        first = 0 if each == 1 and Layout(self._devices).is_cpu else seat * each
        devices = self._devices[first : first + each]
        try:
            with jax.default_device(devices[0]):
                for group in groups:
                    while not stop and (trial := _next_of(group)):
                        try:
                            programs = self._programs_for(group, trial, devices, seat)
                        except Exception as error:
                            report(Outcome.failure(trial, error))
                        else:
                            _work_through(group, trial, programs, report, stop)
        except BaseException:  # no trial's fault, so the other threads should not go on
            stop.append(0)
            raise

    def _programs_for(self, group: _Group, trial: Trial, devices: Devices, seat: int) -> Programs:
        def cached(*key: Any) -> Programs:
            if key not in self._programs:
                self._programs[key] = Programs(trial.setting_config, devices, group.width)
            return self._programs[key]

        with self._lock:
            if len(self._programs) > _MOST_PROGRAMS_KEPT + len(self._devices):
                self._programs.clear()
                jax.clear_caches()
            shared = cached(group.key, devices, group.width)
            # A function that Python calls keeps its last failure, so threads must not share one.
            return cached(group.key, devices, 1, seat) if shared.calls_python and seat else shared


def _next_of(group: _Group) -> Trial | None:
    try:
        return group.waiting.popleft()
    except IndexError:
        return None


def _work_through(
    group: _Group, first: Trial, programs: Programs, report: Report, stop: list[int]
) -> None:
    """Keep a program's slots filled from the group, until it is empty."""
    slots: list[_Slot] = []
    trial: Trial | None = first
    pace = Pace()
    while True:
        while len(slots) < programs.width and not stop and (trial := trial or _next_of(group)):
            try:
                slots.append(_open(trial, programs, pace))
            except Exception as error:
                report(Outcome.failure(trial, error))
            trial = None
        if not slots:
            return
        outcomes, leaves = _advance(slots, programs, stop)
        pace = min(slot.driver.pace for slot in slots)
        for slot, outcome in zip(slots, outcomes, strict=True):
            if outcome or leaves:
                slot.lock.close()
            if outcome:
                report(outcome)
        slots = [slot for slot, over in zip(slots, outcomes, strict=True) if not (over or leaves)]


def _open(trial: Trial, programs: Programs, pace: Pace) -> _Slot:
    config = with_measured_observations(trial.config)
    start, folder = starting_champion(config), RunFolder(trial.folder)
    plan = programs.plan(config, start.genome if start else None)
    begin, program = programs.ready_for(plan)
    make_folder(folder.path)
    with contextlib.ExitStack() as stack:
        stack.enter_context(folder.locked())
        has_begun = folder.checkpoint.exists()
        if has_begun:
            now = read_checkpoint(folder.checkpoint, config, plan)
        else:
            now = Checkpoint(jax.device_get(begin(plan)))
        if start:
            start.save(folder.start)
        folder.write_config(config_text(config))
        folder.rewind_to(now)
        driver = Driver(
            config,
            plan,
            folder,
            now,
            pace=Pace() if config.stop.seconds else pace,  # another's could overshoot the limit
            seconds_per_call=max(SECONDS_PER_CALL, _SECONDS_PER_CALL_AND_TRIAL * programs.width),
            saved_at=now.seconds,
            is_finished=has_begun and is_finished(config.stop, plan, now),
        )
        return _Slot(trial, driver, program, stack.pop_all())


def _advance(
    slots: list[_Slot], programs: Programs, stop: list[int]
) -> tuple[list[Outcome | None], bool]:
    """Make one call. Return each trial's outcome if it has ended, and whether all have left."""
    live = [slot for slot in slots if not slot.driver.is_finished]
    try:
        calls = [slot.driver.arguments() for slot in live]
        results = iter(programs.advance(live[0].program, calls) if live else ())
    except Exception as error:
        return [Outcome.failure(slot.trial, error) for slot in slots], bool(stop)
    leaves, outcomes = bool(stop), list[Outcome | None]()
    for trial, driver, *_ in slots:
        try:
            if not driver.is_finished:
                driver.record(*next(results))
            if leaves and not driver.is_finished:
                driver.save()
            outcomes.append(Outcome.of(trial, driver.now) if driver.is_finished else None)
        except Exception as error:
            outcomes.append(Outcome.failure(trial, error))
    return outcomes, leaves
