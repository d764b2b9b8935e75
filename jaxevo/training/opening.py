"""Opening a run's folder for training: the one way in, for `train`, `resume` and sweeps alike."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxevo.champions import Blueprint, Champion
from jaxevo.champions.champion import read_champion
from jaxevo.config import Stop
from jaxevo.config.stored import config_text
from jaxevo.errors import JaxevoError, option, shown_path, worded
from jaxevo.evaluation import computing_in
from jaxevo.evaluation.devices import current_platform
from jaxevo.evaluation.functions.scoring import Knowledge
from jaxevo.runs import RunFolder
from jaxevo.runs.checkpoint import Checkpoint, read_checkpoint
from jaxevo.runs.history import read_history
from jaxevo.runs.metrics import count_rows, read_metrics
from jaxevo.storage import replacing
from jaxevo.training.compiled.loop import Purpose, Request
from jaxevo.training.compiled.stepping import Incumbent
from jaxevo.training.driver import Driver, has_met_its_rule
from jaxevo.training.memory import require_memory
from jaxevo.training.preparing import Preparation, require_start_in_bounds


def make_ready(run: Preparation, *in_background: Callable[[Callable[[], Any]], Any]) -> None:
    """Compile a run's program, unless the run cannot fit in memory or in its budget."""
    run.budget.require_one_generation()
    require_memory(run.config, run.program, run.devices)
    run.program.compile(*in_background)
    require_memory(run.config, run.program, run.devices)


def stored_checkpoint(run: Preparation, folder: RunFolder) -> Checkpoint | None:
    """Return the folder's checkpoint, if it has one."""
    if not folder.checkpoint.exists():
        return None
    with computing_in(run.config.precision):
        shapes, plan = run.program.state_shapes, run.plan
        return read_checkpoint(
            folder.checkpoint, run.config, shapes, lambda: run.program.begin(plan)
        )


def open_for_training(run: Preparation, folder: RunFolder) -> Driver:
    """Return the driver of a run that is ready, from its folder's checkpoint if it has one.

    The caller holds the folder's lock. Nothing is written before all has been checked.
    """
    now, history = stored_checkpoint(run, folder), []
    saved = read_champion(folder.champion, {}).generation if folder.champion.exists() else 0
    if now is None:
        require_start_in_bounds(run)
        _require_full_replay(folder, max(count_rows(folder.metrics), saved), run.config.stop)
        now = Checkpoint(run.program.begin(run.plan), run.budget.spent, platform=current_platform())
    elif now.state.champion.generation > 0:
        now = _rechecked(run, folder, now)
        if folder.history.exists():
            history = read_history(folder.history, {}, Blueprint.of(run.config.encoding))
    run.program.warm_up(run.plan, now.state)
    driver = Driver(run, folder, now, history, keeps_champion_until=saved)
    driver.rewind()
    _write_preparations(run, folder)
    if has_met_its_rule(run, now):
        driver.end()
    driver.start_clock()
    return driver


def how_to_start_from(folder: RunFolder) -> str:
    """Say how to go on from a run that cannot be resumed."""
    path = str(shown_path(folder.home))
    how = worded(f"--start-from {path}", f"start_from={path!r}")
    return f"Put it back, or start a new run from this one's champion, with {how}."


def _require_full_replay(folder: RunFolder, played: int, stop: Stop) -> None:
    """Starting over must not replace a trained champion by a younger one."""
    # A run saves after generation 1, so more rows than that mean its checkpoint was removed.
    if played > 1 and stop != Stop(generations=max(played, stop.generations or 0)):
        raise JaxevoError(
            f"{shown_path(folder.checkpoint)} is missing. Restore it, or play the run again from "
            f"the start with {option('generations')} {played} or more."
        )


def _rechecked(run: Preparation, folder: RunFolder, now: Checkpoint) -> Checkpoint:
    """Validate the champion again, if its rules have changed or its function may have."""
    is_exact_function = run.config.problem is not None and not now.known.has_chance
    if not (now.is_stale or is_exact_function):
        return now
    old, tried = now.state.champion, now.state.best_tried
    with computing_in(run.config.precision):
        nobody = jax.device_get(Incumbent.nobody(old.genome))
    blank = now.state._replace(
        champion=nobody, best_tried=tried and tried._replace(merit=nobody.score)
    )
    if run.python:
        run.python.go_on_from(Knowledge(now.known.has_chance))
    request = Request(purpose=np.int32(Purpose.RECHECKING))
    advance = functools.partial(run.program.advance, [(run.plan, blank, request)])
    ((state, _),) = run.python.serving(advance) if run.python else advance()
    new = jax.device_get(state.champion)
    if run.python and run.python.failure:
        raise run.python.failure
    if _must_give_same_value(run, now):
        _require_same_value(run, folder, float(old.score), float(new.score))
    if not now.is_stale:
        return now
    champion = new._replace(generation=old.generation) if new.generation else new
    return now._replace(state=now.state._replace(champion=champion))


def _must_give_same_value(run: Preparation, now: Checkpoint) -> bool:
    problem = run.config.problem
    if now.platform not in (None, current_platform()):
        return False  # a GPU multiplies matrices far less exactly
    if problem is None or (run.python and run.python.scorer.known.has_chance):
        return False
    # The first release drew other normal numbers, and compiled some functions that Python now
    # calls. So there a file's function may differ without an edit, and is only scored again.
    is_exact = run.traced is not None and not run.traced.reads_key
    return not now.is_stale or is_exact or problem.function.file is None


def _require_same_value(run: Preparation, folder: RunFolder, old: float, new: float) -> None:
    """A checksum of code does not cover the data that a function reads."""
    first = read_metrics(folder.metrics)["mean_fitness"][0]
    share = 1e-5 if run.config.precision == 32 else 1e-10  # another machine may round otherwise
    rounding = share / 10 * abs(first) if np.isfinite(first) else 0
    if not math.isclose(old, new, rel_tol=share, abs_tol=rounding):
        sign = run.config.score_sign
        raise JaxevoError(
            f"problem.function: it has changed. It gave {sign * old:.7g} for this run's champion, "
            f"and now gives {sign * new:.7g}. {how_to_start_from(folder)}"
        )


def _write_preparations(run: Preparation, folder: RunFolder) -> None:
    if isinstance(run.start, Champion) and not folder.start.exists():
        run.start.save(folder.start)
    text = config_text(run.config, folder.home).encode()
    if not folder.config.exists() or folder.config.read_bytes() != text:
        with replacing(folder.config) as file:
            file.write(text)
