"""A sweep's manifest: all that its results depend on, so that a changed sweep is noticed."""

import json
import os
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from games_jax.component import as_plain, is_component
from jaxevo.config import Config
from jaxevo.config.stored import FREE_SETTINGS, stored_table
from jaxevo.config.tables import Table, flatten, to_table
from jaxevo.storage import FORMAT, strict_json
from jaxevo.sweeps.design import Design, shown
from jaxevo.sweeps.sources import files_of
from jaxevo.training.warm_start import starting_champion
from jaxevo.user_code import Reference, is_reference
from jaxevo.user_code.checksums import checksum_of_object, differ, digest
from jaxevo.user_code.references import without_folder

_FREE_KEYS = ("side_by_side", *(f"set.{key}" for key in FREE_SETTINGS if key != "stop"))
_LONGEST_VALUE_SHOWN = 80
_SETTINGS_READ = "a file that a setting names"


def manifest_of(design: Design, code: Sequence[Reference]) -> Table:
    """Describe a sweep, the most telling first. Code is named without its place, which may move."""
    spec = flatten(to_table(design.spec))
    configs = [setting.config for setting in design.settings]
    objects = (reference for reference in code if reference.file is None)
    manifest = {
        "format": FORMAT,
        "sweep": {key: value for key, value in spec.items() if key not in _FREE_KEYS},
        "config": _telling_settings(configs[0]),
        "files": _code_files(files_of(code)) | _other_files(configs),
        "objects": [[one, checksum_of_object(one.given, with_constants=True)] for one in objects],
        "settings": [setting.values for setting in design.settings],
    }
    return json.loads(strict_json(manifest, default=as_text))


def as_text(value: Any) -> Any:
    """Return a value of a sweep from Python in a form that JSON can hold."""
    plain = as_plain(value)
    return list(plain) if isinstance(plain, range) else shown(value) if plain is value else plain


def _telling_settings(config: Config) -> Table:
    settings = flatten(stored_table(config))
    return {
        key: _placeless(value) for key, value in settings.items() if f"set.{key}" not in _FREE_KEYS
    }


def _placeless(value: Any) -> Any:
    return without_folder(value) if is_reference(value) else value


def _code_files(code: Mapping[Path, bytes]) -> dict[str, int]:
    root = os.path.commonpath([file.parent for file in code]) if code else ""
    return {file.relative_to(root).as_posix(): zlib.crc32(code[file]) for file in code}


def _other_files(configs: list[Config]) -> dict[str, Any]:
    """Sum up the champions, and the scenes, maps and the like, that the settings have read."""
    starts = {config.start_from: config for config in configs if config.start_from}
    champions = filter(None, map(starting_champion, starts.values()))
    parsed = (value for config in configs for value in _parsed_settings(config))
    return {
        "a start_from champion": zlib.crc32(b"".join(one.genome.tobytes() for one in champions)),
        _SETTINGS_READ: digest(repr(as_plain(value)) for value in dict.fromkeys(parsed)),
    }


def _parsed_settings(component: Any) -> list[Any]:
    found = []
    for name, field in component.__dataclass_fields__.items():
        value = vars(component).get(name)
        if "parse" in field.metadata:
            found.append(value)
        elif is_component(value):
            found += _parsed_settings(value)
    return found


def first_change(stored: Table, manifest: Table) -> str | None:
    """Say how a sweep differs from the one that a folder was started with, if it does."""

    def brief(value: Any) -> str:
        return "not set" if value is None else shown(value)[:_LONGEST_VALUE_SHOWN]

    is_first_format = stored.get("format") == 1
    for section in ("sweep", "config", "files"):
        before, now = stored.get(section, {}), manifest[section]
        # An earlier jaxevo's config may lack settings, and have some that had no effect.
        keys = [key for key in before if key in now] if section == "config" else list(before | now)
        for key in keys:
            if is_first_format and key in ("a scene or map", _SETTINGS_READ):
                continue  # they were summed up in another way; each trial's checkpoint has them
            if _placeless(before.get(key)) == _placeless(now.get(key)):
                continue
            if section == "files":
                return f"{key} has been edited"
            return f"{key} was {brief(before.get(key))}, and is now {brief(now.get(key))}"
    for (name, old), (_, new) in zip(stored.get("objects", []), manifest["objects"], strict=False):
        if differ(old, new):
            return f"{name.rpartition(':')[2]} has been edited"
    # `policy.normalise` used to be stored by default. Each trial's checkpoint has it too.
    dropped = stored["config"].keys() - manifest["config"].keys() - {"policy.normalise"}
    if dropped and not is_first_format:
        return f"{min(dropped)} is no longer set"
    return None if stored.get("settings") == manifest["settings"] else "its keys are in a new order"
