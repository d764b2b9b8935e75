"""Which runs make one curve, and what to call it."""

import itertools
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxevo.config.stored import FREE_SETTINGS, StoredConfig
from jaxevo.config.tables import flatten
from jaxevo.runs import RunFolder
from jaxevo.sweeps.design import described
from jaxevo.sweeps.folder import SweepFolder
from jaxevo.user_code.references import without_folder

Settings = dict[str, Any]
_MOST_KEYS_IN_LABEL = 4
_SETTINGS_OF_A_SWEEP = 5
_LONGEST_VALUE = 60


class _Group(NamedTuple):
    settings: Settings
    checksums: list[str]
    runs: dict[int, Path]  # by seed


def curves_of(folders: Sequence[Path]) -> dict[str, list[Path]]:
    """Return the runs of each curve by its label: first those given, and then sweeps' best."""
    sweeps = [folder for folder in folders if SweepFolder(folder).manifest.exists()]
    labelled = labelled_groups([folder for folder in folders if folder not in sweeps])
    for sweep in sweeps:
        prefix = f"{_name_among(folders, sweep)}: " if len(folders) > 1 else ""
        labelled |= _best_settings(SweepFolder(sweep), prefix)
    return labelled


def labelled_groups(folders: Sequence[Path]) -> dict[str, list[Path]]:
    """Group runs by their settings and code, and name each group by what sets it apart."""
    groups = _groups(folders)
    members = [list(group.runs.values()) for group in groups]
    labels = _labels_from([group.settings for group in groups])
    if len(set(labels)) < len(groups):
        labels = [_name_among(folders, runs[0]) for runs in members]
    return dict(zip(labels, members, strict=True))


def _groups(folders: Sequence[Path]) -> list[_Group]:
    """A seed that comes twice starts a new group: its code may read other data."""
    groups: list[_Group] = []
    for folder in {folder.resolve(): folder for folder in folders}.values():
        stored = StoredConfig.read(RunFolder.existing(folder).path)
        new = _Group(_settings(stored), sorted(stored.checksums.values()), {})
        seed = stored.settings.get("seed", 0)
        alike = (one for one in groups if one[:2] == new[:2] and seed not in one.runs)
        if (group := next(alike, new)) is new:
            groups.append(new)
        group.runs[seed] = folder
    return groups


def _labels_from(groups: Sequence[Settings]) -> list[str]:
    """Return none unless a few short settings tell the groups apart."""
    pairs = itertools.combinations(groups, 2)
    differing = dict.fromkeys(key for pair in pairs for key in _differences(*pair))
    values = [{key: str(group[key]) for key in differing if key in group} for group in groups]
    is_short = all(len(value) <= _LONGEST_VALUE for own in values for value in own.values())
    if not (0 < len(differing) <= _MOST_KEYS_IN_LABEL and is_short) or "start_from" in differing:
        return []
    return [
        ", ".join(f"{key} = {value}" for key, value in own.items())
        or f"no {' or '.join(differing)}"
        for own in values
    ]


def _name_among(folders: Sequence[Path], folder: Path) -> str:
    return os.path.relpath(folder, os.path.commonpath([one.absolute().parent for one in folders]))


def _differences(one: Settings, other: Settings) -> list[str]:
    """Where two runs have different parts, those parts' own settings go without saying."""
    keys = [key for key in one | other if one.get(key) != other.get(key)]
    parts = [key.removesuffix("name") for key in keys if key.endswith(".name")]
    return [
        key
        for key in keys
        if not any(key.startswith(part) and key != f"{part}name" for part in parts)
    ]


def _best_settings(sweep: SweepFolder, prefix: str) -> dict[str, list[Path]]:
    values = sweep.read_json(sweep.manifest)["settings"]
    best = sweep.best_trials(_SETTINGS_OF_A_SWEEP)
    labels = [prefix + (described(values[setting]) or "all seeds") for setting in best]
    if len(set(labels)) < len(labels):
        labels = [f"{label} ({setting})" for label, setting in zip(labels, best, strict=True)]
    return dict(zip(labels, best.values(), strict=True))


def _settings(stored: StoredConfig) -> Settings:
    settings = flatten(stored.settings)
    settings |= {key: without_folder(name) for key, name in stored.code.items()}
    if settings.get("policy.normalise"):  # each seed measures its own
        settings |= {"policy.centres": None, "policy.scales": None}
    if "start_from" in settings:  # the same champion, wherever it came from
        settings["start_from"] = zlib.crc32(RunFolder(stored.folder).start.read_bytes())
    ignored = ("seed", *FREE_SETTINGS)
    return {key: value for key, value in settings.items() if key.partition(".")[0] not in ignored}
