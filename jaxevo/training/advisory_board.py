"""Training XPilot's whole board in one run: each advisor on its own task, and then the selector."""

import functools
from typing import ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import random
from games_jax.component import Count, component, part
from jaxevo.algorithms import QueueGA
from jaxevo.evaluation import GameProblem, Scores, Verdict
from jaxevo.operators import ScaledRouletteSelection
from jaxevo.policies.board import SELECTOR
from jaxevo.training.loop import LoopState, Plan, first_state, next_generation
from jaxevo.training.selector import Backpropagation
from jaxevo.training.trainer import Report, Sample

_SCALED = QueueGA(selection=ScaledRouletteSelection())
_KINDS = {QueueGA.name: QueueGA}


@component
class AdvisoryBoard:
    """The original's recipe. Each advisor scores its queue, and then breeds for `steps`."""

    name: ClassVar[str] = "advisory_board"

    steps: Count = 333
    maneuver: QueueGA = part(default=_SCALED, kinds=_KINDS)
    attack: QueueGA = part(default=QueueGA(), kinds=_KINDS)
    defend: QueueGA = part(default=_SCALED, kinds=_KINDS)
    selector: Backpropagation = part(default=Backpropagation())


class BoardState(NamedTuple):
    """Each advisor's own run, and the selector's lessons."""

    generation: Array
    advisors: tuple[LoopState, ...]
    selector: Array
    samples: Array


@component
class BoardTrainer:
    """A generation is one of an advisor's, or an epoch. The champion is always the latest board."""

    keeps_latest: ClassVar[bool] = True
    genomes_per_generation: ClassVar[int] = 1

    settings: AdvisoryBoard = part()
    problem: GameProblem = part()
    stages: tuple[Plan, ...] = part()
    start: Array | None = None

    def init(self, key: Array) -> BoardState:
        weights_key, samples_key = random.split(key, 2)
        weights = (
            SELECTOR.init(weights_key) if self.start is None else self.start[-SELECTOR.genes :]
        )
        samples = self.settings.selector.draw_samples(samples_key)
        return BoardState(jnp.int32(0), tuple(map(first_state, self.stages)), weights, samples)

    def step(self, key: Array, state: BoardState) -> tuple[BoardState, Report, Sample]:
        stages = [functools.partial(self._evolve, index) for index in range(len(self.stages))]
        stage = state.generation // (self.settings.steps + 1)
        state, report = lax.switch(stage, [*stages, self._teach], state)
        figures = report.best_fitness[None]
        board = Scores(figures, figures, report.steps.wrapped, random.split(key, 1))
        sample = Sample.of(self.candidate(state)[None], board)
        return state._replace(generation=state.generation + 1), report, sample

    def _evolve(self, index: int, state: BoardState) -> tuple[BoardState, Report]:
        advisors = list(state.advisors)
        advisors[index], report, _ = next_generation(self.stages[index], advisors[index])
        return state._replace(advisors=tuple(advisors)), report

    def _teach(self, state: BoardState) -> tuple[BoardState, Report]:
        weights, loss = self.settings.selector.epoch(state.selector, state.samples)
        scores = Scores(
            -loss[None], self.settings.selector.accuracy(weights)[None], jnp.zeros(1, np.int32)
        )
        return state._replace(selector=weights), Report.of(scores, restarts=jnp.int32(0))

    def has_converged(self, state: BoardState) -> Array:
        evolving = len(self.stages) * (self.settings.steps + 1)
        return state.generation >= evolving + self.settings.selector.epochs

    def candidate(self, state: BoardState) -> Array:
        bits = [
            jnp.where(
                run.champion.generation > 0,
                run.champion.genome,
                plan.trainer.candidate(run.trainer),
            )
            for plan, run in zip(self.stages, state.advisors, strict=True)
        ]
        return jnp.concatenate([*bits, state.selector])

    def validate(self, key: Array, genome: Array) -> Verdict:
        return self.problem.validate(key, genome)
