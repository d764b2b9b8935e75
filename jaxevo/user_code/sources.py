"""The text of a user's file, and of the modules that it imports from beside it."""

import ast
import functools
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from jaxevo.errors import JaxevoError

OUR_PACKAGES = ("jaxevo", "games_jax", "viewer")


def sources_of(file: Path, root: Path | None = None) -> dict[Path, bytes]:
    """Return the contents of a file, first, and of every module that it imports from beside it.

    Imports are also followed from `root`, which is its `import_root` by default.
    """
    sources: dict[Path, bytes] = {}
    root, unread = root or import_root(file), [file]
    while unread:
        path = unread.pop()
        if path in sources:
            continue
        try:
            sources[path] = path.read_bytes()
        except OSError as error:
            raise JaxevoError(f"{path}: {error.strerror}. Name code as file.py:name.") from None
        if not is_installed(file):
            unread += _imported_files(sources[path], path.parent, [file.parent, root])
    return sources


def import_root(file: Path) -> Path:
    """Return a file's folder, or if that is a package, the folder from which it is imported."""
    return next(folder for folder in file.parents if not (folder / "__init__.py").is_file())


def is_installed(file: Path) -> bool:
    """Tell whether a file belongs to Python or to an installed package."""
    return any(file.is_relative_to(folder) for folder in _library_folders())


@functools.cache
def _library_folders() -> list[Path]:
    return [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")]


def _imported_files(source: bytes, folder: Path, roots: list[Path]) -> Iterator[Path]:
    for level, words in _imports(source):
        for place in [[folder, *folder.parents][level - 1]] if level else roots:
            for word in words:
                place /= word
                yield from filter(Path.is_file, (place.with_suffix(".py"), place / "__init__.py"))


@functools.lru_cache(maxsize=256)
def _imports(source: bytes) -> list[tuple[int, list[str]]]:
    """List each import's number of leading dots, and the parts of its name."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # running the file will say where
        return []
    imports = []
    for node in nodes:
        if isinstance(node, ast.Import):
            imports += [(0, alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = node.module.split(".") if node.module else []
            imports += [(node.level, [*module, alias.name]) for alias in node.names]
    return [(level, words) for level, words in imports if level or words[0] not in OUR_PACKAGES]
