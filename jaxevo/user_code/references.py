"""Names for a user's code: `file.py:name`, or `<python>:name` for an object with no file."""

import dataclasses
import functools
import inspect
import os
import re
import sys
import weakref
from pathlib import Path
from types import FunctionType
from typing import Any, TypeGuard

from jaxevo.errors import JaxevoError, suggestion
from jaxevo.user_code.checksums import checksum_of_object, checksum_of_sources, reached_from
from jaxevo.user_code.freshness import is_as_in_its_files
from jaxevo.user_code.loading import run_file
from jaxevo.user_code.sources import sources_of
from jaxevo.user_code.tracebacks import user_files

_FORM = re.compile(r"(.+\.py|<python>):([^:]+)")
_NO_FILE = "<python>"
_origins: weakref.WeakKeyDictionary[type, tuple[str, str]] = weakref.WeakKeyDictionary()


def is_reference(text: object) -> TypeGuard[str]:
    """Tell whether a setting names code."""
    return isinstance(text, str) and _FORM.fullmatch(text) is not None


class Reference(str):
    """A name for code that the user has asked to run. A plain string is never run.

    It is a string, so that it can stand in a table of settings. Its path is absolute.

    Attributes:
        given: The object itself, if a program has handed it over.
        is_pure: Whether all that it reads decides its results. A fitness function that Python
            calls may also read a counter or a log's name.
    """

    given: Any = None
    is_pure: bool = True

    @staticmethod
    def at(text: str, folder: Path) -> str:
        """Trust a name, whose path is relative to `folder`. One with no file leads nowhere."""
        file, _, name = text.rpartition(":")
        if isinstance(text, Reference) or file == _NO_FILE:
            return text
        return Reference(f"{(folder / file).resolve()}:{name}")

    @staticmethod
    def to(thing: Any, key: str = "") -> "Reference":
        """Name an object, for the setting `key`.

        Another program can follow the name only to a module's own member.
        A script is no such module, since running it would train again. Nor is one whose file has
        been edited since it was imported.
        """
        if isinstance(thing, type) and thing in _origins:
            text, checksum = _origins[thing]
            reference = Reference(text)
            vars(reference).update(checksum=checksum, _target=thing)
            return reference
        reference = Reference(_name_of(thing))
        reference.given, reference.is_pure = (
            thing,
            key not in ("problem.function", "problem.constraints"),
        )
        if callable(thing):
            functions = (piece for piece in reached_from(thing) if isinstance(piece, FunctionType))
            user_files.update(function.__code__.co_filename for function in functions)
        return reference

    @property
    def file(self) -> Path | None:
        """The file that holds the code, if one does."""
        file = self.rpartition(":")[0]
        return None if file == _NO_FILE else Path(file)

    def load(self) -> Any:
        """Return the object, running its file if need be."""
        return self._target if self.given is None else self.given

    @functools.cached_property
    def checksum(self) -> str:
        """A checksum of the code: of its file and that file's neighbours, or of its bytecode."""
        if self.file is None:
            return checksum_of_object(self.given, with_constants=self.is_pure)
        return checksum_of_sources(sources_of(self.file))

    def relative_to(self, folder: Path) -> str:
        """Return the name as a file in `folder` should hold it."""
        if self.file is None or self.file.drive != folder.resolve().drive:
            return str.__str__(self)
        path = Path(os.path.relpath(self.file, folder.resolve()))
        return f"{path.as_posix()}:{self.rpartition(':')[2]}"

    @functools.cached_property
    def _target(self) -> Any:
        assert self.file is not None
        (module, checksum), name = run_file(self.file), self.rpartition(":")[2]
        vars(self)["checksum"] = checksum
        if name not in vars(module):
            public = [key for key in vars(module) if not key.startswith("_")]
            raise JaxevoError(f"{self.file} has no {name}. {suggestion(name, public)}")
        target = vars(module)[name]
        is_part = dataclasses.is_dataclass(target) and not callable(target)
        if is_part and not dataclasses.fields(target):
            target = type(target)  # with no settings, an instance says no more than its class
        if isinstance(target, type):
            _origins[target] = f"{self.file}:{name}", checksum
        return target


def without_folder(reference: str) -> str:
    """Return a name without the folders of its file, for a file that may be copied anywhere."""
    file, _, name = reference.rpartition(":")
    return f"{Path(file).name}:{name}"


def _name_of(thing: Any) -> str:
    named = inspect.unwrap(thing) if callable(thing) else thing
    if not isinstance(named, type | FunctionType):
        return f"{_NO_FILE}:{type(thing).__name__}"
    module = sys.modules.get(named.__module__) if named.__module__ != "__main__" else None
    members = vars(module) if module else {}
    file = members.get("__file__") or ""
    is_member = members.get(named.__name__) is thing and file.endswith(".py")
    if is_member and Path(file).is_file() and is_as_in_its_files(thing):
        return f"{Path(file).resolve()}:{named.__name__}"
    return f"{_NO_FILE}:{named.__name__}"
