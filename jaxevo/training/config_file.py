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
from jaxevo.training.warm_start import START_FILE, read_start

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
    return from_table(Config, _changed(to_table(config), overrides or {}))


def _changed(table: Table, changes: Mapping[str, Any]) -> Table:
    """Apply `changes`. A champion to start from brings its own policy, which they then adjust."""
    if isinstance(start := changes.get("start_from"), str | os.PathLike):
        table = table | {"policy": to_table(read_start(Path(start)).player.policy)}
    return overridden(table, changes)


def _read_file(path: Path) -> Config:
    if (path / "config.toml").is_file():
        raise JaxevoError(
            f"{path} is a run folder. Go on with it by `jaxevo resume`, or repeat it by "
            f"training {path / 'config.toml'}."
        )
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
    if "format" in table:
        require_known_format(path, table.pop("format"))
        if "end" not in table:
            raise JaxevoError(
                f"{path} is cut off: a file with a `format` line ends with [end]. Restore it from "
                "a copy, or remove that line if the settings are as you want them."
            )
    if not table.get("end"):
        table.pop("end", None)
    _anchor_paths(table, path.parent)
    try:
        return from_table(Config, _changed(_preset_beneath(table), table))
    except JaxevoError as error:
        raise JaxevoError(f"{path}: {error}") from None


def _anchor_paths(table: Table, folder: Path) -> None:
    """Make a file's paths relative to it. A scene or a map may be a built-in name instead."""
    if isinstance(table.get("start_from"), str):
        table["start_from"] = folder / table["start_from"]
    game: Any = table.get("game")
    for key in ("scene", "map") if isinstance(game, dict) else ():
        if isinstance(game.get(key), str) and Path(game[key]).suffix:
            game[key] = folder / game[key]


def _preset_beneath(table: Table) -> Table:
    if "preset" not in table:
        return table
    preset = str(table.pop("preset"))
    if preset not in preset_texts():
        raise JaxevoError(_unknown_preset(preset))
    base = to_table(load_config(preset))
    if "stop" in table:
        del base["stop"]
    return base


def _unknown_preset(name: str) -> str:
    return f"{name!r} is not a preset or a TOML file. {suggestion(name, preset_texts())}"


def stored_table(config: Config) -> Table:
    """Return the settings as a run folder keeps them, beside its own copy of `start_from`."""
    return to_table(config) | ({"start_from": START_FILE} if config.start_from else {})


def config_text(config: Config) -> str:
    """Return TOML that holds every setting, and a last line that shows it to be whole."""
    return tomli_w.dumps({"format": FORMAT, **stored_table(config), "end": {}})
