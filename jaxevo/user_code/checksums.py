"""Checksums that tell whether a user's code is still the code that a run began with."""

import argparse
import dis
import functools
import hashlib
import inspect
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any

from jaxevo.user_code.sources import OUR_PACKAGES, is_installed

_BYTECODE = "python{}.{}".format(*sys.version_info)
_NAMESPACES = (SimpleNamespace, argparse.Namespace)
_LONGEST_COLLECTION_ENTERED = 100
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
    words = sorted({digest(_words(code)) for code in codes})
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


def is_library_module(name: str) -> bool:
    """Tell whether the module of this name is ours, Python's or an installed one."""
    if name.partition(".")[0] in (*OUR_PACKAGES, *sys.builtin_module_names):
        return True
    file = vars(sys.modules[name]).get("__file__") if name in sys.modules else None
    return name != "__main__" and file is not None and _is_installed(file)


@functools.lru_cache(maxsize=4096)
def _is_installed(file: str) -> bool:
    return is_installed(Path(file))


def _is_library_code(piece: object) -> bool:
    if inspect.ismodule(piece):
        return True
    if not isinstance(piece, type | FunctionType):
        return False
    if isinstance(piece, FunctionType) and "__wrapped__" in vars(piece):
        return False  # a library's decorator may hold the user's function
    return is_library_module(piece.__module__ or "")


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
    if callable(piece) and inspect.unwrap(piece) is not piece and not _is_users_wrapper(piece):
        return [inspect.unwrap(piece)]
    if isinstance(piece, FunctionType):
        return _read_by(piece)
    if isinstance(piece, dict | list | tuple) and len(piece) <= _LONGEST_COLLECTION_ENTERED:
        items = piece.values() if isinstance(piece, dict) else piece
        return [type(piece), *(item for item in items if not _is_constant(item))]
    is_users = isinstance(piece, _NAMESPACES) or not _is_library_code(type(piece))
    has_attributes = is_users and type(piece).__dictoffset__ != 0
    return [type(piece), *(vars(piece).values() if has_attributes else ())]


def _read_by(function: FunctionType) -> list[Any]:
    """List the values that a function reads from outside itself, and does not assign."""
    steps = [step for code in nested_code(function.__code__) for step in dis.get_instructions(code)]
    assigned = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    names = {step.argval: None for step in steps if step.opname == "LOAD_GLOBAL"}
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    outside = {name: function.__globals__[name] for name in names if name in function.__globals__}
    outside |= {name: cell.cell_contents for name, cell in cells if _is_filled(cell)}
    read = [one for name, one in outside.items() if not (name in assigned and _is_constant(one))]
    attributes = {step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")}
    for module in filter(inspect.ismodule, outside.values()):
        if not is_library_module(module.__name__):
            read += [member for name, member in vars(module).items() if name in attributes]
    return [*read, *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]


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
