"""Calls of a user's function. A worker imports this module, so it leaves JAX alone."""

import contextlib
import pickle
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

_held: dict[str, "Call"] = {}


class Call(NamedTuple):
    """A function, and any constraints, which take only its last argument."""

    function: Callable[..., Any]
    constraints: Callable[[Any], Any] | None = None

    def __call__(self, *arguments: Any) -> tuple[Any, Any]:
        """Return what each returns."""
        limits = self.constraints(arguments[-1]) if self.constraints else None
        return self.function(*arguments), limits


def hold(pickled: bytes) -> None:
    """Start a worker of a process pool. Ctrl-C is for its parent to handle."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _held["call"] = pickle.loads(pickled)


def call_each(jobs: Sequence[tuple], in_64_bits: bool, call: Call | None = None) -> list[Any]:
    """Make calls in a worker, with the function that it holds unless it is given one."""
    jax = sys.modules.get("jax")
    with jax.enable_x64(in_64_bits) if jax else contextlib.nullcontext():
        return [(call or _held["call"])(*arguments) for arguments in jobs]


def call_pickled(jobs: bytes, in_64_bits: bool, call: Call) -> list[Any]:
    """Likewise, for pickled jobs."""
    return call_each(pickle.loads(jobs), in_64_bits, call)
