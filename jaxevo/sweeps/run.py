"""Running a sweep to its end, from wherever it stands."""

import contextlib
import dataclasses
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxevo import notebook, plugins
from jaxevo.champions.blueprint import warn_about
from jaxevo.config.code import trusted_code
from jaxevo.config.tables import to_table
from jaxevo.errors import Interrupted, JaxevoError
from jaxevo.evaluation.devices import computing_on, described, devices_of
from jaxevo.runs import Run, RunFolder, plot
from jaxevo.runs.plotting import Axis
from jaxevo.runs.run import open_run
from jaxevo.sweeps.cluster import Scheduler, on_cluster
from jaxevo.sweeps.design import Design, SweepSource, read_design
from jaxevo.sweeps.folder import SweepFolder
from jaxevo.sweeps.local import LocalRunner
from jaxevo.sweeps.manifest import manifest_of
from jaxevo.sweeps.progress import counting
from jaxevo.sweeps.sources import code_of
from jaxevo.sweeps.spreadsheet import write_csv
from jaxevo.sweeps.standings import Rows, Standings
from jaxevo.sweeps.trial import Runner, Trial, TrialResult
from jaxevo.sweeps.winner import crown
from jaxevo.training.checking import require_floats
from jaxevo.training.interrupts import Interrupts, noting_interrupts
from jaxevo.training.preparing import like_of
from jaxevo.user_code.handed_over import remember

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GOING_ON = "run the same sweep again"


@dataclasses.dataclass(frozen=True)
class SweepResult:
    """The results of a finished hyperparameter sweep.

    Attributes:
        folder: The sweep's folder.
        keys: The config keys that the sweep varied.
        trials: The rows of `results.csv`, as dicts. A trial is one setting trained with one seed.
        ranking: The rows of `ranking.csv`, which ranks the settings, best first.
        winner: The contents of `winner.json`, which describes the best setting, or None if every
            trial has failed.
    """

    folder: Path
    keys: list[str]
    trials: Rows = dataclasses.field(repr=False)
    ranking: Rows = dataclasses.field(repr=False)
    winner: dict[str, Any] | None
    _design: Design = dataclasses.field(repr=False, compare=False)

    @property
    def failures(self) -> Rows:
        """The trials that failed, each with its `reason`."""
        return [row for row in self.trials if row["status"] == "failed"]

    def run(self, trial: int) -> Run:
        """Return the `Run` of the trial with this number, which is its index in `trials`."""
        row = self.trials[trial]
        if row["reason"]:
            raise JaxevoError(f"trial {trial} failed: {row['reason']}")
        code = to_table(self._design.settings[row["setting"]].config)
        return open_run(RunFolder(self.folder / row["folder"]), {}, code)

    def plot(self, by: Axis = "generation", **options: Any) -> "Figure":
        """Plot the learning curves of the five best settings, with the options of `jaxevo.plot`."""
        return plot(self.folder, by=by, **options)

    def _repr_html_(self) -> str | None:
        if not self.ranking:
            return None
        names = ["rank", *self.keys, "seeds", "iqm", "low", "high"]
        header = [*names[:-3], "interquartile mean", "95% interval from", "to"]
        rows = [[row[name] for name in names] for row in self.ranking[: notebook.MOST_ROWS]]
        caption = (
            f"The best of {len(self.ranking):,} settings in {self.folder}. "
            f"Of {len(self.trials):,} trials, {len(self.failures):,} failed."
        )
        curves = notebook.picture(self.plot(theme="light"), "the best settings' learning curves")
        return notebook.table(header, rows, caption) + curves


def sweep(
    source: SweepSource,
    *,
    out: str | os.PathLike[str],
    scheduler: "Scheduler | None" = None,
    devices: int | None = None,
    plot: bool = True,
    progress: bool = True,
) -> SweepResult:
    """Run a hyperparameter sweep: train every setting with every seed, and rank the settings.

    A setting is one combination of the swept values. If you call this again with the same `out`, it
    trains only the trials that have not finished.

    Args:
        source: The path of a sweep file, or a dict with the same keys. In a dict, `config` may be a
            `Config`, and any part may be an object.
        out: The folder for the sweep's results.
        scheduler: A Dask scheduler's address, a cluster or a `Client`, whose workers then do the
            training. It is left open afterwards.
        devices: The number of CPU cores or GPUs to use, locally or on each worker. By default, all
            of them.
        plot: Whether to draw `effects.png`, which shows the effect of each swept key.
        progress: Whether to show a count of trials on standard error.

    Raises:
        JaxevoError: The sweep or its folder is not valid. A trial that fails raises nothing, and is
            listed in the result's `failures`.
        Interrupted: The process received Ctrl-C or SIGTERM. Repeat the call to continue.
    """
    # A cluster's client leaves this machine's GPU to any worker here.
    is_client = scheduler is not None and devices_of("cpu")
    with computing_on("cpu" if is_client else "auto"):
        return _sweep(source, SweepFolder(Path(out)), scheduler, devices, plot, progress)


def _sweep(
    source: SweepSource,
    folder: SweepFolder,
    scheduler: "Scheduler | None",
    devices: int | None,
    plot: bool,
    progress: bool,
) -> SweepResult:
    design = read_design(source, allows_unused=folder.is_of_first_format())
    code = code_of(setting.config for setting in design.settings)
    manifest = manifest_of(design, code)
    # Looking needs no lock, so a finished sweep stays untouched, even on a read-only disk.
    has_begun = folder.was_started_with(manifest)
    if has_begun and folder.winner.exists() and folder.results.exists():
        standings = Standings(design, folder, folder.read_journal())
        if not any(_due(standings, rung) for rung in range(design.spec.halving.rungs)):
            return _result(standings, folder.read_json(folder.winner))
    for setting in () if has_begun else design.settings:
        require_floats(like_of(setting.config.problem))
    with noting_interrupts() as interrupts, contextlib.ExitStack() as stack:
        width = design.spec.side_by_side
        try:
            if scheduler is None:
                runner = _local_runner(design, devices, progress)
            else:
                runner = stack.enter_context(on_cluster(scheduler, code, devices, width, progress))
            first = design.settings[0].config
            with computing_on(first.platform if scheduler is None else "auto"):
                warn_about(first.game)
            stack.enter_context(folder.held(manifest))
            interrupts.defer()
            standings = Standings(design, folder, folder.read_journal())
            standings.forget_lost_trials()
            for rung in range(design.spec.halving.rungs):
                _train_rung(standings, rung, runner, interrupts, progress)
            result = _publish(standings, plot, interrupts)
        except KeyboardInterrupt:
            raise Interrupted(folder.path, interrupts.first, _GOING_ON) from None
    if interrupts.received:
        raise Interrupted(folder.path, interrupts.first, _GOING_ON)
    return result


def _local_runner(design: Design, devices: int | None, progress: bool) -> Runner:
    """Refuse devices that are missing before anything is written, and say which are used."""
    runner = LocalRunner(devices, design.spec.side_by_side)
    by_platform = {setting.config.platform: setting.config for setting in design.settings}
    names = dict.fromkeys(described(runner.devices_for(config)) for config in by_platform.values())
    if progress:
        print(f"training on {' and '.join(names)}", file=sys.stderr)
    return runner


def _due(standings: Standings, rung: int) -> list[Trial]:
    return [
        trial
        for setting in standings.entrants(rung)
        for trial in standings.trials_of(setting, rung)
        if not standings.has_passed(rung, trial.number)
        and (rung == 0 or standings.has_passed(rung - 1, trial.number))
    ]


def _train_rung(
    standings: Standings, rung: int, runner: Runner, interrupts: Interrupts, progress: bool
) -> None:
    if not (trials := _due(standings, rung)):
        return
    rungs = standings.design.spec.halving.rungs
    title = f"rung {rung + 1} of {rungs}: " if rungs > 1 else ""
    with (
        standings.folder.journalling(rung) as note,
        counting(title, len(trials), enabled=progress) as count,
    ):

        def report(outcome: TrialResult) -> None:
            note(outcome)
            standings.journal[rung, outcome.trial] = outcome
            count(bool(outcome.reason))

        runner.train(trials, report, interrupts)
    if interrupts.received:
        raise KeyboardInterrupt


def _result(standings: Standings, winner: dict[str, Any] | None) -> SweepResult:
    rows = standings.trial_rows(), standings.setting_rows()
    return SweepResult(
        standings.folder.path, standings.design.keys, *rows, winner, standings.design
    )


def _publish(standings: Standings, plot: bool, interrupts: Interrupts) -> SweepResult:
    folder, result = standings.folder, _result(standings, None)
    write_csv(folder.results, result.trials)
    write_csv(folder.ranking, result.ranking)
    if not result.ranking:
        return result
    if plot:
        plugins.viewer().draw_effects(result, standings.design.logarithmic_keys, folder.effects)
    best = standings.design.settings[result.ranking[0]["setting"]].config
    remember(folder.home, trusted_code(to_table(best)))
    winner = crown(standings, result.ranking[0], interrupts)
    folder.write_json(folder.winner, winner)  # last: it marks the end
    return dataclasses.replace(result, winner=folder.read_json(folder.winner))
