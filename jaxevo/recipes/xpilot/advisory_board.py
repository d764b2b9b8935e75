"""Training XPilot's whole board in one run: each advisor on its own task, and then the selector."""

import dataclasses
import functools
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import SettingError, XPilot, random
from games_jax.component import Count, component, part
from jaxevo.algorithms import QueueGA
from jaxevo.evaluation import GameProblem, Problem, Scores, choose_layout
from jaxevo.evaluation.streams import seed_words
from jaxevo.operators import ScaledRouletteSelection
from jaxevo.recipes.xpilot.advisors import GENES, AdvisorName, AdvisorSettings
from jaxevo.recipes.xpilot.board import SELECTOR, Board
from jaxevo.recipes.xpilot.selector import Backpropagation
from jaxevo.trainers import Report, RunSettings, Statistics
from jaxevo.trainers.evolution import EvolutionSettings
from jaxevo.training.compiled.stepping import (
    LoopState,
    Plan,
    candidate_of,
    initial_state,
    train_once,
    validate,
)

_SCALED = QueueGA(selection=ScaledRouletteSelection())


@component
class AdvisoryBoard:
    """The original's recipe. Each advisor scores its queue, and then breeds for `steps`."""

    name: ClassVar[str] = "advisory_board"

    steps: Count = 333
    maneuver: QueueGA = part(default=_SCALED, kind="algorithm")
    attack: QueueGA = part(default=QueueGA(), kind="algorithm")
    defend: QueueGA = part(default=_SCALED, kind="algorithm")
    selector: Backpropagation = part(default=Backpropagation())

    def check(self, run: RunSettings) -> None:
        if not isinstance(run.space, Board):
            raise SettingError("algorithm.name", 'advisory_board needs policy.name = "board"')
        if run.fitness is not None:
            raise SettingError("game.fitness", "each advisor has its own task's, so it takes none")
        for advisor in run.space.advisors:
            algorithm = vars(self)[advisor.role]
            if not isinstance(algorithm, QueueGA):
                raise SettingError(f"algorithm.{advisor.role}.name", "it must be a queue_ga")
            EvolutionSettings(algorithm.suited_to(run.game, advisor)).check(run)

    def unused_settings(self, run: RunSettings) -> tuple[str, ...]:
        return ("layout",)

    def genomes_per_generation(self, run: RunSettings) -> int:
        return 1

    def working_bytes(self, run: RunSettings) -> int:
        return EvolutionSettings(self.attack).working_bytes(run)

    def memory_advice(self, run: RunSettings) -> str:
        return "lower population or episodes"

    def build(self, run: RunSettings, problem: Problem, start: Array | None) -> "BoardTrainer":
        assert isinstance(problem, GameProblem)
        assert isinstance(problem.policy, Board)
        starts = [None] * len(GENES) if start is None else problem.policy.parts(start)
        stages = (self._stage(run, problem, *both) for both in zip(GENES, starts, strict=False))
        return BoardTrainer(self, problem, tuple(stages), start)

    def _stage(
        self, run: RunSettings, duel: GameProblem, role: AdvisorName, start: Array | None
    ) -> Plan:
        """Return the run of one advisor, on its own task and arena."""
        game = XPilot(role, observation="advisors")
        policy = AdvisorSettings(role).build(game)
        layout = choose_layout(game, policy, duel.layout.devices, run.lanes)
        problem = dataclasses.replace(duel, game=game, policy=policy, layout=layout)
        trainer = EvolutionSettings(vars(self)[role]).build(run, problem, start)
        return Plan(trainer, seed_words(run.seed), run.population, run.validate_every, start)


class BoardState(NamedTuple):
    """Each advisor's own run, and the selector's lessons."""

    generation: Array
    advisors: tuple[LoopState, ...]
    selector: Array
    samples: Array


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class BoardTrainer:
    """A generation is one of an advisor's, or an epoch. The champion is always the latest board."""

    keeps_latest: ClassVar[bool] = True

    settings: AdvisoryBoard
    problem: GameProblem
    stages: tuple[Plan, ...]
    start: Array | None = None

    def init(self, key: Array) -> BoardState:
        weights_key, samples_key = random.split(key, 2)
        weights = (
            SELECTOR.init(weights_key) if self.start is None else self.start[-SELECTOR.genes :]
        )
        samples = self.settings.selector.draw_samples(samples_key)
        return BoardState(jnp.int32(0), tuple(map(initial_state, self.stages)), weights, samples)

    def step(self, key: Array, state: BoardState) -> tuple[BoardState, Report]:
        stages = [functools.partial(self._evolve, index) for index in range(len(self.stages))]
        stage = state.generation // (self.settings.steps + 1)
        state, statistics = lax.switch(stage, [*stages, self._teach], state)
        figures = statistics.best_fitness[None]
        board = Scores(figures, figures, statistics.steps.wrapped, keys=random.split(key, 1))
        report = Report(self.candidate(state)[None], board, statistics)
        return state._replace(generation=state.generation + 1), report

    def _evolve(self, index: int, state: BoardState) -> tuple[BoardState, Statistics]:
        plan, advisors = self.stages[index], list(state.advisors)
        run, report, is_due = train_once(plan, advisors[index])
        advisors[index] = lax.cond(
            is_due | (run.generation > self.settings.steps),
            lambda: validate(plan, run, candidate_of(plan, run)[0])[0],
            lambda: run,
        )
        return state._replace(advisors=tuple(advisors)), report.statistics

    def _teach(self, state: BoardState) -> tuple[BoardState, Statistics]:
        weights, loss = self.settings.selector.epoch(state.selector, state.samples)
        accuracy = self.settings.selector.accuracy(weights)
        scores = Scores(-loss[None], accuracy[None], jnp.zeros(1, np.int32))
        return state._replace(selector=weights), Statistics.of(scores)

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

    def validate(self, key: Array, genome: Array) -> Scores:
        return self.problem.validate(key, genome)
