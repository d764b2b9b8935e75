"""The host's side of training: what to ask of the compiled loop, and logging and saving it."""

import math
import time
import warnings
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxevo.algorithms.algorithm import ArchiveAlgorithm, Remarks, figure_names_of
from jaxevo.champions import Blueprint, Champion
from jaxevo.config import Config
from jaxevo.errors import JaxevoError
from jaxevo.evaluation import computing_in
from jaxevo.evaluation.problem import require_finite
from jaxevo.runs import Row, RunFolder
from jaxevo.runs.archive import write_archive
from jaxevo.runs.checkpoint import Checkpoint, fixed_settings, write_checkpoint
from jaxevo.runs.generation import Sample, write_generation
from jaxevo.runs.history import with_champion, write_history
from jaxevo.runs.metrics import amend_last_row, append_rows, flush_rows, keep_rows
from jaxevo.runs.tries import Try, append_tries, keep_tries, tries_of
from jaxevo.trainers.trainer import SavesArchive
from jaxevo.training.compiled.loop import MOST_GENERATIONS_PER_CALL, Log, Purpose, Request
from jaxevo.training.compiled.programs import Call
from jaxevo.training.compiled.stepping import Incumbent, LoopState, Plan
from jaxevo.training.preparing import Preparation

# Long enough to hide the trip through Python, and short enough for Ctrl-C and the progress bar.
SECONDS_PER_CALL = 0.2
_FASTEST_GROWTH = 8


class Pace(NamedTuple):
    """How much work one call may do."""

    generations: int = 1
    steps: float = math.inf


class Driver:
    """A run between calls of the compiled loop.

    A run that ends between two validations has one more. That closing validation decides the
    champion in the folder, but stays out of the checkpoint, so that a run in parts equals one run.

    Attributes:
        now: The run after its last generation.
        history: The champions up to that generation.
        champion: The latest of them, or the winner of the closing validation.
        keeps_champion_until: The generation of the folder's champion. A run that plays earlier
            ones again, having lost a checkpoint, leaves that champion alone.
        is_closing: Whether the next call is that validation.
        is_finished: Whether the run has ended, and is saved.
    """

    def __init__(
        self,
        run: Preparation,
        folder: RunFolder,
        now: Checkpoint,
        history: list[Champion],
        keeps_champion_until: int,
    ) -> None:
        self.keeps_champion_until = keeps_champion_until
        self.run, self.folder, self.now, self.history = run, folder, now, history
        self.blueprint = Blueprint.of(run.config.encoding)
        self.champion: Champion | None = None
        self.steps = now.steps
        self.tries: list[Try] = []
        self.pace, self.most_generations = Pace(), MOST_GENERATIONS_PER_CALL
        self.seconds_per_call, self.saved_at = SECONDS_PER_CALL, -math.inf
        self.is_closing = self.is_finished = False
        self._settings = fixed_settings(run.config)
        self._is_validated = self._has_remarked = False
        self._sample: Sample | None = None
        self._last_row: Row | None = None
        self._saved_history: list[Champion] = []
        self._crown(now.state.champion)
        self.start_clock()

    def start_clock(self) -> None:
        """Count the run's time on from now."""
        self._origin = time.perf_counter() - self.now.seconds

    @property
    def generation(self) -> int:
        """The number of generations played."""
        return int(self.now.state.generation)

    def next_call(self) -> Call:
        """Return what to call `run_generations` with next."""
        budget, now = self.run.budget, self.now
        if self.run.python:
            self.run.python.go_on_from(now.known, budget.spare_after(now.steps))
        if self.is_closing:
            return self.run.plan, now.state, Request(purpose=np.int32(Purpose.CLOSING))
        left = budget.generations - self.generation
        most = 1 if self.run.config.log_tries else self.most_generations
        # Counted roughly in there, so stop a little short, and look again here.
        steps = min(self.pace.steps, max(0.999 * (budget.steps - now.steps), 1))
        generations = min(self.pace.generations, left, most)
        return self.run.plan, now.state, Request(np.int32(generations), np.float32(steps))

    def record(self, state: LoopState, log: Log) -> list[Row]:
        """Log what that call returned, and save if that is due. Return the new or amended rows."""
        log = jax.device_get(log)
        if self.run.python and (failure := self.run.python.failure):
            if self.generation:
                self.save()
            raise failure
        return self._record_closing(state, log) if self.is_closing else self._record(state, log)

    def end(self) -> None:
        """Train no further."""
        if self.is_finished or self.is_closing:
            return
        if self._is_validated:
            self._finish()
        else:
            self.is_closing = True

    def go_back_to(self, checkpoint: Checkpoint, history: list[Champion]) -> None:
        """Undo the generations since an earlier moment, in the folder too."""
        self.now, self.history, self._sample = checkpoint, history, None
        self.is_closing = self.is_finished = self._is_validated = False
        self.champion, self.steps = history[-1] if history else None, checkpoint.steps
        self.save()
        self.rewind()

    def rewind(self) -> None:
        """Drop what the logs say past the checkpoint: later rows, and a closing validation."""
        keep_rows(self.folder.metrics, self.generation)
        keep_tries(self.folder.tries, self.generation)
        if self.generation and not self.now.is_stale:
            self._amend_last_row(self.now.state.champion)

    def save(self) -> None:
        """Store the run so far. The checkpoint goes last, so it is never ahead of the rest."""
        config, folder = self.run.config, self.folder
        now = self.now._replace(state=jax.device_get(self.now.state), is_closed=self.is_finished)
        flush_rows(folder.metrics)
        if self.champion and self.generation >= self.keeps_champion_until:
            history = with_champion(self.history, self.champion)
            if history != self._saved_history:
                self.champion.save(folder.champion)
                write_history(folder.history, history)
                self._saved_history = history
        if self._sample:
            write_generation(folder.generation, self.blueprint, self.generation, self._sample)
        trainer = self.run.plan.trainer
        if isinstance(trainer, SavesArchive) and isinstance(config.algorithm, ArchiveAlgorithm):
            with computing_in(config.precision):
                names, elites = config.algorithm.trait_names, trainer.elites(now.state.trainer)
            write_archive(folder.archive, self.blueprint, self.generation, names, elites)
        write_checkpoint(folder.checkpoint, now, self._settings, config.game)
        self.saved_at = now.seconds

    def require_champion(self) -> Champion:
        """Return the champion, or raise `JaxevoError` if the run has found nobody to crown."""
        if self.champion is None:
            raise no_champion(self.run.config)
        return self.champion

    def _record(self, state: LoopState, log: Log) -> list[Row]:
        config, before, sign = self.run.config, self.now, self.run.config.score_sign
        first = self.generation + 1
        seconds, names = time.perf_counter() - self._origin, figure_names_of(self.run.plan.trainer)
        rows = _as_rows(log, first, before, seconds, sign, names)
        require_finite(config.game, [np.nan if row.non_finite else 0 for row in rows])
        best = float(max(_or_lowest(before.best_score), *(sign * row.best_score for row in rows)))
        known = self.run.python.scorer.known if self.run.python else before.known
        self.steps, self._last_row = rows[-1].steps, rows[-1]
        self.now = now = Checkpoint(
            state, self.steps, rows[-1].seconds, best, known, platform=self.now.platform
        )
        self._sample, self._is_validated = log.sample, bool(log.is_validated)
        for span in np.flatnonzero(log.crowned.generation >= first):
            self._crown(Incumbent(*(column[span] for column in log.crowned)))
        append_rows(self.folder.metrics, rows)
        if config.log_tries:
            self.tries = tries_of(config.space, first, log.sample, sign)
            append_tries(self.folder.tries, self.tries, config.precision)
        if _is_spent(self.run, now) or log.is_reached:
            self.end()
        if not self.is_finished and now.seconds - self.saved_at >= config.checkpoint_seconds:
            self.save()
        self._adapt_pace(before, len(rows))
        self._pass_on_remark(rows)
        return rows

    def _record_closing(self, state: LoopState, log: Log) -> list[Row]:
        winner = jax.device_get(state.champion)
        if winner.generation > 0:
            self.champion = self._as_champion(winner)
        self.steps = self.now.steps + int(log.validation_steps[-1])
        score = self._amend_last_row(winner)
        self._finish()
        row = self._last_row
        return [row._replace(champion_score=score, steps=self.steps)] if row else []

    def _pass_on_remark(self, rows: list[Row]) -> None:
        algorithm = self.run.config.algorithm
        if isinstance(algorithm, Remarks) and not self._has_remarked:
            remarks = (algorithm.remark_on(row.figures) for row in rows)
            if remark := next(filter(None, remarks), ""):
                self._has_remarked = True
                warnings.warn(remark, stacklevel=1)

    def _finish(self) -> None:
        self.is_closing, self.is_finished = False, True
        self.save()

    def _crown(self, incumbent: Incumbent) -> None:
        if int(incumbent.generation) > 0:
            self.champion = self._as_champion(incumbent)
            self.history = with_champion(self.history, self.champion)

    def _as_champion(self, incumbent: Incumbent) -> Champion:
        genome, score, win_rate, fitness, generation = jax.device_get(incumbent)
        figures = self.run.config.score_sign * float(score), float(win_rate), float(fitness)
        return Champion(self.blueprint, np.array(genome), int(generation), *figures)

    def _amend_last_row(self, champion: Incumbent) -> Any:
        score = self.run.config.score_sign * np.asarray(champion.score)[()]
        amend_last_row(self.folder.metrics, score, self.steps)
        return score

    def _adapt_pace(self, before: Checkpoint, generations: int) -> None:
        """Generations lengthen as players improve, so the steps are rationed as well."""
        left = (self.run.config.stop.seconds or math.inf) - self.now.seconds
        seconds = min(self.seconds_per_call, left if left > 0 else math.inf)
        growth = min(seconds / max(self.now.seconds - before.seconds, 1e-6), _FASTEST_GROWTH)
        steps = max(2 * growth * (self.now.steps - before.steps), 1)
        self.pace = Pace(math.ceil(generations * growth), steps)


def no_champion(config: Config) -> JaxevoError:
    """Return the error for a run that has found nobody to crown."""
    if config.problem and config.problem.constraints:
        size = " Values beyond 1e24 need precision = 64." if config.precision == 32 else ""
        return JaxevoError(
            "the run has no champion: nothing that it tried was feasible, with a valid value. "
            f"See that the constraints are at most 0 where they are met, or raise the budget.{size}"
        )
    return JaxevoError(
        "the run has no champion: no candidate had finite genes and a valid score. Check the "
        "fitness, and the mutation scale or learning rate."
    )


_is_reached = jax.jit(Plan.is_reached_by)


def has_met_its_rule(run: Preparation, checkpoint: Checkpoint) -> bool:
    """Tell whether a run has met its stopping rule."""
    stop = run.config.stop
    if _is_spent(run, checkpoint):
        return True
    if int(checkpoint.state.generation) == 0 or stop.rules == list(stop.budgets):
        return False
    with computing_in(run.config.precision):
        return bool(_is_reached(run.plan, checkpoint.state, _or_lowest(checkpoint.best_score)))


def _is_spent(run: Preparation, checkpoint: Checkpoint) -> bool:
    is_last = int(checkpoint.state.generation) >= run.budget.generations
    is_last |= checkpoint.steps >= run.budget.steps
    return is_last or checkpoint.seconds >= (run.config.stop.seconds or math.inf)


def _or_lowest(score: float | None) -> float:
    return -math.inf if score is None else score


def _as_rows(
    log: Log, first: int, before: Checkpoint, seconds: float, sign: int, names: tuple[str, ...]
) -> list[Row]:
    count = int(log.length)
    figures = jax.tree.map(lambda column: column[:count], log.statistics)
    steps = np.cumsum(figures.steps.exact() + log.validation_steps[:count])
    # The clock is read once a call; the generations within it share that time by their steps.
    work = steps + np.arange(1, count + 1)  # a generation may play no game at all
    times = before.seconds + (seconds - before.seconds) * work / work[-1]
    columns = (
        range(first, first + count),
        figures.best_fitness,
        figures.mean_fitness,
        sign * figures.best_score,
        sign * log.champion_scores[:count],
        (before.steps + steps).tolist(),
        times.round(6).tolist(),
        figures.non_finite.tolist(),
        figures.restarts.tolist(),
        sign * figures.mean_score,
        [dict(zip(names, own, strict=True)) for own in log.figures[:count].tolist()],
    )
    return [Row(*values) for values in zip(*columns, strict=True)]
