"""Checksums that tell whether a user's code is still the code that a run began with."""

import dis
import functools
import hashlib
import inspect
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from jaxevo.user_code.sources import is_installed

_BYTECODE = "python{}.{}".format(*sys.version_info)
_TAKES_A_NAME = {*dis.hasname, *dis.haslocal, *dis.hasfree}


def digest(pieces: Iterable[bytes | memoryview | str]) -> str:
    """Return the start of the SHA-256 of some pieces."""
    total = hashlib.sha256()
    for piece in pieces:
        total.update(piece.encode(errors="replace") if isinstance(piece, str) else piece)
        total.update(b"\0")
    return total.hexdigest()[:16]


def checksum_of_sources(sources: Mapping[Path, bytes]) -> str:
    """Sum up some files, whatever their line endings and wherever they lie."""
    return "file:" + digest(b"\n".join(source.splitlines()) for source in sources.values())


def checksum_of_object(thing: object, *, with_constants: bool = False) -> str:
    """Sum up the bytecode of a function or class, and of the user's code that it calls.

    `with_constants` adds the numbers and texts that those read. The rest of its script or notebook
    is free to change.
    """
    pieces = reached_from(thing)
    codes = [piece.__code__ for piece in pieces if isinstance(piece, FunctionType)]
    words = [word for code in codes for word in _words(code)]
    constants = {repr(piece) for piece in pieces if with_constants and _is_constant(piece)}
    return f"{_BYTECODE}:{digest([*words, *sorted(constants)])}"


def _is_constant(piece: object) -> bool:
    if isinstance(piece, tuple):
        return all(map(_is_constant, piece))
    return isinstance(piece, int | float | str)


def differ(stored: str, current: str) -> bool:
    """Tell whether two checksums show a change. Bytecode of two Python versions shows nothing."""
    makers = {checksum.partition(":")[0] for checksum in (stored, current)}
    return stored != current and (len(makers) == 1 or "file" in makers)


def reached_from(thing: object) -> list[Any]:
    """List a user's functions and classes that `thing` leads to, and the values that they read."""
    found: dict[int, Any] = {}
    unread = [thing]
    while unread:
        piece = unread.pop()
        if id(piece) not in found and not _is_library_code(piece):
            found[id(piece)] = piece
            unread += _parts_of(piece)
    return list(found.values())


def _is_library_code(piece: object) -> bool:
    if inspect.ismodule(piece):
        return True
    if not isinstance(piece, type | FunctionType):
        return False
    if isinstance(piece, FunctionType) and "__wrapped__" in vars(piece):
        return False  # a library's decorator may hold the user's function
    name = piece.__module__ or ""
    if name.partition(".")[0] in ("builtins", "jaxevo", "games_jax", "viewer"):
        return True
    file = vars(sys.modules[name]).get("__file__") if name in sys.modules else None
    return name != "__main__" and file is not None and is_installed(Path(file))


def _parts_of(piece: Any) -> list[Any]:
    if isinstance(piece, type):
        written = [name for name in vars(piece) if name == "__call__" or name[:2] != "__"]
        return [*piece.__bases__, *(vars(piece)[name] for name in written if name != "_abc_impl")]
    if isinstance(piece, property):
        return [piece.fget]
    if isinstance(piece, staticmethod | classmethod):
        return [piece.__func__]
    if inspect.ismethod(piece):
        return [piece.__func__, piece.__self__]
    if isinstance(piece, functools.partial):
        return [piece.func, *piece.args, *piece.keywords.values()]
    if not callable(piece):
        return []
    if (wrapped := inspect.unwrap(piece)) is not piece and not _is_users_wrapper(piece):
        return [wrapped]
    if not isinstance(piece, FunctionType):
        return [type(piece)]
    steps = (step for code in nested_code(piece.__code__) for step in dis.get_instructions(code))
    names = [step.argval for step in steps if step.opname == "LOAD_GLOBAL"]
    cells = [cell for cell in piece.__closure__ or () if _is_filled(cell)]
    read = [piece.__globals__[name] for name in names if name in piece.__globals__]
    return [*read, *(cell.cell_contents for cell in cells), *(piece.__defaults__ or ())]


def _is_users_wrapper(piece: Any) -> bool:
    return isinstance(piece, FunctionType) and not is_installed(Path(piece.__code__.co_filename))


def _is_filled(cell: Any) -> bool:
    try:
        cell.cell_contents  # noqa: B018
    except ValueError:
        return False
    return True


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """Yield some code, and that of the functions and classes which it defines."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def words_of(code: CodeType) -> list[str]:
    """Spell out what some code does."""
    return list(_words(code))


def _words(outer: CodeType) -> Iterator[str]:
    """Leave out how a name is looked up, which depends on the code around the function."""
    for code in nested_code(outer):
        for step in dis.get_instructions(code):
            if step.opcode in _TAKES_A_NAME:
                yield str(step.argval)
            elif isinstance(step.argval, frozenset):
                yield from sorted(map(repr, step.argval))
            elif step.opcode in dis.hasjrel or isinstance(step.argval, CodeType):
                yield step.opname
            elif step.opname not in ("PUSH_NULL", "NOP", "EXTENDED_ARG", "COPY_FREE_VARS"):
                yield f"{step.opname} {step.argval!r}"
