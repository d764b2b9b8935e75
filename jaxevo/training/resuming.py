"""The config of a run that is to go on: its own settings, with its code as that is now."""

from collections.abc import Mapping
from typing import Any

from games_jax.component import as_plain
from jaxevo.config import Config
from jaxevo.config.code import require_same_code, trusted, trusted_code
from jaxevo.config.files import build_config
from jaxevo.config.stored import FREE_SETTINGS, StoredConfig, stored_table
from jaxevo.config.tables import Table, flatten, overridden, to_table
from jaxevo.errors import JaxevoError
from jaxevo.runs import RunFolder
from jaxevo.training.opening import how_to_start_from
from jaxevo.user_code import Reference

_MEASURED = ("policy.centres", "policy.scales")


def is_free(key: str) -> bool:
    """Tell whether a setting may change in mid-run."""
    return key.partition(".")[0] in FREE_SETTINGS


def settings_of(config: Config) -> Table:
    """Return the settings that a run must have to be this config's, before anything is measured."""
    settings = flatten(stored_table(config))
    return {key: value for key, value in settings.items() if key not in _MEASURED or value}


def resumed_config(folder: RunFolder, overrides: Mapping[str, Any], limits: Table) -> Config:
    """Return a run's config, with any `limits` as its stopping rule.

    The overrides may hand code over, and change nothing fixed.
    """
    stored = StoredConfig.read(folder.home)
    changes = flatten(overridden({}, trusted(overrides)))
    if isinstance(changes.get("game.fitness"), Reference):
        changes["fitness"] = changes.pop("game.fitness")
    given = {key: code for key, code in trusted_code(changes).items() if key in stored.code}
    table = stored.with_code(given)
    code = trusted_code(table)
    for key, name in stored.code.items():
        if key not in code:
            raise JaxevoError(
                f"{key}: {name.rpartition(':')[2]} was an object in a Python program. Go on from "
                "there, by calling jaxevo.train or jaxevo.evolve again with resume=True."
            )
        if (file := code[key].file) and not file.is_file():
            raise JaxevoError(f"{key}: {file} is gone. Say where it is now, by setting {key}.")
        checksum = None if key == "problem.like" and key in given else stored.checksums.get(name)
        require_same_code(key, name, checksum, code[key], how_to_start_from(folder))
    free = {key: value for key, value in changes.items() if is_free(key)}
    table = overridden(table | ({"stop": limits} if limits else {}), free | {"stop": limits})
    own = flatten(stored.settings)
    try:
        config = build_config(table, [*free, *(own if stored.format > 1 else ())])
    except JaxevoError as error:
        is_given = str(error).startswith(("stop.", *free)) and (free or limits)
        place = "" if is_given else f"{folder.path / folder.config.name}: "
        raise JaxevoError(f"{place}{error}") from None
    fixed = {key: value for key, value in changes.items() if key not in given | free}
    _require_unchanged(flatten(to_table(config)) | own, fixed)
    return config


def _require_unchanged(settings: Table, changes: Table) -> None:
    for key, value in changes.items():
        if key == "start_from" and key in settings:
            continue  # the run has its own copy
        if settings.get(key) != as_plain(value):
            raise JaxevoError(
                f"{key} cannot change in mid-run, from {settings.get(key)} to {value}. Only "
                f"{', '.join(FREE_SETTINGS)} can."
            )
