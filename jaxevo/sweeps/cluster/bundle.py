"""A user's code on its way to a worker.

A file travels as text, because running it has effects that no pickle has, such as registering
pytrees. An installed module travels as its name, and any other object as a pickle.
"""

import contextlib
import dataclasses
import importlib
import importlib.util
import inspect
import platform
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from jaxevo.errors import JaxevoError
from jaxevo.sweeps.cluster import pickling
from jaxevo.user_code import Reference
from jaxevo.user_code.loading import run_file
from jaxevo.user_code.sources import OUR_PACKAGES, import_root, is_installed, sources_of

_PYTHON = ".".join(platform.python_version_tuple()[:2])
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


class _Member(NamedTuple):
    """Code that has a file. It is imported if it has a `module`, and otherwise its file is run."""

    module: str | None
    file: str
    name: str
    checksum: str


@dataclasses.dataclass(frozen=True)
class Bundle:
    """All the code of a sweep. Paths are the client's, without their root.

    Attributes:
        files: The text of the user's own modules.
        roots: The folders from which they are imported.
        members: For each piece of code, its place in a file, or None if it is in `objects`.
        objects: A pickled list of the others.
        run_files: The modules that those need, and that were run from a file and not imported.
        python: The version whose bytecode they hold.
    """

    files: dict[str, bytes]
    roots: list[str]
    members: list[_Member | None]
    objects: bytes
    run_files: dict[str, str]
    python: str = _PYTHON

    @staticmethod
    def of(code: list[Reference]) -> "Bundle":
        """Pack some code, or raise `JaxevoError` if it cannot travel."""
        objects, needed = _pickled([reference for reference in code if reference.file is None])
        members = [_member(reference) if reference.file else None for reference in code]
        modules = _own_modules(needed | {one.module for one in members if one and one.module})
        roots = {name: _root_of(name, file) for name, file in modules.items()}
        starts = [(file, roots[name]) for name, file in modules.items()]
        starts += [(one.file, None) for one in code if one.file and not _is_library(one.file)]
        sources = {path: text for start in starts for path, text in _sources(*start).items()}
        folders = [
            folder
            for file, root in starts
            for folder in ([root] if root else [file.parent, import_root(file)])
        ]
        return Bundle(
            files={_rootless(path): text for path, text in sources.items()},
            roots=list(dict.fromkeys(map(_rootless, folders))),
            members=members,
            objects=objects,
            run_files={name: _rootless(modules[name]) for name in roots if not roots[name]},
        )

    @property
    def has_objects(self) -> bool:
        """Whether any of the code is pickled."""
        return None in self.members

    def load(self, scratch: Path) -> list[Reference]:
        """Write the files under a worker's scratch folder, and return the code."""
        if self.has_objects and self.python != _PYTHON:
            raise JaxevoError(f"it has Python {_PYTHON}, and objects from {self.python} need that")
        for path, text in self.files.items():
            (scratch / path).parent.mkdir(parents=True, exist_ok=True)
            (scratch / path).write_bytes(text)
        with self.importable(scratch):
            renamed = {
                name: run_file(scratch / file)[0].__name__ for name, file in self.run_files.items()
            }
            objects = map(Reference.to, pickling.loads(self.objects, renamed))
            return [_found(one, scratch) if one else next(objects) for one in self.members]

    @contextlib.contextmanager
    def importable(self, scratch: Path) -> Iterator[None]:
        """Let the files be imported: after libraries, but before any old copies on the worker."""
        before = list(sys.path)
        libraries = [entry for entry in before if _is_library(Path(entry))]
        others = [entry for entry in before if entry not in libraries]
        sys.path[:] = [*libraries, *(str(scratch / root) for root in self.roots), *others]
        try:
            yield
        finally:
            sys.path[:] = before


def forget_modules(scratch: Path) -> None:
    """Make way for the next sweep's modules, which may have the same names."""
    for name in [name for name, module in list(sys.modules.items()) if _lies_in(scratch, module)]:
        del sys.modules[name]


def _pickled(code: list[Reference]) -> tuple[bytes, set[str]]:
    try:
        return pickling.dumps([reference.given for reference in code])
    except JaxevoError:
        raise
    except Exception as error:  # each type raises what it likes
        names = ", ".join(reference.rpartition(":")[2] for reference in code)
        raise JaxevoError(
            f"{names}: this cannot be sent to a worker ({error}). Define it in a file of its own, "
            "or make what cannot be pickled inside the function that uses it."
        ) from None


def _member(reference: Reference) -> _Member:
    file, module = reference.file, None
    assert file is not None
    if reference.given is not None:
        name = inspect.unwrap(reference.given).__module__
        module = name if _is_library(file) or _root_of(name, file) else None
    elif _is_library(file):
        parts = file.relative_to(import_root(file)).with_suffix("").parts
        module = ".".join(parts).removesuffix(".__init__")
    return _Member(module, _rootless(file), reference.rpartition(":")[2], reference.checksum)


def _found(member: _Member, scratch: Path) -> Reference:
    if member.module is None:
        reference = Reference(f"{scratch / member.file}:{member.name}")
        reference.load()
        return reference
    members = vars(importlib.import_module(member.module))
    reference = Reference(f"{Path(members['__file__']).resolve()}:{member.name}")
    if _is_library(Path(members["__file__"])) and reference.checksum != member.checksum:
        raise JaxevoError(f"it has another version of {member.module}")
    reference.given = members[member.name]
    return reference


def _own_modules(names: Iterable[str]) -> dict[str, Path]:
    """Return the files of those modules that are the user's own."""
    found = {}
    for name in sorted(names):
        package = name.partition(".")[0]
        if package in ("", "__main__", *OUR_PACKAGES):
            continue
        # Finding a module imports its package, so look at that first.
        if (top := _file_of(package)) and _is_library(top):
            continue
        if (file := _file_of(name)) and file.suffix == ".py" and not _is_library(file):
            found[name] = file
    return found


def _file_of(module: str) -> Path | None:
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):  # it names no module, but one's member
        return None
    return Path(spec.origin).resolve() if spec and spec.origin and spec.has_location else None


def _root_of(module: str, file: Path) -> Path | None:
    """Return the folder from which importing this name leads to this file, if there is one."""
    path, words = (
        file.parent if file.stem == "__init__" else file.with_suffix(""),
        module.split("."),
    )
    return path.parents[len(words) - 1] if list(path.parts[-len(words) :]) == words else None


def _sources(file: Path, root: Path | None) -> dict[Path, bytes]:
    """Return a module, the packages that it lies in, and all that these import from nearby."""
    root = root or import_root(file)
    packages = (folder / "__init__.py" for folder in file.parents if root in folder.parents)
    starts = [file, *filter(Path.is_file, packages)]
    return {path: text for start in starts for path, text in sources_of(start, root).items()}


def _is_library(path: Path) -> bool:
    return is_installed(path.resolve()) or not _LIBRARY_FOLDERS.isdisjoint(path.parts)


def _rootless(path: Path) -> str:
    return "/".join(path.parts[1:])


def _lies_in(scratch: Path, module: object) -> bool:
    spec = vars(module).get("__spec__") if inspect.ismodule(module) else None
    places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
    return any(Path(place).is_relative_to(scratch) for place in places)
