"""Running a user's file as a module."""

import importlib
import importlib.util
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

from jaxevo.user_code.checksums import checksum_of_sources
from jaxevo.user_code.sources import import_root, is_installed, sources_of
from jaxevo.user_code.tracebacks import user_files

_lock = threading.RLock()
_modules: dict[tuple[Path, str], ModuleType] = {}
_neighbours: dict[Path, bytes] = {}  # as they were when a file imported them
_added_folders: set[str] = set()


def run_file(file: Path) -> tuple[ModuleType, str]:
    """Return a file's module and checksum. It is run unless it has been run as it is now."""
    sources = sources_of(file)
    checksum = checksum_of_sources(sources)
    with _lock:
        if (file, checksum) not in _modules:
            _modules[file, checksum] = _run(file, sources)
        return _modules[file, checksum], checksum


def _run(file: Path, sources: Mapping[Path, bytes]) -> ModuleType:
    root = import_root(file)
    package = ".".join(file.parent.relative_to(root).parts)
    if is_installed(file) and package:
        return importlib.import_module(f"{package}.{file.stem}".removesuffix(".__init__"))
    user_files.update(map(str, sources))
    _forget_other_neighbours(sources)
    for folder in (root, file.parent):
        _add_to_path(str(folder))
    name = f"jaxevo_user_{len(_modules)}_{file.stem}"
    spec = importlib.util.spec_from_file_location(f"{package}.{name}".lstrip("."), file)
    assert spec is not None
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    # Python would trust a neighbour's bytecode after an edit within the same second.
    sys.dont_write_bytecode, before = True, sys.dont_write_bytecode
    try:
        exec(compile(sources[file], file, "exec"), vars(module))
    finally:
        sys.dont_write_bytecode = before
    return module


def _forget_other_neighbours(sources: Mapping[Path, bytes]) -> None:
    """Python would give this file another project's `helpers`, or its own as they once were."""
    if any(sources.get(path) != source for path, source in _neighbours.items()):
        stale = set(map(str, _neighbours))
        for name, module in list(sys.modules.items()):
            if isinstance(module, ModuleType) and vars(module).get("__file__") in stale:
                del sys.modules[name]
        _neighbours.clear()
    _neighbours.update(list(sources.items())[1:])
    importlib.invalidate_caches()


def _add_to_path(folder: str) -> None:
    """It goes after the installed packages, which it must not hide, and before other projects."""
    if folder in sys.path and folder not in _added_folders:
        return
    _added_folders.add(folder)
    others = [entry for entry in sys.path if entry != folder]
    own = [entry for entry in others if entry not in _added_folders]
    sys.path[:] = [*own, folder, *(entry for entry in others if entry in _added_folders)]
