"""Turning components into nested tables of plain values, and back."""

import dataclasses
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from games_jax import SettingError
from games_jax.component import as_plain, is_component, is_component_class
from jaxevo import registry
from jaxevo.errors import JaxevoError, suggestion
from jaxevo.evaluation import claim_devices
from jaxevo.user_code import Reference, is_reference

T = TypeVar("T")
Table = dict[str, Any]
_DEEPEST_KEY = 16


class UntrustedCodeError(JaxevoError):
    """A table names code that nobody has asked to run."""

    def __init__(self, key: str, name: str) -> None:
        super().__init__(f"{key}: {name} is code that has not been handed over.")
        self.key, self.name = key, name


def to_table(component: Any) -> Table:
    """Return every setting that has a value. Each part's table has the `name` of its class."""
    table: Table = {}
    for field in dataclasses.fields(component):
        value = vars(component)[field.name]
        if is_component(value):
            is_implied = not field.metadata.get("kind") and type(value) is type(field.default)
            table[field.name] = to_table(value) if is_implied else named_table(value)
        elif value is None:
            if field.default is not None:
                table[field.name] = "null"  # TOML has no None, and this text is read as one
        elif _is_plain(plain := as_plain(value)):
            table[field.name] = plain
        elif value is not field.default:
            raise SettingError(field.name, f"a run folder cannot hold {value!r} as a setting")
    return table


def named_table(part: object) -> Table:
    """Return a part's settings, with the name under which its class is found."""
    if "name" in _fields(part):
        raise JaxevoError(
            f"{type(part).__name__}: a config's `name` says which class to use, so no setting can "
            "be called that. Declare it as `name: ClassVar[str]`."
        )
    return {"name": registry.name_for(type(part)), **to_table(part)}


def _is_plain(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | dict)


def from_table(
    cls: type[T], table: Mapping[str, Any], prefix: str = "", folder: Path = Path()
) -> T:
    """Build a component, whose paths are relative to `folder`.

    Raises:
        JaxevoError: A setting is at fault. The message names its key in full, and the cause is
            the `SettingError`.
    """
    fields = _fields(cls)
    for key in table:
        if key not in fields:
            raise JaxevoError(_unknown(cls, table, key, prefix))
    values = dict(table)
    for key, field in fields.items():
        is_required = field.default is field.default_factory is dataclasses.MISSING
        if _is_part(field) and (key in table or is_required):
            values[key] = _build_part(field, table.get(key, {}), prefix + key, folder)
        elif field.metadata.get("lists_champions") and isinstance(table.get(key), list):
            values[key] = [_champion_from(folder, item) for item in table[key]]
        elif "parse" in field.metadata and _is_path(table.get(key)):
            values[key] = folder / table[key]
        elif is_required and key not in table:
            raise JaxevoError(f"{prefix}{key} is missing, and has no default.")
    try:
        return cls(**values)
    except SettingError as error:
        raise JaxevoError(f"{prefix}{error}.") from error


def _champion_from(folder: Path, item: Any) -> Any:
    is_path = isinstance(item, str | Path) and item not in registry.built_in("champion")
    return folder / item if is_path else item


def _is_path(value: Any) -> bool:
    """A built-in scene or map is a name with no ending."""
    return isinstance(value, str | Path) and "." in str(value) and not is_reference(value)


def _fields(cls: Any) -> dict[str, dataclasses.Field[Any]]:
    return {field.name: field for field in dataclasses.fields(cls)}


def _is_part(field: dataclasses.Field[Any]) -> bool:
    return "kind" in field.metadata or is_component(field.default)


def _kind_of(field: dataclasses.Field[Any]) -> str | None:
    return field.metadata.get("kind") or registry.built_in_kind(type(field.default))


def _build_part(field: dataclasses.Field[Any], table: Any, key: str, folder: Path) -> Any:
    kind = _kind_of(field)
    if not isinstance(table, Mapping):
        example = "name" if kind else next(iter(_fields(field.default)), "name")
        raise JaxevoError(f"{key} is a table of settings. Did you mean {key}.{example}?")
    settings = dict(table)
    if "name" in settings:
        cls = find_class(kind, settings.pop("name"), f"{key}.name")
    elif is_component(field.default):
        cls = type(field.default)
    elif kind in registry.KINDS_TOLD_BY_KEYS:
        choices = [registry.find(kind, name) for name in registry.built_in(kind)]
        cls = min(choices, key=lambda choice: len(settings.keys() - _fields(choice).keys()))
    else:
        raise JaxevoError(f"{key}.name is missing. Choose from {', '.join(registry.names(kind))}.")
    if kind and cls is type(field.default):  # whose settings may not be its class's defaults
        settings = overridden(to_table(field.default), settings)
    return from_table(cls, settings, f"{key}.", folder)


def find_class(kind: str | None, name: Any, key: str) -> type:
    """Return the component class that the setting `key` names."""
    if is_reference(name):
        cls = load_code(name, key)
    else:
        try:
            cls = registry.find(kind, name if isinstance(name, str) else repr(name))
        except JaxevoError as error:
            raise JaxevoError(f"{key}: {error}") from None
    if not is_component_class(cls):
        raise JaxevoError(f"{key}: {name} must be a class that is decorated with @component.")
    return cls


def load_code(name: str, key: str) -> Any:
    """Return the user's object that the setting `key` names."""
    if not isinstance(name, Reference):
        raise UntrustedCodeError(key, name)
    claim_devices()  # before the user's file can start JAX on one core
    return name.load()


def _unknown(cls: type, table: Mapping[str, Any], key: str, prefix: str) -> str:
    typed = next(iter(flatten({key: table[key]})), key)
    valid = ["name", *dotted_keys(cls)] if registry.built_in_kind(cls) else list(dotted_keys(cls))
    # A right name in the wrong table is as common a slip as a wrong letter.
    deeper = [other for other in valid if other.endswith(f".{typed}")]
    hint = suggestion(deeper[0] if deeper else typed, valid, prefix) if valid else "It has none."
    return f"unknown key {prefix}{typed}. {hint}"


def dotted_keys(cls: type) -> Iterator[str]:
    """Yield the dotted keys that `cls` and any choice of built-in parts can take."""
    for key, field in _fields(cls).items():
        if not _is_part(field):
            yield key
            continue
        classes = [type(field.default)] if is_component(field.default) else []
        if kind := field.metadata.get("kind"):
            yield f"{key}.name"
            choices = (registry.find(kind, name) for name in registry.built_in(kind))
            classes = [choice for choice in choices if choice is not cls]
        for choice in classes:
            yield from (f"{key}.{inner}" for inner in dotted_keys(choice))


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
            result[key] = _table_of(value) if is_component(value) else value
    for key, inner in inner_changes.items():
        old = result.get(key)
        keeps_class = isinstance(old, Mapping) and inner.get("name") in (None, old.get("name"))
        result[key] = overridden(result[key] if keeps_class else {}, inner)
    return result


def _table_of(part: object) -> Table:
    """One of the engine's own tables, such as `Stop`, has no name."""
    is_ours = type(part).__module__.startswith("jaxevo.")
    return (
        to_table(part) if is_ours and not registry.built_in_kind(type(part)) else named_table(part)
    )


def with_values(table: Mapping[str, Any], values: Mapping[str, Any]) -> Table:
    """Return a table with these dotted keys set, and nothing else changed. None removes a key."""
    result = dict(table)
    for dotted, value in values.items():
        key, dot, rest = dotted.partition(".")
        if dot and key in result:
            result[key] = with_values(result[key], {rest: value})
        elif value is None:
            result.pop(key, None)
        elif not dot:
            result[key] = value
    return result
