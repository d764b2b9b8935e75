"""The user's own files that a sweep depends on."""

import ast
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from jaxevo.errors import JaxevoError
from jaxevo.training.config import Config
from jaxevo.user_code import file_of, is_reference, load_object


def code_of(configs: Iterable[Config]) -> dict[str, bytes]:
    """Return the Python files that the configs name, and those they import from beside them."""
    named = {reference for config in configs for reference in _references(config)}
    code: dict[str, bytes] = {}
    modules: dict[str, Path] = {}
    for reference in sorted(named):
        load_object(reference)
        if file_of(reference).startswith("<"):
            raise JaxevoError("a sweep needs its function in a file, named as file.py:name.")
        first = Path(file_of(reference))
        unread = [first]
        while unread:
            if str(path := unread.pop()) not in code:
                code[str(path)] = path.read_bytes()
                for module in _imported(code[str(path)], path.parent, first.parent):
                    other = modules.setdefault(os.path.relpath(module, first.parent), module)
                    if other.read_bytes() != module.read_bytes():
                        raise JaxevoError(
                            f"{other} and {module} differ, and Python would import one for both. "
                            "Rename one."
                        )
                    unread.append(module)
    return code


def _references(config: Config) -> list[str]:
    problem = (config.problem.function, config.problem.like) if config.problem else ()
    return [str(n) for n in (*problem, config.fitness, config.subject.name) if is_reference(n)]


def _imported(source: bytes, folder: Path, root: Path) -> Iterator[Path]:
    for node in ast.walk(ast.parse(source)):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        level, module = getattr(node, "level", 0), getattr(node, "module", None) or ""
        for alias in node.names:
            place = [folder, *folder.parents][level - 1] if level else root
            for word in filter(None, f"{module}.{alias.name}".split(".")):
                place /= word
                yield from filter(Path.is_file, (place.with_suffix(".py"), place / "__init__.py"))
