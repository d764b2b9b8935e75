"""Configs as run folders and champions keep them, in today's format or the first."""

import dataclasses
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from games_jax.files import TooLargeError, read_at_most
from jaxevo.config.code import code_settings, found_again, trusted_code
from jaxevo.config.config import Config
from jaxevo.config.tables import Table, to_table, with_values
from jaxevo.errors import JaxevoError, shown_path
from jaxevo.storage import FORMAT, reading_arrays, require_known_format
from jaxevo.user_code import is_reference
from jaxevo.user_code.handed_over import recalled

CONFIG_FILE, CHAMPION_FILE, START_FILE = "config.toml", "champion.safetensors", "start.safetensors"
# Settings that may change when a run is resumed, since at most rounding depends on them.
FREE_SETTINGS = ("stop", "platform", "layout", "devices", "workers", "checkpoint_seconds")
_MOST_MEBIBYTES = 16


def read_table(path: Path, expected: str = "a preset or a TOML file") -> Table:
    """Read a TOML file."""
    shown = shown_path(path)
    try:
        table = tomllib.loads(read_at_most(path, _MOST_MEBIBYTES).decode("utf-8-sig"))
    except TooLargeError as error:
        raise JaxevoError(f"{shown}: {error}.") from None
    except OSError as error:
        raise JaxevoError(f"{shown}: {error.strerror}. Give {expected}.") from None
    except UnicodeDecodeError:
        raise JaxevoError(f"{shown} is not UTF-8 text. Save it as UTF-8, as TOML asks.") from None
    except (ValueError, RecursionError) as error:
        raise JaxevoError(f"{shown} is not valid TOML, or is cut off: {error}.") from None
    if "format" in table:
        require_known_format(path, table["format"])
        if "end" not in table:
            raise JaxevoError(
                f"{shown} is cut off: a file with a `format` line ends with [end]. Restore it from "
                "a copy, or remove that line if the settings are as you want them."
            )
    if not table.get("end"):
        table.pop("end", None)
    return table


@dataclasses.dataclass(frozen=True)
class StoredConfig:
    """A run's config.toml, read without running any code.

    Attributes:
        folder: Where it lies.
        format: The format that it was written in.
        settings: Its settings, in today's format.
        checksums: Of the code that they name, by that name.
    """

    folder: Path
    format: int
    settings: Table
    checksums: dict[str, str]

    @staticmethod
    def read(folder: Path) -> "StoredConfig":
        """Open the one in a run folder."""
        return StoredConfig.of({"format": FORMAT} | read_table(folder / CONFIG_FILE), folder)

    @staticmethod
    def of(table: Table, folder: Path) -> "StoredConfig":
        """Take apart what `read_table` returns."""
        settings = {key: value for key, value in table.items() if key not in ("format", "code")}
        settings = migrated_settings(settings, table["format"])
        return StoredConfig(folder, table["format"], settings, table.get("code", {}))

    @property
    def code(self) -> dict[str, str]:
        """The settings that name code, as they are written."""
        return code_settings(self.settings)

    def with_code(
        self, given: Mapping[str, str] | None = None, *, runs_files: bool = True
    ) -> Table:
        """Return the settings with their code: as given, as this program has it, or from files."""
        code = {}
        for key, name in self.code.items():
            code[key] = (given or {}).get(key) or recalled(self.folder, key, name) or name
            if code[key] is name and runs_files:
                code[key] = found_again(name, self.folder, self.checksums.get(name))
        if isinstance(start := self.settings.get("start_from"), str):
            code["start_from"] = str((self.folder / start).absolute())
        return with_values(self.settings, code)


def migrated_settings(settings: Table, format_number: int) -> Table:
    """Bring a run's settings up to today's format."""
    if format_number >= 2:
        return settings
    numbered = code_settings(settings).items()
    names = {key: re.sub(r"^(<python>:.*)-\d+$", r"\1", name) for key, name in numbered}
    return with_values(settings, names | {"precision": 32})


def migrated_player(player: Table, format_number: int) -> Table:
    """Bring a champion's `player` up to today's format. In the first, a function was a game."""
    if format_number >= 2:
        return player
    if not player.get("policy", {}).get("normalise"):
        player = with_values(player, {"policy.centres": None, "policy.scales": None})
    if player["game"].get("name") != "function":
        return player
    is_vector = player["policy"]["name"] == "vector"
    return {"problem": player["game"]} | ({} if is_vector else {"policy": player["policy"]})


def stored_table(config: Config) -> Table:
    """Return the settings that have an effect, beside the run's own copy of `start_from`."""
    table = with_values(to_table(config), dict.fromkeys(config.unused_settings))
    return table | ({"start_from": START_FILE} if config.start_from else {})


def config_text(config: Config, folder: Path) -> str:
    """Return the config.toml of a run in `folder`. Its last line shows it to be whole."""
    return stored_text(stored_table(config), folder)


def stored_text(table: Table, folder: Path) -> str:
    """Return the same from a `stored_table`."""
    code = trusted_code(table)
    names = {key: reference.relative_to(folder) for key, reference in code.items()}
    checksums = {names[key]: reference.checksum for key, reference in code.items()}
    ending: Table = ({"code": checksums} if checksums else {}) | {"end": {}}
    return tomli_w.dumps({"format": FORMAT, **with_values(table, names), **ending})


def start_policy(path: Path, own: Any) -> Table:
    """Return the policy table of the champion to start from. Its code must be the run's `own`."""
    try:
        file = path / CHAMPION_FILE if path.is_dir() else path
        with reading_arrays(file, "champion") as (_, details):
            policy = dict(migrated_player(details["player"], details["format"]).get("policy", {}))
    except JaxevoError as error:
        raise JaxevoError(f"start_from: {error}") from None
    if is_reference(policy.get("name")):
        if not (isinstance(own, dict) and is_reference(own.get("name"))):
            raise JaxevoError(
                f"start_from: that champion's policy is {policy['name']}, and opening a champion "
                "runs no code. If you trust it, name it as this run's policy.name."
            )
        policy["name"] = own["name"]
    return policy
