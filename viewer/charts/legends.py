"""Which runs make one curve, and what to call it."""

import itertools
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxevo.config.stored import FREE_SETTINGS, StoredConfig
from jaxevo.config.tables import flatten
from jaxevo.runs import RunFolder
from jaxevo.sweeps.design import described
from jaxevo.sweeps.folder import SweepFolder
from jaxevo.user_code.references import without_folder

Settings = dict[str, Any]
_MOST_KEYS_IN_LABEL = 4
_SETTINGS_OF_A_SWEEP = 5
_UNREADABLE = {"start_from", "game.scene.bodies", "game.map.rows", "problem.genome"}


def curves_of(folders: Sequence[Path]) -> dict[str, list[Path]]:
    """Return the runs of each curve by its label: first those given, and then sweeps' best."""
    sweeps = [folder for folder in folders if SweepFolder(folder).manifest.exists()]
    labelled = labelled_groups([folder for folder in folders if folder not in sweeps])
    for sweep in sweeps:
        prefix = f"{sweep.name}: " if len(folders) > 1 else ""
        labelled |= _best_settings(SweepFolder(sweep), prefix)
    return labelled


def labelled_groups(folders: Sequence[Path]) -> dict[str, list[Path]]:
    """Group runs by their settings, and name each group by what sets it apart."""
    groups: list[tuple[Settings, list[Path]]] = []
    for folder in dict.fromkeys(folders):
        settings = _settings(folder)
        if not any(settings == others for others, _ in groups):
            groups.append((settings, []))
        next(members for others, members in groups if others == settings).append(folder)
    pairs = itertools.combinations([settings for settings, _ in groups], 2)
    differing = dict.fromkeys(key for pair in pairs for key in _differences(*pair))
    is_readable = 0 < len(differing) <= _MOST_KEYS_IN_LABEL and not differing.keys() & _UNREADABLE
    labelled: dict[str, list[Path]] = {}
    for settings, members in groups:
        if is_readable:
            own = [f"{key} = {settings[key]}" for key in differing if key in settings]
            labelled[", ".join(own) or f"no {' or '.join(differing)}"] = members
        else:
            common = os.path.commonpath([folder.absolute().parent for folder in folders])
            labelled[os.path.relpath(members[0], common)] = members
    return labelled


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
    return {
        prefix + (described(values[setting]) or "all seeds"): trials
        for setting, trials in sweep.best_trials(_SETTINGS_OF_A_SWEEP).items()
    }


def _settings(folder: Path) -> Settings:
    stored = StoredConfig.read(RunFolder.existing(folder).path)
    settings = flatten(stored.settings)
    settings |= {key: without_folder(name) for key, name in stored.code.items()}
    if settings.get("policy.normalise"):  # each seed measures its own
        settings |= {"policy.centres": None, "policy.scales": None}
    if "start_from" in settings:  # the same champion, wherever it came from
        settings["start_from"] = f"champion {zlib.crc32(RunFolder(folder).start.read_bytes()):08x}"
    ignored = ("seed", *FREE_SETTINGS)
    return {key: value for key, value in settings.items() if key.partition(".")[0] not in ignored}
