"""Reading and writing configs as TOML."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from jaxevo.errors import JaxevoError, suggestion
from jaxevo.presets import preset_texts
from jaxevo.training.config import Config
from jaxevo.training.storage import FORMAT, require_known_format
from jaxevo.training.tables import Table, from_table, overridden, to_table

Source = str | os.PathLike[str] | Config


def load_config(source: Source, overrides: Mapping[str, Any] | None = None) -> Config:
    """Return the checked config of a preset, a TOML file or a `Config`, with `overrides` applied.

    >>> load_config("snake", {"game.size": 12}).game.size
    12
    """
    if isinstance(source, Config):
        config = source
    elif isinstance(source, str) and source in preset_texts():
        config = from_table(Config, tomllib.loads(preset_texts()[source]))
    else:
        config = _read_file(Path(source))
    # Going through the full table lets a new `name` be compared with a default one too.
    return from_table(Config, overridden(to_table(config), overrides)) if overrides else config


def _read_file(path: Path) -> Config:
    if not path.suffix and not path.is_file():
        raise JaxevoError(_unknown_preset(str(path)))
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise JaxevoError(f"{path}: {error.strerror}. Give a preset or a TOML file.") from None
    except UnicodeDecodeError:
        raise JaxevoError(f"{path} is not UTF-8 text. Save it as UTF-8, as TOML asks.") from None
    except tomllib.TOMLDecodeError as error:
        raise JaxevoError(f"{path} is not valid TOML, or is cut off: {error}.") from None
    require_known_format(path, table.pop("format", FORMAT))
    try:
        return from_table(Config, _on_its_preset(table))
    except JaxevoError as error:
        raise JaxevoError(f"{path}: {error}") from None


def _on_its_preset(table: Table) -> Table:
    if "preset" not in table:
        return table
    preset = str(table.pop("preset"))
    if preset not in preset_texts():
        raise JaxevoError(_unknown_preset(preset))
    base = to_table(load_config(preset))
    if "stop" in table:
        del base["stop"]
    return overridden(base, table)


def _unknown_preset(name: str) -> str:
    return f"{name!r} is not a preset or a TOML file. {suggestion(name, preset_texts())}"


def config_text(config: Config) -> str:
    """Return TOML that holds every setting."""
    return tomli_w.dumps({"format": FORMAT, **to_table(config)})
