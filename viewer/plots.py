"""Learning curves of runs. Runs that differ only in their seed make one curve with a band."""

import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxevo.sweeps.folder import SweepFolder
from jaxevo.training.checkpoint import FREE_SETTINGS
from jaxevo.training.config_file import read_settings
from jaxevo.training.folder import RunFolder
from jaxevo.training.metrics import read_metrics
from viewer.charts import chart, draw_curves

PANELS = {
    "best_score": "Best score in training",
    "mean_score": "Mean score in training",
    "champion_score": "Champion's score on validation",
}
_MOST_KEYS_IN_LABEL = 2
_SETTINGS_OF_A_SWEEP = 5
_UNREADABLE = {"start_from", "game.scene.bodies", "game.map.rows"}


def plot_runs(folders: Sequence[Path], by: str, path: Path) -> None:
    """Draw each panel's column of metrics.csv against the column `by`."""
    folders = [run for folder in folders for run in _runs_in(folder)]
    groups = {
        label: [read_metrics(RunFolder(folder).metrics) for folder in members]
        for label, members in labelled_groups(folders).items()
    }
    with chart(path, 1, len(PANELS)) as panels:
        for axes, (column, title) in zip(panels, PANELS.items(), strict=True):
            curves = {
                label: [(metrics[by], metrics[column]) for metrics in runs]
                for label, runs in groups.items()
            }
            draw_curves(axes, curves, by)
            axes.set_title(title)
        lines = panels[0].get_lines()
        panels[0].figure.legend(lines, groups, loc="outside lower left", ncols=3)


def _runs_in(folder: Path) -> list[Path]:
    sweep = SweepFolder(folder)
    return sweep.best_trials(_SETTINGS_OF_A_SWEEP) if sweep.manifest.exists() else [folder]


def labelled_groups(folders: Sequence[Path]) -> dict[str, list[Path]]:
    """Group runs by their settings, and name each group by what sets it apart."""
    groups: list[tuple[dict[str, Any], list[Path]]] = []
    for folder in dict.fromkeys(folders):
        settings = _settings(folder)
        if not any(settings == others for others, _ in groups):
            groups.append((settings, []))
        next(members for others, members in groups if others == settings).append(folder)
    keys = dict.fromkeys(key for settings, _ in groups for key in settings)
    differing = [key for key in keys if len({str(settings.get(key)) for settings, _ in groups}) > 1]
    labelled: dict[str, list[Path]] = {}
    for settings, members in groups:
        label = os.path.relpath(
            members[0], os.path.commonpath([f.absolute().parent for f in folders])
        )
        if 0 < len(differing) <= _MOST_KEYS_IN_LABEL and not set(differing) & _UNREADABLE:
            label = ", ".join(f"{key} = {settings.get(key)}" for key in differing)
        runs = f": median and middle half of {len(members)} runs" if len(members) > 1 else ""
        labelled[label + runs] = members
    return labelled


def _settings(folder: Path) -> dict[str, Any]:
    settings = read_settings(RunFolder.existing(folder).path)
    if "start_from" in settings:  # the same champion, wherever it came from
        settings["start_from"] = f"champion {zlib.crc32(RunFolder(folder).start.read_bytes()):08x}"
    ignored = ("seed", *FREE_SETTINGS)
    return {key: value for key, value in settings.items() if key.partition(".")[0] not in ignored}
