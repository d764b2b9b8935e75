"""Starting and resuming runs."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from games_jax.component import as_plain
from jaxevo.errors import Interrupted, JaxevoError
from jaxevo.evaluation.devices import single_precision
from jaxevo.genomes.trees import tree_of
from jaxevo.training.archive import Elites, load_archive
from jaxevo.training.champion import Champion, load
from jaxevo.training.checkpoint import FREE_SETTINGS, Checkpoint, read_checkpoint
from jaxevo.training.config import Config, Stop
from jaxevo.training.config_file import (
    Source,
    config_text,
    load_config,
    resolved_config,
    stored_table,
)
from jaxevo.training.driver import Callbacks, drive, is_finished
from jaxevo.training.folder import RunFolder
from jaxevo.training.generation import Generation, load_generation
from jaxevo.training.loop import Plan, first_state
from jaxevo.training.metrics import count_rows, read_metrics
from jaxevo.training.normalising import with_measured_observations
from jaxevo.training.plan import make_plan, rehearse
from jaxevo.training.player import warn_about
from jaxevo.training.progress import showing_progress
from jaxevo.training.tables import flatten, to_table
from jaxevo.training.warm_start import starting_champion
from jaxevo.user_code import load_object, pointing_at_user_code


@dataclasses.dataclass(frozen=True)
class Run:
    """A finished run. `steps` and `seconds` are its totals, as in the last row of its metrics."""

    folder: Path
    config: Config = dataclasses.field(repr=False)
    champion: Champion = dataclasses.field(repr=False)
    generations: int
    steps: int
    seconds: float

    def metrics(self) -> dict[str, np.ndarray]:
        """Return the columns of metrics.csv."""
        return read_metrics(RunFolder(self.folder).metrics)

    def history(self) -> list[Champion]:
        """Return earlier champions, oldest first: up to two for each doubling of the generation."""
        return RunFolder(self.folder).read_history(self.config.subject.name)

    def last_generation(self) -> Generation:
        """Return the first 400 individuals of the last generation, with their fitness."""
        return load_generation(self.folder, self.config.subject.name)

    def archive(self) -> Elites:
        """Return the elites that `map_elites` or `nsga2` has kept."""
        return load_archive(self.folder, self.config.subject.name)

    @property
    def best(self) -> Any:
        """The champion's genome: in the form of the problem's pytree, if it has one."""
        like = self.config.problem.like if self.config.problem else None
        return tree_of(self.champion.genome, load_object(like)) if like else self.champion.genome


@single_precision()
@pointing_at_user_code()
def train(
    source: Source,
    *,
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    generations: int | None = None,
    time_limit: float | None = None,
    start_from: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: bool = True,
    callbacks: Callbacks = (),
    on_start: Callable[[Path], None] | None = None,
) -> Run:
    """Train a preset, a TOML file or a `Config` into a new run folder.

    Args:
        source: What to train.
        out: The folder, which must not hold a run. By default, an unused one under `runs/`.
        seed: Replaces the config's seed.
        generations: With `time_limit`, replaces the config's whole stopping rule.
        time_limit: Seconds of training and validation, without start-up and compilation.
        start_from: A champion file or run folder to start from, in place of random genomes.
        overrides: Settings to change, such as `{"game.size": 12}`.
        progress: Whether to show live figures on standard error.
        callbacks: Each is called with every generation's row of metrics, a few times a second.
        on_start: Called with the run folder, once that is made.

    Raises:
        JaxevoError: A setting or a file is at fault.
        Interrupted: Ctrl-C or SIGTERM came; the run is saved and `resume` goes on with it.
    """
    changes = {**(overrides or {}), **_given(seed=seed, start_from=start_from)}
    config = with_measured_observations(resolved_config(source, generations, time_limit, changes))
    start = starting_champion(config)
    genome = start.genome if start else None
    plan = make_plan(config, genome)
    rehearse(plan)
    warn_about(config.game)
    name = config.subject.name if isinstance(source, Config) else Path(source).stem
    folder = RunFolder.unused(Path("runs", name)) if out is None else RunFolder(Path(out))
    with folder.created(config, start):
        if on_start:
            on_start(folder.path)
        return _carry_on(config, plan, folder, None, progress, callbacks)


@single_precision()
@pointing_at_user_code()
def resume(
    folder: str | os.PathLike[str],
    *,
    generations: int | None = None,
    time_limit: float | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: bool = True,
    callbacks: Callbacks = (),
) -> Run:
    """Go on with a run, to the result that it would have had without a break.

    The limits are totals for the whole run. `overrides` can change only `stop`, `devices` and
    `checkpoint_seconds`. A run that has met its stopping rule is left as it is.
    """
    files = RunFolder.existing(Path(folder))
    settings = flatten(to_table(load_config(files.config)))
    for key, value in flatten(overrides or {}).items():
        if key.partition(".")[0] not in FREE_SETTINGS and settings.get(key) != as_plain(value):
            raise JaxevoError(
                f"{key} cannot change in mid-run; only {', '.join(FREE_SETTINGS)} can."
            )
    config = resolved_config(files.config, generations, time_limit, overrides)
    start = starting_champion(config)
    genome = start.genome if start else None
    plan = make_plan(dataclasses.replace(config, devices=None), genome)

    def stored() -> Checkpoint | None:
        exists = files.checkpoint.exists()
        return read_checkpoint(files.checkpoint, config, plan) if exists else None

    # Looking needs no lock, so a finished run stays untouched, even on a read-only disk.
    checkpoint = stored()
    if checkpoint and is_finished(config.stop, plan, checkpoint) and files.champion.exists():
        return _as_run(config, files, checkpoint)
    plan = make_plan(config, genome)
    with files.locked():
        if not (checkpoint := stored()):
            _require_full_replay(files, config.stop)
        return _carry_on(config, plan, files, checkpoint, progress, callbacks)


def _require_full_replay(folder: RunFolder, stop: Stop) -> None:
    """Starting over must not replace a trained champion by a younger one."""
    played = count_rows(folder.metrics)
    # A run saves after generation 1, so more rows than that mean its checkpoint was removed.
    if played > 1 and stop != Stop(generations=max(played, stop.generations or 0)):
        raise JaxevoError(
            f"{folder.checkpoint} is missing. Restore it, or play the run again from the start "
            f"with --generations {played} or more."
        )


def _given(**settings: Any) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def _carry_on(
    config: Config,
    plan: Plan,
    folder: RunFolder,
    checkpoint: Checkpoint | None,
    progress: bool,
    callbacks: Callbacks,
) -> Run:
    try:
        with showing_progress(config.stop, enabled=progress) as display:
            checkpoint = checkpoint or Checkpoint(first_state(plan))
            folder.rewind_to(checkpoint)
            if stored_table(load_config(folder.config)) != stored_table(config):
                folder.write_config(config_text(config))
            if is_finished(config.stop, plan, checkpoint):
                folder.save(config, checkpoint)  # brings back a champion file that went missing
            else:
                checkpoint = drive(config, plan, folder, checkpoint, display, callbacks)
    except Interrupted:
        raise
    except KeyboardInterrupt:  # while compiling, or a second time: the last checkpoint stands
        raise Interrupted(folder.path) from None
    return _as_run(config, folder, checkpoint)


def _as_run(config: Config, folder: RunFolder, checkpoint: Checkpoint) -> Run:
    checkpoint.require_champion()
    generations = int(checkpoint.state.generation)
    champion = load(folder.champion, config.subject.name)
    return Run(folder.path, config, champion, generations, checkpoint.steps, checkpoint.seconds)
