"""Reading and writing configs as TOML."""

import dataclasses
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from games_jax.files import TooLargeError, read_at_most
from jaxevo.errors import JaxevoError, suggestion
from jaxevo.genomes.trees import genome_of
from jaxevo.presets import preset_texts
from jaxevo.training.config import Config, Stop
from jaxevo.training.storage import FORMAT, require_known_format
from jaxevo.training.tables import Table, flatten, from_table, overridden, to_table
from jaxevo.training.warm_start import START_FILE, read_start
from jaxevo.user_code import anchored, is_reference, load_object

Source = str | os.PathLike[str] | Config
# A function often has no chance in it, and its best value should not wait ten generations.
_PROBLEM_VALIDATION = {"episodes": 8, "every": 1}
_MOST_MEBIBYTES = 16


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
    return config_from(to_table(config), overrides or {})


def resolved_config(
    source: Source,
    generations: int | None,
    seconds: float | None,
    changes: Mapping[str, Any] | None,
) -> Config:
    """Load a config. The limits replace its stopping rule, and rules among `changes` join them."""
    given = {"generations": generations, "seconds": seconds}
    limits = {key: value for key, value in given.items() if value is not None}
    config = load_config(source)
    if limits:
        config = dataclasses.replace(config, stop=from_table(Stop, limits, "stop."))
    return load_config(load_config(config, changes), {"stop": limits})


def config_from(base: Table, changes: Mapping[str, Any], folder: Path = Path()) -> Config:
    """Build a config from a table and changes to it, whose paths are relative to `folder`."""
    changes = {key: _anchored(key, value, folder) for key, value in flatten(changes).items()}
    table = _with_fitness_in_place(base, changes)
    if isinstance(start := changes.get("start_from"), Path):
        # A champion to start from brings its own policy, which the changes then adjust.
        own = {key: value for key, value in changes.items() if key.startswith("policy")}
        policy = read_start(start, table.get("game", {}).get("name")).player.policy
        table |= {} if "problem" in table else overridden({"policy": to_table(policy)}, own)
    if isinstance(table.get("problem"), dict):
        _fill_in_problem(table)
    return from_table(Config, table)


def _with_fitness_in_place(base: Table, changes: Table) -> Table:
    """`game.fitness` is the game's setting if it is a name, and the run's if it is a function."""
    if not is_reference(changes.get("game.fitness")):
        table = overridden(base, changes)
        if "game.fitness" in changes and "fitness" not in changes:
            table.pop("fitness", None)
        return table
    others = {key: value for key, value in changes.items() if key != "game.fitness"}
    table = overridden(base, others) | {"fitness": changes["game.fitness"]}
    game = table.get("game", {})
    if is_reference(game.get("fitness")):  # a file with no preset is its own base
        del game["fitness"]
    return table


def _fill_in_problem(table: Table) -> None:
    problem, validation = table["problem"], table.get("validation", {})
    if isinstance(validation, dict):
        table["validation"] = _PROBLEM_VALIDATION | validation
    if is_reference(problem.get("like")) and "genes" not in problem:
        problem["genes"] = len(genome_of(load_object(problem["like"])))


def _anchored(key: str, value: Any, folder: Path) -> Any:
    """A scene or a map may be a built-in name instead of a path, and then has no ending."""
    if is_reference(value):
        return anchored(value, folder)
    is_path = key == "start_from" or (key in ("game.scene", "game.map") and "." in str(value))
    return folder / value if is_path and isinstance(value, str | os.PathLike) else value


def _read_file(path: Path) -> Config:
    if (path / "config.toml").is_file():
        raise JaxevoError(
            f"{path} is a run folder. Go on with it by `jaxevo resume`, or repeat it by "
            f"training {path / 'config.toml'}."
        )
    if not path.suffix and not path.is_file():
        raise JaxevoError(_unknown_preset(str(path)))
    table = read_table(path)
    try:
        return config_from(_preset_beneath(table), table, path.parent)
    except JaxevoError as error:
        raise JaxevoError(f"{path}: {error}") from None


def read_table(path: Path, expected: str = "a preset or a TOML file") -> Table:
    """Read a TOML file."""
    try:
        table = tomllib.loads(read_at_most(path, _MOST_MEBIBYTES).decode("utf-8-sig"))
    except TooLargeError as error:
        raise JaxevoError(f"{path}: {error}.") from None
    except OSError as error:
        raise JaxevoError(f"{path}: {error.strerror}. Give {expected}.") from None
    except UnicodeDecodeError:
        raise JaxevoError(f"{path} is not UTF-8 text. Save it as UTF-8, as TOML asks.") from None
    except (ValueError, RecursionError) as error:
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
    return table


def _preset_beneath(table: Table) -> Table:
    if "preset" not in table:
        return {key: value for key, value in table.items() if "." not in key}
    preset = str(table.pop("preset"))
    if preset not in preset_texts():
        raise JaxevoError(_unknown_preset(preset))
    base = to_table(load_config(preset))
    if any(key.partition(".")[0] == "stop" for key in table):
        del base["stop"]
    return base


def _unknown_preset(name: str) -> str:
    return f"{name!r} is not a preset or a TOML file. {suggestion(name, preset_texts())}"


def stored_table(config: Config) -> Table:
    """Return the settings as a run folder keeps them, beside its own copy of `start_from`."""
    table = to_table(config) | ({"start_from": START_FILE} if config.start_from else {})
    if config.genome_settings is not config.policy:
        del table["policy"]
    return table


def config_text(config: Config) -> str:
    """Return TOML that holds every setting, and a last line that shows it to be whole."""
    return tomli_w.dumps({"format": FORMAT, **stored_table(config), "end": {}})


def read_settings(folder: Path) -> Table:
    """Return a run's settings under dotted keys, without running any code that they name."""
    return flatten(read_table(folder / "config.toml"))
