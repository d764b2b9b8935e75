"""Finding the line of a user's code at which something went wrong."""

import inspect
import traceback
from collections.abc import Callable
from typing import Any

from jaxevo.errors import JaxevoError

user_files: set[str] = set()


def pointed_at_user_code(error: Exception) -> Exception:
    """Return an error that names the user's line, if the exception passed through one."""
    if isinstance(error, JaxevoError) or not (place := place_in_user_code(error)):
        return error
    first_line = str(error).partition("\n")[0]
    return JaxevoError(f"{place}: {type(error).__name__}: {first_line}")


def place_in_user_code(error: BaseException | None) -> str:
    """Return the last line of a user's file that an exception passed through, if any."""
    if error is None:
        return ""
    lines = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        lines.append((str(error.filename), error.lineno))
    places = [f"{file}, line {number}" for file, number in lines if file in user_files]
    return places[-1] if places else ""


def place_of(function: Callable[..., Any]) -> str:
    """Return the file and line at which a function is defined, as far as can be told."""
    function = inspect.unwrap(function)
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        return repr(function)
    return f"{function.__code__.co_filename}, line {function.__code__.co_firstlineno}"
