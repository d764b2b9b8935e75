"""Noticing, while a user's function is traced, that its trace will not do what it does."""

import contextlib
import pickle
import random as python_random
import sys
import traceback
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import numpy as np

from games_jax.contract import is_about_tracers
from jaxevo.user_code.checksums import is_library_module, reached_from


class Untraceable(Exception):
    """A function cannot be compiled, or not without changing it. The message says why."""


@contextlib.contextmanager
def watching_trace_of(*functions: Callable[..., Any]) -> Iterator[None]:
    """Raise `Untraceable` if the function hides an error of JAX's, or draws its own numbers."""
    generators, caught = state_of_generators(*functions), []

    def on_call(frame: FrameType, _event: str, _argument: Any) -> Any:
        frame.f_trace_lines = False
        return None if is_library_module(frame.f_globals.get("__name__") or "") else on_event

    def on_event(_frame: FrameType, event: str, argument: Any) -> Any:
        if event == "exception" and _comes_of_tracing(argument[1]):
            caught.append(type(argument[1]).__name__)
        return on_event

    debugger = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(debugger)
    if caught:
        raise Untraceable(f"it catches the {caught[0]} that tracing causes")
    if generators != state_of_generators(*functions):
        raise Untraceable("it draws random numbers of its own")


def _comes_of_tracing(error: BaseException) -> bool:
    if isinstance(error, StopIteration | GeneratorExit):
        return False
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    is_jaxs = any(frame.f_globals.get("__name__", "").startswith("jax.") for frame in frames)
    return is_jaxs or is_about_tracers(error)


def state_of_generators(*functions: Callable[..., Any]) -> bytes:
    """Take down the random generators in the functions' reach, whose draws a trace would freeze."""
    kinds = (np.random.Generator, np.random.RandomState, python_random.Random)
    own = [piece for one in functions for piece in reached_from(one) if type(piece) in kinds]
    return pickle.dumps([np.random.get_state(), python_random.getstate(), own])
