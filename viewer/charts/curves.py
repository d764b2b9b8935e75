"""Learning curves of runs. Runs that differ only in their seed make one curve with a band."""

import os
import textwrap
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from jaxevo.config.stored import FREE_SETTINGS, StoredConfig
from jaxevo.config.tables import flatten
from jaxevo.errors import JaxevoError
from jaxevo.runs import RunFolder
from jaxevo.runs.metrics import read_metrics
from jaxevo.sweeps.design import described
from jaxevo.sweeps.folder import SweepFolder
from jaxevo.user_code.references import without_folder
from viewer.charts.figures import draw_curves, styled
from viewer.charts.growth import are_of_graphs, draw_growth

PANELS = {
    "best_score": "Best score in training",
    "mean_score": "Mean score in training",
    "champion_score": "Champion's score on validation",
}
_MOST_KEYS_IN_LABEL = 2
_SETTINGS_OF_A_SWEEP = 5
_LEGEND_CHARACTERS = 200  # across the figure
_UNREADABLE = {"start_from", "game.scene.bodies", "game.map.rows"}


def learning_curves(folders: Sequence[Path], by: str) -> Figure:
    """Draw each panel's column of metrics.csv against the column `by`."""
    sweeps = [folder for folder in folders if SweepFolder(folder).manifest.exists()]
    runs = [folder for folder in folders if folder not in sweeps]
    labelled = labelled_groups(runs)
    for sweep in sweeps:
        labelled |= _best_settings(
            SweepFolder(sweep), f"{sweep.name}: " if len(folders) > 1 else ""
        )
    if not labelled:
        raise JaxevoError("there is nothing to plot: no trial of this sweep has ended well.")
    groups = {
        textwrap.fill(_with_count(label, members), _LEGEND_CHARACTERS, max_lines=3): [
            read_metrics(RunFolder(run).metrics) for run in members
        ]
        for label, members in labelled.items()
    }
    has_graphs = any(are_of_graphs(members[0]) for members in groups.values())
    with styled(2 if has_graphs else 1, len(PANELS)) as (figure, panels):
        if has_graphs:
            draw_growth(panels[len(PANELS) :], groups, by)
        for axes, (column, title) in zip(panels, PANELS.items(), strict=False):
            curves = {
                label: [(metrics[by], metrics[column]) for metrics in members]
                for label, members in groups.items()
            }
            draw_curves(axes, curves, by)
            axes.set_title(title)
        columns = max(min(_LEGEND_CHARACTERS // max(map(len, groups)), 3), 1)
        figure.legend(panels[0].get_lines(), groups, loc="outside lower left", ncols=columns)
    return figure


def _best_settings(sweep: SweepFolder, prefix: str) -> dict[str, list[Path]]:
    values = sweep.read_json(sweep.manifest)["settings"]
    return {
        prefix + (described(values[setting]) or "all seeds"): trials
        for setting, trials in sweep.best_trials(_SETTINGS_OF_A_SWEEP).items()
    }


def _with_count(label: str, runs: Sequence[Path]) -> str:
    return f"{label}: median and middle half of {len(runs)} runs" if len(runs) > 1 else label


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
        labelled[label] = members
    return labelled


def _settings(folder: Path) -> dict[str, Any]:
    stored = StoredConfig.read(RunFolder.existing(folder).path)
    settings = flatten(stored.settings)
    settings |= {key: without_folder(name) for key, name in stored.code.items()}
    if settings.get("policy.normalise"):  # each seed measures its own
        settings |= {"policy.centres": None, "policy.scales": None}
    if "start_from" in settings:  # the same champion, wherever it came from
        settings["start_from"] = f"champion {zlib.crc32(RunFolder(folder).start.read_bytes()):08x}"
    ignored = ("seed", *FREE_SETTINGS)
    return {key: value for key, value in settings.items() if key.partition(".")[0] not in ignored}
