"""Turning components into nested tables of plain values, and back."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from games_jax import SettingError
from games_jax.component import as_plain
from jaxevo.errors import JaxevoError, suggestion

T = TypeVar("T")
Table = dict[str, Any]
_DEEPEST_KEY = 16


def to_table(component: Any) -> Table:
    """Return every setting that has a value, with the `name` that chooses the component's class."""
    table = {"name": component.name} if hasattr(component, "name") else {}
    for field in dataclasses.fields(component):
        value = getattr(component, field.name)
        if "kinds" in field.metadata and value is not None:
            _require_registered(field, value)
            table[field.name] = to_table(value)
        elif value is not None:
            table[field.name] = as_plain(value)
    return table


def _kinds(field: dataclasses.Field[Any]) -> list[type]:
    """List the classes that a part may have."""
    kinds = field.metadata["kinds"]
    return list(kinds.values()) if kinds else [type(field.default)]


def _require_registered(field: dataclasses.Field[Any], value: Any) -> None:
    """Files name a part's class, so any other class would come back as something else."""
    kinds = _kinds(field)
    if type(value) not in kinds:
        names = ", ".join(kind.__name__ for kind in kinds)
        problem = f"a run folder cannot describe a {type(value).__name__}: use one of {names}"
        raise SettingError(field.name, problem)


def from_table(cls: type[T], table: Mapping[str, Any], prefix: str = "") -> T:
    """Build a component. A fault raises `JaxevoError`, which names the key in full."""
    fields = _fields(cls)
    for key in table:
        if key not in fields:
            raise JaxevoError(_unknown(cls, table, key, prefix))
    values = dict(table)
    for key, field in fields.items():
        if "kinds" in field.metadata and (key in table or field.default is dataclasses.MISSING):
            values[key] = _build_part(field, table.get(key, {}), prefix + key)
    try:
        return cls(**values)
    except SettingError as error:
        raise JaxevoError(f"{prefix}{error}.") from None


def _fields(cls: Any) -> dict[str, dataclasses.Field[Any]]:
    return {field.name: field for field in dataclasses.fields(cls)}


def _build_part(field: dataclasses.Field[Any], table: Any, key: str) -> Any:
    kinds = field.metadata["kinds"]
    if not isinstance(table, Mapping):
        example = "name" if kinds else next(iter(_fields(field.default)))
        raise JaxevoError(f"{key} is a table of settings. Did you mean {key}.{example}?")
    if kinds is None:
        return from_table(type(field.default), table, f"{key}.")
    settings = dict(table)
    only = next(iter(kinds)) if len(kinds) == 1 else None
    name = settings.pop("name", getattr(field.default, "name", only))
    if name is None:
        raise JaxevoError(f"{key}.name is missing. Choose from {', '.join(kinds)}.")
    if not isinstance(name, str) or name not in kinds:
        raise JaxevoError(f"{key}.name: {name!r} is unknown. {suggestion(str(name), kinds)}")
    return from_table(kinds[name], settings, f"{key}.")


def _unknown(cls: type, table: Mapping[str, Any], key: str, prefix: str) -> str:
    typed = next(iter(flatten({key: table[key]})), key)
    valid = ["name", *dotted_keys(cls)] if hasattr(cls, "name") else list(dotted_keys(cls))
    # A right name in the wrong table is as common a slip as a wrong letter.
    deeper = [other for other in valid if other.endswith(f".{typed}")]
    hint = suggestion(deeper[0] if deeper else typed, valid, prefix)
    return f"unknown key {prefix}{typed}. {hint}"


def dotted_keys(cls: type) -> Iterator[str]:
    """Yield the dotted keys that `cls` and any choice of its parts can take."""
    for key, field in _fields(cls).items():
        if "kinds" not in field.metadata:
            yield key
            continue
        kinds = field.metadata["kinds"]
        if kinds:
            yield f"{key}.name"
        for kind in _kinds(field):
            yield from (f"{key}.{inner}" for inner in dotted_keys(kind))


def flatten(table: Mapping[str, Any], prefix: str = "") -> Table:
    """Return the same settings under dotted keys."""
    flat: Table = {}
    for key, value in table.items():
        if (dotted := f"{prefix}{key}").count(".") >= _DEEPEST_KEY:
            raise JaxevoError(f"{dotted[:60]}: a key has at most {_DEEPEST_KEY} parts.")
        flat |= flatten(value, f"{dotted}.") if isinstance(value, Mapping) else {dotted: value}
    return flat


def overridden(table: Mapping[str, Any], changes: Mapping[str, Any]) -> Table:
    """Apply dotted or nested `changes`. A new `name` drops the old settings of its table."""
    result = dict(table)
    inner_changes: dict[str, Table] = {}
    for dotted, value in flatten(changes).items():
        key, dot, rest = dotted.partition(".")
        if dot:
            inner_changes.setdefault(key, {})[rest] = value
        else:
            result[key] = to_table(value) if dataclasses.is_dataclass(value) else value
    for key, inner in inner_changes.items():
        old = result.get(key)
        keeps_kind = isinstance(old, Mapping) and inner.get("name") in (None, old.get("name"))
        result[key] = overridden(result[key] if keeps_kind else {}, inner)
    return result
