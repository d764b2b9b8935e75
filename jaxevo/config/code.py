"""The settings that name a user's code: trusting them, and finding their code again."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from games_jax.component import is_component
from jaxevo import registry
from jaxevo.config.tables import Table, flatten
from jaxevo.errors import JaxevoError
from jaxevo.user_code import Reference, is_reference
from jaxevo.user_code.checksums import differ

_FUNCTION_KEYS = (
    "problem.function",
    "problem.constraints",
    "problem.like",
    "fitness",
    "game.fitness",
)


def code_settings(table: Mapping[str, Any]) -> dict[str, str]:
    """Return the settings that name code, under dotted keys."""
    return {
        key: value
        for key, value in flatten(table).items()
        if is_reference(value) and (key in _FUNCTION_KEYS or key.endswith(".name"))
    }


def trusted_code(table: Mapping[str, Any]) -> dict[str, Reference]:
    """Return those that may be run."""
    return {key: name for key, name in code_settings(table).items() if isinstance(name, Reference)}


def trusted(changes: Mapping[str, Any], folder: Path = Path()) -> Table:
    """Return a user's settings under dotted keys, with a `Reference` for each piece of code.

    A path is relative to `folder`. A part may be given as its class or as an instance, either as
    its table or as that table's `name`.
    """
    result: Table = {}
    for key, value in flatten(changes).items():
        table_key = key.removesuffix(".name")
        if isinstance(value, type) and key not in _FUNCTION_KEYS:
            result[f"{table_key}.name"] = registry.name_for(value)
        elif key in _FUNCTION_KEYS and callable(value):
            result[key] = Reference.to(value, key)
        elif is_component(value):
            result[table_key] = value
        else:
            result[key] = value
    return result | {key: Reference.at(name, folder) for key, name in code_settings(result).items()}


def found_again(name: str, folder: Path, checksum: str | None) -> str:
    """Find the file that a run's config.toml names, even if the run or its project has moved."""
    file, _, member = name.rpartition(":")
    recorded = Reference.at(name, folder)
    if not isinstance(recorded, Reference) or recorded.file is None:
        return recorded
    is_beside = not Path(file).is_absolute() or folder.resolve().is_relative_to(Path(file).parent)
    if is_beside and recorded.file.is_file():
        return recorded
    for path in _likely_places(recorded.file, folder.resolve()):
        reference = Reference(f"{path}:{member}")
        if path.is_file() and (checksum is None or reference.checksum == checksum):
            return reference
    return recorded


def _likely_places(file: Path, folder: Path) -> Iterator[Path]:
    """Yield ever shorter ends of a file's path, under the run's folder, its parents and here."""
    for home in (folder, *folder.parents, Path.cwd()):
        for depth in range(len(file.parts) - 1, 0, -1):
            yield Path(os.path.normpath(home.joinpath(*file.parts[-depth:])))


def require_same_code(
    key: str, name: str, checksum: str | None, code: Reference, advice: str
) -> None:
    """Refuse to go on with other code than a run has recorded."""
    if checksum is None:
        return
    if name.rpartition(":")[2] != code.rpartition(":")[2]:
        raise JaxevoError(f"{key}: this run was trained with {name}, not {code}. {advice}")
    if differ(checksum, code.checksum):
        raise JaxevoError(
            f"{key}: {code} has been edited, or is other code than this run was trained with, so "
            f"its results so far may not hold. {advice}"
        )
