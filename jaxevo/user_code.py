"""Loading what `file.py:name` names, and explaining what goes wrong inside it."""

import contextlib
import functools
import hashlib
import importlib.util
import inspect
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from jaxevo.errors import JaxevoError, suggestion

_REFERENCE = re.compile(r"(.+\.py|<.*>):([^:]+)")
_handed_over: dict[str, Any] = {}
_files: set[str] = set()
_copies: dict[str, Path] = {}


def is_reference(text: Any) -> bool:
    """Tell whether a setting names code."""
    return isinstance(text, str) and _REFERENCE.fullmatch(text) is not None


def anchored(reference: str, folder: Path) -> str:
    """Make a reference's path absolute, taking a relative one from `folder`."""
    file, _, name = reference.rpartition(":")
    return reference if file.startswith("<") else f"{(folder / file).resolve()}:{name}"


def hand_over(thing: Any, reference: str | None = None) -> str:
    """Return a reference to an object. Another program can follow it only to a module's function.

    A script is no such module, since loading it would train again.
    """
    if code := getattr(inspect.unwrap(thing), "__code__", None) if callable(thing) else None:
        _files.add(code.co_filename)
    name = getattr(thing, "__qualname__", "<object>")
    module = sys.modules.get(getattr(thing, "__module__", ""))
    file = getattr(module, "__file__", None) or ""
    is_public = getattr(module, name, None) is thing and module is not sys.modules["__main__"]
    if reference is None and is_public and file.endswith(".py"):
        reference = anchored(f"{file}:{name}", Path())
    known = (name for name, other in _handed_over.items() if other is thing and name[0] == "<")
    reference = reference or next(known, f"<python>:{name}-{len(_handed_over)}")
    _handed_over[reference] = thing
    return reference


def use_copies(copies: Mapping[str, Path]) -> None:
    """Load these files, which are on another machine, from copies. Forget any earlier copies."""
    stale = {str(path) for path in _copies.values()}
    for name, module in list(sys.modules.items()):
        if getattr(module, "__file__", None) in stale:
            del sys.modules[name]
    sys.path[:] = [entry for entry in sys.path if entry not in {str(Path(f).parent) for f in stale}]
    _copies.clear()
    _copies.update(copies)


def file_of(reference: str) -> str:
    """Return the `file.py` of `file.py:name`."""
    return reference.rpartition(":")[0]


def load_object(reference: str) -> Any:
    """Run the file, unless it has been run as it is now, and return the object."""
    if reference in _handed_over:
        return _handed_over[reference]
    file, _, name = reference.rpartition(":")
    if file.startswith("<"):
        raise JaxevoError(
            "this run's function lived in a Python program. Go on with it from there, by calling "
            "jaxevo.evolve again with resume=True."
        )
    try:
        path = _copies.get(file, Path(file))
        source = path.read_bytes()
    except OSError as error:
        raise JaxevoError(f"{file}: {error.strerror}. Name code as file.py:name.") from None
    module = _run(path, source)
    if not hasattr(module, name):
        public = [key for key in vars(module) if not key.startswith("_")]
        raise JaxevoError(f"{file} has no {name}. {suggestion(name, public)}")
    return getattr(module, name)


@functools.cache
def _run(path: Path, source: bytes) -> Any:
    name = f"jaxevo_user_{hashlib.sha256(bytes(path) + source).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    _files.add(str(path))
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for the files beside it
    with pointing_at_user_code():
        exec(compile(source, path, "exec"), vars(module))
    return module


@contextlib.contextmanager
def pointing_at_user_code() -> Iterator[None]:
    """Turn an exception that passed through a user's file into an error that names the line."""
    try:
        yield
    except Exception as error:
        if (pointed := pointed_at_user_code(error)) is error:
            raise
        raise pointed from error


def pointed_at_user_code(error: Exception) -> Exception:
    """Return that error, or else the exception as it is."""
    if isinstance(error, JaxevoError) or not (place := place_in_user_code(error)):
        return error
    return JaxevoError(f"{place}: {type(error).__name__}: {str(error).partition(chr(10))[0]}")


def place_in_user_code(error: BaseException | None) -> str:
    """Return the last line of a user's file that an exception passed through, if any."""
    frames: list[Any] = [*traceback.extract_tb(error.__traceback__), error] if error else []
    lines = [f for f in frames if hasattr(f, "lineno") and getattr(f, "filename", None) in _files]
    return f"{lines[-1].filename}, line {lines[-1].lineno}" if lines else ""


def place_of(function: Any) -> str:
    """Return the file and line at which a function is defined, as far as can be told."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return f"{code.co_filename}, line {code.co_firstlineno}" if code else repr(function)
