"""Pickling a script's or notebook's objects, with what cloudpickle leaves out.

That is: which modules they need, their classes' standing as JAX pytrees, and the meaning of
annotations that are strings.
"""

import abc
import contextlib
import dataclasses
import dis
import functools
import inspect
import io
import pickle
import sys
import typing
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import jax
import msgspec

from games_jax.component import is_component_class
from jaxevo.errors import JaxevoError

_CONSTRAINTS = ("gt", "ge", "lt", "le", "multiple_of", "pattern", "min_length", "max_length", "tz")


class _Mend(NamedTuple):
    """What a class needs once it has been rebuilt in another process."""

    cls: type
    annotations: dict[str, Any]
    register: Callable[[type], object] | None


def dumps(thing: object) -> tuple[bytes, set[str]]:
    """Return a pickle, and the names of the modules that it or its functions may import."""
    pickler = _Pickler(file := io.BytesIO())
    pickler.dump(thing)
    while True:  # an annotation may lead to more classes
        classes, pickler.rebuilt = pickler.rebuilt, []
        pickler.dump([_Mend(cls, _resolved(cls), _registration(cls)) for cls in classes])
        if not classes:
            return file.getvalue(), pickler.modules


def loads(data: bytes, renamed: Mapping[str, str]) -> Any:
    """Rebuild what `dumps` was given. `renamed` has the modules that go by another name here."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            return super().find_class(renamed.get(module, module), name)

    unpickler = Unpickler(io.BytesIO(data))
    thing = unpickler.load()
    while mends := unpickler.load():
        for cls, annotations, register in mends:
            if annotations:
                cls.__annotations__ = annotations
            if register and not jax.tree_util.is_tree_node(cls):
                register(cls)
    return thing


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()
        self.rebuilt: list[type] = []

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, msgspec.Meta):  # as in a setting that is `Positive`
            constraints = {name: getattr(thing, name) for name in _CONSTRAINTS}
            return functools.partial(msgspec.Meta, **constraints), ()
        reduction = super().reducer_override(thing)
        if isinstance(thing, ModuleType):
            self.modules.add(thing.__name__)
        elif isinstance(thing, CodeType):
            self.modules.update(_imports_in(thing))
        elif isinstance(thing, type) and reduction is not NotImplemented:
            if thing.__module__ != "builtins":  # NoneType and the like, which have no name there
                self.rebuilt.append(thing)
        elif callable(thing) and (module := inspect.getmodule(thing)):
            self.modules.add(module.__name__)
        return reduction


def _imports_in(code: CodeType) -> Iterator[str]:
    module = ""
    for step in dis.get_instructions(code):
        if step.opname == "IMPORT_NAME":
            yield (module := step.argval)
        elif step.opname == "IMPORT_FROM":
            yield f"{module}.{step.argval}"


def _resolved(cls: type) -> dict[str, Any]:
    """Under `from __future__ import annotations`, a setting's type is a name in the script."""
    own = inspect.get_annotations(cls)
    if dataclasses.is_dataclass(cls) and cls.__module__ in sys.modules:
        with contextlib.suppress(NameError):  # then nothing here has needed it either
            hints = typing.get_type_hints(cls, include_extras=True)
            return {name: hints[name] for name in own}
    return {}


def _registration(cls: Any) -> Callable[[type], object] | None:
    """Return what makes a class the pytree that it is here. Components see to that themselves."""
    if not jax.tree_util.is_tree_node(cls) or issubclass(cls, tuple) or is_component_class(cls):
        return None
    if "tree_flatten_with_keys" in dir(cls):
        return jax.tree_util.register_pytree_with_keys_class
    if "tree_flatten" in dir(cls):
        return jax.tree_util.register_pytree_node_class
    if not _has_metaclass(cls) and (traced := _traced_fields(cls)) is not None:
        fixed = [field.name for field in dataclasses.fields(cls) if field.init]
        return functools.partial(
            jax.tree_util.register_dataclass,
            data_fields=traced,
            meta_fields=[name for name in fixed if name not in traced],
        )
    raise JaxevoError(
        f"{cls.__name__} is made a pytree in a way that a worker cannot repeat. Define it in a "
        "file of its own, and import it from there."
    )


def _has_metaclass(cls: type) -> bool:
    """Equinox's registers a class as it is made: if that is by unpickling, without its fields."""
    return type(cls) not in (type, abc.ABCMeta)


def _traced_fields(cls: type) -> list[str] | None:
    """JAX does not tell how a dataclass was registered, so flatten a blank one."""
    if not dataclasses.is_dataclass(cls):
        return None
    blank: Any = object.__new__(cls)
    for field in dataclasses.fields(cls):
        object.__setattr__(blank, field.name, 0)
    keys = [path[0] for path, _ in jax.tree.leaves_with_path(blank)]
    names = [key.name for key in keys if isinstance(key, jax.tree_util.GetAttrKey)]
    return names if len(names) == len(keys) else None
