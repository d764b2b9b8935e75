"""Frozen dataclasses that check their settings and pass through `jit` and `vmap`.

A field made with `static` fixes shapes or code, so changing it recompiles. Every other field is
a pytree leaf: it is traced, and a batch of its values can be mapped over.
"""

import dataclasses
import functools
import json
import os
import re
import typing
import weakref
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar, dataclass_transform

import jax
import msgspec
import numpy as np
from msgspec import Meta

T = TypeVar("T")

LARGEST_COUNT = 2**31 - 1
Count = Annotated[int, Meta(ge=1, le=LARGEST_COUNT)]
CountOrZero = Annotated[int, Meta(ge=0, le=LARGEST_COUNT)]
Share = Annotated[float, Meta(ge=0, le=1)]
Finite = Annotated[float, Meta(ge=-1e38, le=1e38)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
NonNegative = Annotated[float, Meta(ge=0, le=1e9)]

NO_ARRAY_SETTINGS = "a traced setting must be one number: declare a list as a tuple, with static()"

_pytree_classes: weakref.WeakSet[type] = weakref.WeakSet()


class SettingError(ValueError):
    """A setting has the wrong type, is out of range, or contradicts another setting.

    Attributes:
        key: The name of the setting.
        problem: What is wrong with it.
    """

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key = key
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}"


class UnusedSettingError(SettingError):
    """A setting would have no effect beside the others."""


def static(*, default: Any = dataclasses.MISSING) -> Any:
    """Declare a static field of a `component`, for a setting that determines shapes or code.

    A static field stays a plain Python value under `jit`, so changing it causes a new compilation.
    Every other field is a traced leaf of the pytree.
    """
    return dataclasses.field(default=default, metadata={"static": True})


def parsed(parse: Callable[[Any], Any], *, default: Any, lists_champions: bool = False) -> Any:
    """Declare a static field whose value `parse` makes from a name, a path or a table.

    A text with a dot in it is a path, and in a config file it is relative to that file. Run
    folders keep the value itself, so that they do not depend on the path. If it `lists_champions`,
    each text in the list is such a path, unless it is a built-in champion's name.
    """
    metadata = {"static": True, "parse": parse, "lists_champions": lists_champions}
    return dataclasses.field(default=default, metadata=metadata)


class Options(dict[str, Any]):
    """Named values that are handed to another library. They can be hashed, as static fields are."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(repr(sorted(self.items())))


def options() -> Any:
    """Declare a static field that holds a table of `Options`, or by default None."""

    def parse(table: Any) -> Options | None:
        if not isinstance(table, dict):
            raise ValueError(f"{table!r} is not valid: expected a table of named values")
        try:
            plain = msgspec.to_builtins(_without_numpy(table), str_keys=True)
        except TypeError as error:
            raise ValueError(f"it can hold only numbers, texts and lists. {error}") from None
        try:
            return Options(json.loads(json.dumps(plain, allow_nan=False))) or None
        except ValueError:  # a champion's file is JSON, which has no such numbers
            raise ValueError("it cannot hold inf or nan. For no limit, write 1e30") from None

    return parsed(parse, default=None)


def part(*, default: Any = dataclasses.MISSING, kind: str | None = None) -> Any:
    """Declare a field that holds another component.

    With a `kind`, such as "mutation", a config chooses among all parts of that kind by name.
    """
    return dataclasses.field(default=default, metadata={"kind": kind})


@dataclass_transform(frozen_default=True, field_specifiers=(static, parsed, part))
def component(cls: type[T]) -> type[T]:
    """Make a class a frozen dataclass and a pytree, whose fields are checked against their types.

    Games, policies, algorithms and operators are all components. Each field is a setting, which a
    config can change and a sweep can vary. A subclass needs the decorator only to add fields.

    >>> @component
    ... class Jitter:
    ...     scale: float = 0.1
    ...     genes: int = static(default=3)
    >>> jax.tree.leaves(Jitter(scale=2))
    [2.0]
    """
    check_together = getattr(cls, "__post_init__", lambda self: None)

    def check(self: Any) -> None:
        _register(type(self))
        check_fields(self)
        check_together(self)

    setattr(cls, "__post_init__", check)  # noqa: B010
    setattr(cls, "__setstate__", _set_state)  # noqa: B010
    dataclasses.dataclass(frozen=True)(cls)
    _register(cls)
    return cls


def is_component(value: object) -> bool:
    """Tell whether a value is an instance of a component."""
    return type(value) in _pytree_classes


def is_component_class(value: object) -> bool:
    """Tell whether a value is a component's class, or a subclass of one."""
    return isinstance(value, type) and getattr(value, "__setstate__", None) is _set_state


def _set_state(self: object, values: dict[str, Any]) -> None:
    """A class that was pickled with its instance has not passed through the decorator here."""
    _register(type(self))
    vars(self).update(values)


def _register(cls: Any) -> None:
    if cls in _pytree_classes:
        return
    _pytree_classes.add(cls)
    fields = dataclasses.fields(cls)
    fixed = [field.name for field in fields if field.metadata.get("static")]
    traced = [field.name for field in fields if field.name not in fixed]

    def flatten(self: object) -> tuple[list[tuple[Any, Any]], tuple[Any, ...]]:
        values = vars(self)
        leaves = [(jax.tree_util.GetAttrKey(name), values[name]) for name in traced]
        return leaves, tuple(values[name] for name in fixed)

    def unflatten(statics: tuple[Any, ...], leaves: Any) -> object:
        # JAX rebuilds pytrees around placeholders such as axis numbers, which no check would pass.
        self = object.__new__(cls)
        vars(self).update(zip(fixed + traced, (*statics, *leaves), strict=True))
        return self

    jax.tree_util.register_pytree_with_keys(cls, flatten, unflatten)


@functools.cache
def _annotations(cls: Any) -> dict[str, Any]:
    return typing.get_type_hints(cls, include_extras=True)


def check_fields(instance: Any) -> None:
    """Convert each plain value to its field's type, or raise `SettingError`."""
    _register(type(instance))
    values = vars(instance)
    for field in dataclasses.fields(instance):
        value = values[field.name]
        if value is None and field.default is None:
            continue
        if "kind" in field.metadata:
            _require_component(field.name, value)
        elif "parse" in field.metadata:
            try:
                values[field.name] = field.metadata["parse"](as_plain(value))
            except ValueError as error:
                raise SettingError(field.name, str(error)) from None
        elif not _is_kept_as_it_is(field, value):
            expected = _annotations(instance.__class__)[field.name]
            values[field.name] = value if expected is Any else _converted(field, value, expected)


def _require_component(key: str, value: Any) -> None:
    if isinstance(value, type):
        raise SettingError(key, f"give an instance, {value.__name__}(), and not the class")
    if isinstance(value, str | dict | list | int | float):
        raise SettingError(key, f"{value!r} is not valid: expected a component")
    if not is_component(value):
        name = type(value).__name__
        raise SettingError(key, f"a {name} is not valid: decorate its class with @component")


def _is_kept_as_it_is(field: dataclasses.Field[Any], value: Any) -> bool:
    is_traced_array = isinstance(value, jax.Array | np.ndarray) and not field.metadata
    is_default = value is field.default and type(value) is not int  # which may stand for a float
    return is_traced_array or dataclasses.is_dataclass(value) or is_default


def as_plain(value: Any) -> Any:
    """Turn paths, structs, and NumPy and JAX values, also inside a list, into Python's own."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, msgspec.Struct):
        return msgspec.json.decode(msgspec.json.encode(value))
    if isinstance(value, list | tuple):
        return [as_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic | jax.Array) else value


def _without_numpy(value: Any) -> Any:
    """Turn NumPy's scalars into Python's own, also inside a table, unlike `as_plain`."""
    if type(value) is dict:
        return {key: _without_numpy(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_without_numpy, value))
    return value.item() if isinstance(value, np.generic) else value


def _converted(field: dataclasses.Field[Any], value: Any, expected: Any) -> Any:
    try:
        return msgspec.convert(_without_numpy(as_plain(value)), expected, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`", "").lower()
        problem = re.sub(r" array( \| null)?, got", " [a, list], got", problem)
        if expected in (jax.Array, np.ndarray):
            problem = NO_ARRAY_SETTINGS
        is_a_choice = typing.get_origin(expected) is Literal or problem.startswith("invalid enum")
        if is_a_choice and (choices := _choices_in(expected)):
            problem = "choose from " + ", ".join(map(str, choices))
        raise SettingError(field.name, f"{value!r} is not valid: {problem}") from None


def _choices_in(expected: Any) -> list[Any]:
    """List the values of each `Literal` in a type, such as a tuple of names."""
    if typing.get_origin(expected) is Literal:
        return list(typing.get_args(expected))
    return [choice for inner in typing.get_args(expected) for choice in _choices_in(inner)]


def explained(error: msgspec.ValidationError) -> str:
    """Put the place of a fault in a nested table first, as in `bodies[3].size: expected ...`."""
    problem, _, place = str(error).replace("`", "").partition(" - at $.")
    problem = problem[0].lower() + problem[1:]
    return f"{place}: {problem}" if place else problem
