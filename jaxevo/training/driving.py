"""Training one run to its end, with its progress, callbacks and interrupts."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from games_jax.component import as_plain
from jaxevo.errors import JaxevoError
from jaxevo.runs import Row
from jaxevo.training.compiled.loop import Log
from jaxevo.training.compiled.programs import Call
from jaxevo.training.compiled.stepping import LoopState
from jaxevo.training.driver import Driver, Pace
from jaxevo.training.interrupts import Interrupts
from jaxevo.training.progress import Display

Callbacks = Sequence[Callable[[Row], Any]]


def drive(driver: Driver, interrupts: Interrupts, display: Display, callbacks: Callbacks) -> None:
    """Train until the stopping rule is met, a callback returns True, or a signal comes."""
    if callable(callbacks):
        raise JaxevoError("callbacks: give a list of functions, even if there is only one.")
    if python := driver.run.python:
        python.scorer.after_each_call = interrupts.raise_if_repeated

    def played(call: Call) -> tuple[LoopState, Log]:
        advance = functools.partial(driver.run.program.advance, [call])
        (results,) = [python.serving(advance)] if python else interrupts.wait_for(advance)
        return results[0]

    def call() -> list[Row]:
        plan, state, request = driver.next_call()
        results = played((plan, state, request))
        if python and (failure := python.failure):
            if finished := python.rewind():  # play those again from their answers, to keep them
                driver.record(
                    *played((plan, state, request._replace(generations=np.int32(finished))))
                )
            python.failure = failure
        return driver.record(*results)

    def advance() -> list[Row]:
        rows = [] if driver.is_closing else call()
        display.list_tries(driver.tries if rows else [])
        if interrupts.received and not driver.is_finished:
            driver.save()  # first, in case a second signal cuts the closing validation short
            driver.end()
        if driver.is_closing:
            rows[-1:] = call()
        if rows:
            display.show(rows)
        return rows

    if callbacks and python:  # its calls cannot be taken back
        driver.most_generations = 1
    while not driver.is_finished:
        before = driver.now, driver.history
        rows = advance()
        try:
            wanted = _rows_until_stopped(rows, callbacks)
        except Exception:
            driver.save()
            raise
        if wanted is not None:
            callbacks = ()
            if wanted < len(rows):  # the loop had gone further, so play just those again
                driver.go_back_to(*before)
                driver.pace = Pace(wanted)
                call()
            driver.end()


def _rows_until_stopped(rows: list[Row], callbacks: Callbacks) -> int | None:
    for count, row in enumerate(rows, 1):
        answers = [callback(row) for callback in callbacks]
        if any(as_plain(answer) is True for answer in answers):
            return count
    return None
