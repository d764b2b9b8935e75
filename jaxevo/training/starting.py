"""Starting and resuming runs."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from games_jax.game import name_of
from jaxevo.algorithms.algorithm import AsksFewer
from jaxevo.champions.blueprint import warn_about
from jaxevo.config import Config
from jaxevo.config.code import trusted_code
from jaxevo.config.files import Source, given, resolved_config
from jaxevo.config.tables import to_table
from jaxevo.errors import Interrupted, JaxevoError, option
from jaxevo.evaluation import claim_devices
from jaxevo.evaluation.connection import Scheduler
from jaxevo.evaluation.devices import described, has_idle_cores
from jaxevo.runs import Run, RunFolder
from jaxevo.runs.metrics import flush_rows
from jaxevo.runs.run import open_run
from jaxevo.training.checking import require_floats
from jaxevo.training.compiled.staleness import watching_for_changes
from jaxevo.training.driver import has_met_its_rule, no_champion
from jaxevo.training.driving import Callbacks, drive
from jaxevo.training.interrupts import Interrupts, noting_interrupts
from jaxevo.training.opening import make_ready, open_for_training, stored_checkpoint
from jaxevo.training.platforms import on_its_platform
from jaxevo.training.preparing import Preparation, like_of, prepare
from jaxevo.training.progress import Display, showing_progress
from jaxevo.training.resuming import resumed_config, settings_of
from jaxevo.training.spreading import with_its_workers
from jaxevo.user_code.handed_over import remember


def train(
    source: Source,
    *,
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    generations: int | None = None,
    time_limit: float | None = None,
    start_from: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    resume: bool = False,
    progress: bool = True,
    callbacks: Callbacks = (),
    on_start: Callable[[Path], None] | None = None,
    scheduler: "Scheduler | None" = None,
) -> Run:
    """Train from a preset, a TOML file or a `Config`, and save the results in a run folder.

    Args:
        source: A preset's name, the path of a TOML file, or a `Config`.
        out: The run folder, which must not already hold a run unless `resume` is set. By default, a
            new folder under `runs/`.
        seed: A seed to use in place of the config's.
        generations: The number of generations to train for. Giving this or `time_limit` replaces
            all of the config's stopping rules.
        time_limit: The maximum time for training and validation, in seconds, not counting start-up
            and compilation.
        start_from: A champion file or run folder to start from, in place of random genomes.
        overrides: Settings to change, such as `{"game.size": 12}`. A part, such as the algorithm,
            may be given as an object.
        resume: Whether to continue the run in `out`, up to the stopping rules of this call. The
            other settings must match the run's. Use this to resume a run whose game or other parts
            are defined in a script or notebook.
        progress: Whether to show live progress on standard error.
        callbacks: Functions that are called with each generation's `Row` of metrics. The calls come
            in batches, a few times a second. A callback that returns True ends the run at that
            generation.
        on_start: A function that is called with the run folder's path, once the run has been set up
            there.
        scheduler: A Dask scheduler's address, a cluster or a `Client`, whose workers make the calls
            of a fitness function.

    Returns:
        The run, with its champion.

    Raises:
        JaxevoError: A setting, a part or a file is not valid. An exception from your own code
            propagates unchanged.
        Interrupted: The process received Ctrl-C or SIGTERM. If training had begun, the run is saved
            and can be resumed.

    Example:
        run = jaxevo.train("snake", out="runs/a", generations=100, overrides={"game.size": 6})
        print(run.champion.evaluate(1000).win_rate)
    """
    changes = {**(overrides or {}), **given(seed=seed, start_from=start_from)}
    config = resolved_config(source, generations, time_limit, changes)
    if resume:
        files = folder_to_resume(out)
        config = resumed_config(files, settings_of(config), to_table(config.stop))
        return go_on(config, files, progress, callbacks, on_start, scheduler)
    folder = None if out is None else RunFolder(Path(out))
    if folder:
        folder.require_unused()
    require_floats(like_of(config.problem))
    here = Path.cwd()  # which a user's code may change
    with noting_interrupts() as interrupts, contextlib.ExitStack() as stack:
        display = stack.enter_context(showing_progress(config.stop, progress))
        with _before_training(config, interrupts, None):
            examined = stack.enter_context(on_its_platform(config))
            run = prepare(config, examined, claim_devices(config.devices))
            stack.enter_context(with_its_workers(run, scheduler))
            _make_ready(run, interrupts, display)
        runs = Path("runs") if Path.cwd() == here else here / "runs"
        folder = folder or RunFolder.unused(runs / _default_name(source, config))
        with folder.created(is_ours=out is None):
            _drive(run, folder, interrupts, display, callbacks, on_start)
    return _result(run.config, folder, interrupts)


def resume(
    folder: str | os.PathLike[str],
    *,
    generations: int | None = None,
    time_limit: float | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: bool = True,
    callbacks: Callbacks = (),
    scheduler: "Scheduler | None" = None,
) -> Run:
    """Continue a saved run, with the same result as if it had never stopped.

    This executes the Python files that the run names, which must not have changed. A run that has
    already met its stopping rule is left as it is.

    Args:
        folder: The run folder.
        generations: The total number of generations at which to stop, including those already run.
            Giving this or `time_limit` replaces all of the run's stopping rules.
        time_limit: The total training time at which to stop, in seconds.
        overrides: Changes to `stop`, `platform`, `layout`, `devices`, `workers` and
            `checkpoint_seconds`, and the new location of the run's code if it has moved.
        progress: Whether to show live progress on standard error.
        callbacks: Functions that are called with each generation's `Row` of metrics. One that
            returns True ends the run.
        scheduler: A Dask scheduler's address, a cluster or a `Client`, whose workers make the calls
            of a fitness function.

    Returns:
        The run, with its champion.
    """
    files = RunFolder.existing(Path(folder))
    limits = given(generations=generations, seconds=time_limit)
    return go_on(
        resumed_config(files, overrides or {}, limits), files, progress, callbacks, None, scheduler
    )


def folder_to_resume(out: str | os.PathLike[str] | None) -> RunFolder:
    """Return the folder of the run that `resume=True` means."""
    if out is None:
        raise JaxevoError(f"resume needs {option('out')}, the folder of the run to go on with.")
    return RunFolder.existing(Path(out))


def go_on(
    config: Config,
    folder: RunFolder,
    progress: bool,
    callbacks: Callbacks,
    on_start: Callable[[Path], None] | None = None,
    scheduler: "Scheduler | None" = None,
) -> Run:
    """Resume a run with the config that its folder has, but for the settings that are free."""
    with noting_interrupts() as interrupts, contextlib.ExitStack() as stack:
        with _before_training(config, interrupts, folder):
            examined = stack.enter_context(on_its_platform(config, folder))
            run = prepare(config, examined, claim_devices()[: config.devices])
            # Looking needs no lock, so a finished run stays untouched, even on a read-only disk.
            is_done = _is_done(run, folder)
            if not is_done:
                claim_devices(config.devices)
                stack.enter_context(folder.locked())
                if folder.metrics.exists():
                    flush_rows(folder.metrics)  # a disk that cannot be written shows at once
                display = stack.enter_context(showing_progress(config.stop, progress))
                stack.enter_context(with_its_workers(run, scheduler))
                _make_ready(run, interrupts, display)
        if not is_done:
            _drive(run, folder, interrupts, display, callbacks, on_start)
    return _result(run.config, folder, interrupts)


def _is_done(run: Preparation, folder: RunFolder) -> bool:
    checkpoint = stored_checkpoint(run, folder)
    if checkpoint is None or not (checkpoint.is_closed and folder.champion.exists()):
        return False
    return has_met_its_rule(run, checkpoint)


@contextlib.contextmanager
def _before_training(
    config: Config, interrupts: Interrupts, folder: RunFolder | None
) -> Iterator[None]:
    """Until there is something to save, a signal ends the call at once."""
    try:
        with watching_for_changes(config):
            yield
        interrupts.defer()
    except KeyboardInterrupt:
        advice = "" if folder else "nothing was trained yet, so start again"
        raise Interrupted(folder.path if folder else Path(), interrupts.first, advice) from None


def _make_ready(run: Preparation, interrupts: Interrupts, display: Display) -> None:
    make_ready(run, lambda work: interrupts.wait_for(work)[0])
    warn_about(run.config.game)
    display.console.print(f"training on {described(run.devices)}", soft_wrap=True)
    if run.config.problem:
        name, most = name_of(run.config.algorithm), isinstance(run.config.algorithm, AsksFewer)
        population = f"{'up to ' if most else ''}{run.config.genomes_per_generation:,}"
        display.console.print(f"searching with {name}, population {population}", soft_wrap=True)
    if run.config.game is not None and run.config.devices is None and has_idle_cores():
        display.console.print(
            "JAX was started before jaxevo could give it every core, so this run uses one. Call "
            "jaxevo.claim_devices() first.",
            soft_wrap=True,
        )


def _drive(
    run: Preparation,
    folder: RunFolder,
    interrupts: Interrupts,
    display: Display,
    callbacks: Callbacks,
    on_start: Callable[[Path], None] | None,
) -> None:
    try:
        driver = open_for_training(run, folder)
        remember(folder.home, trusted_code(to_table(run.config)))
        if on_start:
            on_start(folder.path)
            driver.start_clock()
        drive(driver, interrupts, display, callbacks)
    except KeyboardInterrupt:  # the second: the last checkpoint stands
        raise Interrupted(folder.path, interrupts.first) from None


def _result(config: Config, folder: RunFolder, interrupts: Interrupts) -> Run:
    if interrupts.received:
        raise Interrupted(folder.path, interrupts.first)
    if not folder.champion.exists():
        raise no_champion(config)
    run = open_run(folder, {}, lent=to_table(config))
    vars(run)["config"] = config
    return run


def _default_name(source: Source, config: Config) -> str:
    name = name_of(config.subject) if isinstance(source, Config) else Path(source).stem
    return re.sub(r"[^\w. -]+", "-", name).strip(".-") or "run"
