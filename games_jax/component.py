"""Frozen dataclasses that check their settings and pass through `jit` and `vmap`.

A field made with `static` fixes shapes or code, so changing it recompiles. Every other field is
a pytree leaf: it is traced, and a batch of its values can be mapped over.
"""

import dataclasses
import functools
import os
import typing
from collections.abc import Callable, Mapping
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


class SettingError(ValueError):
    """A setting has the wrong type or range, or contradicts another."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")
        self.key = key
        self.problem = problem


def static(*, default: Any = dataclasses.MISSING) -> Any:
    """Declare a field that fixes shapes or code."""
    return dataclasses.field(default=default, metadata={"static": True})


def parsed(parse: Callable[[Any], Any], *, default: Any) -> Any:
    """Declare a static field whose value `parse` makes from a name, a path or a table.

    Files keep the value itself, so that they do not depend on the path.
    """
    return dataclasses.field(default=default, metadata={"static": True, "parse": parse})


def part(*, default: Any = dataclasses.MISSING, kinds: Mapping[str, type] | None = None) -> Any:
    """Declare a field that holds another component; `kinds` names the classes to choose from."""
    return dataclasses.field(default=default, metadata={"kinds": kinds})


@dataclass_transform(frozen_default=True, field_specifiers=(static, parsed, part))
def component(cls: type[T]) -> type[T]:
    """Make `cls` a frozen dataclass and a pytree, whose fields are checked against their types."""
    check_together = getattr(cls, "__post_init__", lambda self: None)

    def check(self: Any) -> None:
        check_fields(self)
        check_together(self)

    setattr(cls, "__post_init__", check)  # noqa: B010
    fields = dataclasses.fields(typing.cast(Any, dataclasses.dataclass(frozen=True)(cls)))
    fixed = [field.name for field in fields if field.metadata.get("static")]
    traced = [field.name for field in fields if field.name not in fixed]

    def flatten(self: T) -> tuple[list[tuple[Any, Any]], tuple[Any, ...]]:
        leaves = [(jax.tree_util.GetAttrKey(name), getattr(self, name)) for name in traced]
        return leaves, tuple(getattr(self, name) for name in fixed)

    def unflatten(statics: tuple[Any, ...], leaves: Any) -> T:
        # JAX rebuilds pytrees around placeholders such as axis numbers, which no check would pass.
        self = object.__new__(cls)
        vars(self).update(zip(fixed + traced, (*statics, *leaves), strict=True))
        return self

    jax.tree_util.register_pytree_with_keys(cls, flatten, unflatten)
    return cls


@functools.cache
def _annotations(cls: Any) -> dict[str, Any]:
    return typing.get_type_hints(cls, include_extras=True)


def check_fields(instance: Any) -> None:
    """Convert each plain value to its field's type, or raise `SettingError`."""
    for field in dataclasses.fields(instance):
        value = getattr(instance, field.name)
        if value is None and field.default is None:
            continue
        if "kinds" in field.metadata:
            if not (dataclasses.is_dataclass(value) or isinstance(value, tuple)) or isinstance(
                value, type
            ):
                raise SettingError(field.name, f"{value!r} is not valid: expected a component")
            continue
        if "parse" in field.metadata:
            try:
                vars(instance)[field.name] = field.metadata["parse"](as_plain(value))
            except ValueError as error:
                raise SettingError(field.name, str(error)) from None
            continue
        is_traced_array = isinstance(value, jax.Array | np.ndarray) and not field.metadata
        if not (is_traced_array or dataclasses.is_dataclass(value) or value is field.default):
            expected = _annotations(instance.__class__)[field.name]
            vars(instance)[field.name] = _converted(field.name, value, expected)


def as_plain(value: Any) -> Any:
    """Turn paths, structs, and NumPy and JAX values, also inside a list, into Python's own."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, msgspec.Struct):
        return msgspec.json.decode(msgspec.json.encode(value))
    if isinstance(value, list | tuple):
        return [as_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _converted(key: str, value: Any, expected: Any) -> Any:
    try:
        return msgspec.convert(as_plain(value), expected, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`", "").lower().replace("array, got", "[a, list], got")
        if typing.get_origin(expected) is Literal:
            problem = "choose from " + ", ".join(typing.get_args(expected))
        raise SettingError(key, f"{value!r} is not valid: {problem}") from None


def explained(error: msgspec.ValidationError) -> str:
    """Put the place of a fault in a nested table first, as in `bodies[3].size: expected ...`."""
    problem, _, place = str(error).replace("`", "").partition(" - at $.")
    problem = problem[0].lower() + problem[1:]
    return f"{place}: {problem}" if place else problem
