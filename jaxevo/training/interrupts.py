"""Ctrl-C and SIGTERM: the first waits for a generation to save, and the second for nothing."""

import atexit
import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

Result = TypeVar("Result")
KILLED_BY_SIGNAL = 128
_SECONDS_BETWEEN_LOOKS = 0.2  # a signal that another thread takes does not wake this one


class Interrupts:
    """The signals that have come.

    Attributes:
        received: Their numbers.
        are_deferred: Whether the first is only noted. Any other raises `KeyboardInterrupt`.
    """

    def __init__(self) -> None:
        self.received: list[int] = []
        self.are_deferred = False

    @property
    def first(self) -> int:
        """The number of the first, which is Ctrl-C's if the interrupt came some other way."""
        return self.received[0] if self.received else signal.SIGINT

    def note(self, number: int, _frame: Any) -> None:
        """Handle a signal."""
        self.received.append(number)
        if not self.are_deferred or len(self.received) > 1:
            raise KeyboardInterrupt

    def defer(self) -> None:
        """Only note the first signal from now on. Raise one that was swallowed on the way here."""
        self.are_deferred = True
        if self.received:
            raise KeyboardInterrupt

    def raise_if_repeated(self) -> None:
        """Raise a second signal again, which a bare `except:` may have swallowed."""
        if len(self.received) > 1:
            raise KeyboardInterrupt

    def wait_for(self, *works: Callable[[], Result]) -> list[Result]:
        """Do each piece of work in a thread, since Python handles no signal while XLA holds it."""
        futures: list[Future[Result]] = [Future() for _ in works]
        threads = [
            threading.Thread(target=_work, args=both, daemon=True)
            for both in zip(works, futures, strict=True)
        ]
        try:
            for thread in threads:
                thread.start()
            for future in futures:
                while not future.done():
                    with contextlib.suppress(TimeoutError):
                        future.exception(_SECONDS_BETWEEN_LOOKS)
        except KeyboardInterrupt:
            atexit.register(_leave_at_once, futures, self.first)
            raise
        return [future.result() for future in futures]


def _work(work: Callable[[], Result], future: Future[Result]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)


def _leave_at_once(futures: list[Future[Any]], signal_number: int) -> None:
    """JAX's own clean-up would wait for the work that was given up."""
    if not all(future.done() for future in futures):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(KILLED_BY_SIGNAL + signal_number)


@contextlib.contextmanager
def noting_interrupts() -> Iterator[Interrupts]:
    """Handle both signals, unless the program ignores one, or this is not its main thread."""
    interrupts, handlers = Interrupts(), {}
    try:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    handlers[number] = signal.signal(number, interrupts.note)
        yield interrupts
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
