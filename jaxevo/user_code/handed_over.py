"""The objects with which this program has trained, so that it can open their runs again."""

import contextlib
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxevo.user_code.references import Reference

_objects: weakref.WeakValueDictionary[tuple[Path, str], Any] = weakref.WeakValueDictionary()
_latest: dict[tuple[Path, str], Any] = {}  # keeps a lambda alive until the next run


def remember(folder: Path, references: Mapping[str, Reference]) -> None:
    """Note the objects of the run in a folder, by the keys of their settings."""
    folder = folder.resolve()
    given = {(folder, key): ref.given for key, ref in references.items() if ref.given is not None}
    _latest.clear()
    _latest.update(given)
    for place, thing in given.items():
        with contextlib.suppress(TypeError):  # a dict has no weak references
            _objects[place] = thing


def recalled(folder: Path, key: str, name: str) -> Reference | None:
    """Return the object that a run's setting names, if this program has it."""
    place = folder.resolve(), key
    thing = _latest.get(place, _objects.get(place))
    reference = None if thing is None else Reference.to(thing, key)
    is_same = reference is not None and reference.rpartition(":")[2] == name.rpartition(":")[2]
    return reference if is_same else None
