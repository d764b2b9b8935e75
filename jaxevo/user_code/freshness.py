"""Noticing that a module's file has been edited since the module was imported."""

import ast
import contextlib
from pathlib import Path
from types import FunctionType
from typing import Any

import psutil

from jaxevo.user_code.checksums import nested_code, reached_from, words_of

_PROCESS_START = psutil.Process().create_time()


def is_as_in_its_files(thing: object) -> bool:
    """Tell whether importing an object afresh would give the code that it has now."""
    functions = [piece for piece in reached_from(thing) if isinstance(piece, FunctionType)]
    return all(_is_as_in_its_file(function) for function in functions)


def _is_as_in_its_file(function: FunctionType) -> bool:
    file = Path(function.__code__.co_filename)
    if not file.is_file() or file.stat().st_mtime < _PROCESS_START:
        return True
    try:
        module = ast.parse(file.read_bytes())
        written = [words_of(code) for code in nested_code(compile(module, file, "exec"))]
    except (SyntaxError, ValueError):
        return False
    constants = _constants_of(module).items()
    is_same = all(function.__globals__.get(name) == value for name, value in constants)
    return is_same and words_of(function.__code__) in written


def _constants_of(module: ast.Module) -> dict[str, Any]:
    """Return the numbers and texts that are assigned at the top, and nowhere else."""
    names = (node for node in ast.walk(module) if isinstance(node, ast.Name))
    assigned = [name.id for name in names if isinstance(name.ctx, ast.Store)]
    constants = {}
    for statement in module.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) if assigned.count(name) == 1:
                with contextlib.suppress(ValueError):  # it is no literal
                    constants[name] = ast.literal_eval(value)
    return {name: one for name, one in constants.items() if isinstance(one, int | float | str)}
