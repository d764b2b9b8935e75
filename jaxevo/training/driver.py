"""The host's side of training: call the compiled loop, keep time, log and save."""

import dataclasses
import itertools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from games_jax.component import LARGEST_COUNT
from jaxevo.errors import Interrupted
from jaxevo.evaluation.problem import require_finite
from jaxevo.training.checkpoint import Checkpoint
from jaxevo.training.config import Config, Stop
from jaxevo.training.folder import RunFolder
from jaxevo.training.interrupts import deferring_interrupts
from jaxevo.training.loop import (
    MOST_GENERATIONS_PER_CALL,
    LoopState,
    Plan,
    Rows,
    idle_arguments,
    run_generations,
)
from jaxevo.training.metrics import Row, append_rows
from jaxevo.training.progress import Display
from jaxevo.training.trainer import Sample
from jaxevo.training.tries import append_tries, tries_of

# Long enough to hide the trip through Python, and short enough for Ctrl-C and the progress bar.
SECONDS_PER_CALL = 0.2
_FASTEST_GROWTH = 8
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


class Pace(NamedTuple):
    """How much work one call may do."""

    generations: int = 1
    steps: float = math.inf


@dataclasses.dataclass
class Driver:
    """A run between calls of the compiled loop. Its clock starts when it is made."""

    config: Config
    plan: Plan
    folder: RunFolder
    now: Checkpoint
    display: Display | None = None
    callbacks: Callbacks = ()
    pace: Pace = dataclasses.field(default_factory=Pace)
    seconds_per_call: float = SECONDS_PER_CALL
    saved_at: float = -math.inf
    is_finished: bool = False

    def __post_init__(self) -> None:
        self._origin = time.perf_counter() - self.now.seconds
        self._sample: Sample | None = None

    def arguments(self) -> tuple[Plan, LoopState, np.int32, np.float32]:
        """Return what to call `run_generations` with next."""
        stop, now = self.config.stop, self.now
        left = (stop.generations or LARGEST_COUNT) - int(now.state.generation)
        most = 1 if self.config.log_tries else MOST_GENERATIONS_PER_CALL
        # Counted roughly in there, so stop a little short, and look again here.
        steps = min(self.pace.steps, max(0.999 * ((stop.steps or math.inf) - now.steps), 1))
        generations = np.int32(min(self.pace.generations, left, most))
        return self.plan, now.state, generations, np.float32(steps)

    def record(self, state: LoopState, figures: Rows) -> None:
        """Log what that call returned, and save if that is due."""
        config, before, sign = self.config, self.now, self.config.score_sign
        first = int(before.state.generation) + 1
        figures = jax.device_get(figures)
        self._sample = sample = figures.sample
        rows = _as_rows(figures, first, before, time.perf_counter() - self._origin, sign)
        _raise_any_failure(self.plan)
        require_finite(config.game, [np.nan if row.non_finite else 0 for row in rows])
        best = float(max(_or_lowest(before.best_score), *(sign * row.best_score for row in rows)))
        totals = rows[-1].steps, rows[-1].seconds, best if math.isfinite(best) else None
        self.now = now = Checkpoint(state, *totals)
        append_rows(self.folder.metrics, rows)
        tries = tries_of(config.space, first, sample, sign) if config.log_tries else []
        if config.log_tries:
            append_tries(self.folder.tries, tries)
        if self.display:
            self.display.list_tries(tries)
            self.display.show(rows[-1])

        self.is_finished = _is_spent(config.stop, now) or bool(figures.is_reached)
        if self.is_finished or now.seconds - self.saved_at >= config.checkpoint_seconds:
            self.save()
        for row, callback in itertools.product(rows, self.callbacks):
            callback(row)

        # Generations lengthen as players improve, so the steps are rationed as well.
        left = (config.stop.seconds or math.inf) - now.seconds
        seconds = min(self.seconds_per_call, left if left > 0 else math.inf)
        growth = min(seconds / (now.seconds - before.seconds), _FASTEST_GROWTH)
        steps = max(2 * growth * (now.steps - before.steps), 1)
        self.pace = Pace(math.ceil(len(rows) * growth), steps)

    def save(self) -> None:
        """Write the checkpoint of the last call recorded."""
        self.folder.save(self.config, self.now, self._sample)
        self.saved_at = self.now.seconds


def drive(
    config: Config,
    plan: Plan,
    folder: RunFolder,
    start: Checkpoint,
    display: Display,
    callbacks: Callbacks,
) -> Checkpoint:
    """Train from `start` until the stopping rule is met, and return the last checkpoint."""
    start = start._replace(state=jax.device_get(start.state))
    advance = compiled(run_generations, *idle_arguments(plan, start.state))
    with deferring_interrupts() as signals:
        driver = Driver(config, plan, folder, start, display, callbacks)
        while not driver.is_finished:
            driver.record(*jax.block_until_ready(advance(*driver.arguments())))
            if signals and not driver.is_finished:
                driver.save()
                raise Interrupted(folder.path, signals[0])
        return driver.now


def compiled(function: Any, *arguments: Any) -> Any:
    """Compile a jitted function and call it once, so that no run's clock counts either."""
    program = function.lower(*arguments).compile()
    jax.block_until_ready(program(*arguments))
    return program


def _raise_any_failure(plan: Plan) -> None:
    """Raise what a function that Python calls has raised inside the compiled loop."""
    fitness: Any = getattr(getattr(plan.trainer, "problem", None), "fitness", None)
    if failure := getattr(fitness, "failure", None):
        fitness.failure = None  # a sweep's next trial shares it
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
