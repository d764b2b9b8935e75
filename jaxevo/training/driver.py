"""The host's side of training: call the compiled loop, keep time, log and save."""

import itertools
import math
import time
from collections.abc import Callable, Sequence

import jax
import numpy as np

from games_jax.component import LARGEST_COUNT
from jaxevo.errors import Interrupted
from jaxevo.evaluation.problem import require_finite
from jaxevo.training.checkpoint import Checkpoint
from jaxevo.training.config import Config, Stop
from jaxevo.training.folder import RunFolder
from jaxevo.training.interrupts import deferring_interrupts
from jaxevo.training.loop import MOST_GENERATIONS_PER_CALL, Plan, Rows, run_generations
from jaxevo.training.metrics import Row, append_rows
from jaxevo.training.progress import Display
from jaxevo.training.tries import append_tries, tries_of

# Long enough to hide the trip through Python, and short enough for Ctrl-C and the progress bar.
_SECONDS_PER_CALL = 0.2
Callbacks = Sequence[Callable[[Row], None]]


def is_finished(stop: Stop, plan: Plan, checkpoint: Checkpoint) -> bool:
    """Tell whether the run has met its stopping rule."""
    best_score = np.float32(_or_lowest(checkpoint.best_score))
    has_begun = int(checkpoint.state.generation) > 0
    return _is_spent(stop, checkpoint) or bool(
        has_begun and _is_reached(plan, checkpoint.state, best_score)
    )


_is_reached = jax.jit(Plan.is_reached_by)


def _is_spent(stop: Stop, checkpoint: Checkpoint) -> bool:
    is_last = int(checkpoint.state.generation) >= (stop.generations or LARGEST_COUNT)
    is_last |= checkpoint.steps >= (stop.steps or math.inf)
    return is_last or checkpoint.seconds >= (stop.seconds or math.inf)


def _or_lowest(score: float | None) -> float:
    return -math.inf if score is None else score


def drive(
    config: Config,
    plan: Plan,
    folder: RunFolder,
    start: Checkpoint,
    display: Display,
    callbacks: Callbacks,
) -> Checkpoint:
    """Train from `start` until the stopping rule is met, and return the last checkpoint."""
    stop, now = config.stop, start._replace(state=jax.device_get(start.state))
    advance = run_generations.lower(plan, now.state, np.int32(0), np.float32(0)).compile()
    advance(plan, now.state, np.int32(0), np.float32(0))[1].length.block_until_ready()
    generations, steps, saved_at = 1, math.inf, -math.inf
    sign, most_generations = config.score_sign, 1 if config.log_tries else MOST_GENERATIONS_PER_CALL
    with deferring_interrupts() as signals:
        origin = time.perf_counter() - start.seconds
        while True:
            first = int(now.state.generation) + 1
            generations = min(generations, (stop.generations or LARGEST_COUNT) - first + 1)
            # Counted roughly in there, so stop a little short, and look again here.
            steps = min(steps, max(0.999 * ((stop.steps or math.inf) - now.steps), 1))
            state, figures = advance(plan, now.state, np.int32(generations), np.float32(steps))
            sample, figures = figures.sample, jax.device_get(figures._replace(sample=None))
            rows = _as_rows(figures, first, now, time.perf_counter() - origin, sign)
            _raise_any_failure(plan)
            require_finite(config.game, [np.nan if row.non_finite else 0 for row in rows])
            best = float(max(_or_lowest(now.best_score), *(sign * row.best_score for row in rows)))
            totals = rows[-1].steps, rows[-1].seconds, best if math.isfinite(best) else None
            before, now = now, Checkpoint(state, *totals)
            append_rows(folder.metrics, rows)
            if config.log_tries:
                tries = tries_of(config.space, first, sample, sign)
                append_tries(folder.tries, tries)
                display.list_tries(tries)
            display.show(rows[-1])

            finished = _is_spent(stop, now) or bool(figures.is_reached)
            leaves = finished or bool(signals)
            if leaves or now.seconds - saved_at >= config.checkpoint_seconds:
                folder.save(config, now, sample)
                saved_at = now.seconds
            for row, callback in itertools.product(rows, callbacks):
                callback(row)
            if finished:
                return now
            if leaves:
                raise Interrupted(folder.path, signals[0])

            # Generations lengthen as players improve, so the steps are rationed as well.
            seconds = min(_SECONDS_PER_CALL, (stop.seconds or math.inf) - now.seconds)
            growth = min(seconds / (now.seconds - before.seconds), 8)
            generations = min(math.ceil(len(rows) * growth), most_generations)
            steps = max(2 * growth * (now.steps - before.steps), 1)


def _raise_any_failure(plan: Plan) -> None:
    """Raise what a function that Python calls has raised inside the compiled loop."""
    fitness = getattr(getattr(plan.trainer, "problem", None), "fitness", None)
    if failure := getattr(fitness, "failure", None):
        raise failure


def _as_rows(figures: Rows, first: int, before: Checkpoint, seconds: float, sign: int) -> list[Row]:
    count = int(figures.length)
    report, champion_score = jax.tree.map(lambda column: column[:count], figures[1:3])
    steps = np.cumsum(report.steps.exact())
    # The clock is read once a call; the generations within it share that time by their steps.
    work = steps + np.arange(1, count + 1)  # a generation may play no game at all
    times = before.seconds + (seconds - before.seconds) * work / work[-1]
    columns = (
        range(first, first + count),
        report.best_fitness,
        report.mean_fitness,
        sign * report.best_score,
        sign * champion_score,
        (before.steps + steps).tolist(),
        times.round(6).tolist(),
        report.non_finite.tolist(),
        report.restarts.tolist(),
        sign * report.mean_score,
    )
    return [Row(*values) for values in zip(*columns, strict=True)]
