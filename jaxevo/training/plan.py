"""From a config to a plan that this machine can run."""

import dataclasses
import math
from typing import Any

import jax
import numpy as np

from games_jax import XPilot
from jaxevo.evaluation import GameProblem, Layout, Problem, choose_layout, claim_devices
from jaxevo.evaluation.function import Fitness, FunctionProblem
from jaxevo.genomes.trees import genome_of
from jaxevo.policies.advisors import GENES, AdvisorName, AdvisorSettings
from jaxevo.training.advisory_board import AdvisoryBoard, BoardTrainer
from jaxevo.training.catalogue import rated_by
from jaxevo.training.config import Config, Stop
from jaxevo.training.evolution import Evolution
from jaxevo.training.league import League, LeagueTrainer
from jaxevo.training.loop import Plan, first_state, idle_arguments, run_generations
from jaxevo.training.memory import require_memory
from jaxevo.training.objective import Objective
from jaxevo.training.q_learning import QLearning, QTrainer
from jaxevo.training.streams import seed_words
from jaxevo.training.trainer import Trainer
from jaxevo.user_code import load_object


def make_plan(
    config: Config, start: np.ndarray | None = None, problem: Problem | None = None
) -> Plan:
    """Assemble the trainer. Without a `problem`, make the config's own, on all of its devices."""
    problem = problem or make_problem(config, claim_devices(config.devices))
    stop = config.stop
    return Plan(
        trainer=_trainer(config, problem, start),
        seed_words=seed_words(config.seed),
        validate_every=config.validation.every,
        target_score=math.inf if stop.score is None else config.score_sign * stop.score,
        target_win_rate=math.inf if stop.win_rate is None else stop.win_rate,
        target_best_score=math.inf
        if stop.best_score is None
        else config.score_sign * stop.best_score,
        ends_on_convergence=stop.converged,
    )


def make_problem(config: Config, devices: tuple[jax.Device, ...]) -> Problem:
    """Return what scores genomes on these devices, or raise `JaxevoError` if they cannot fit."""
    devices = devices[: config.genomes_per_generation]
    require_memory(config, devices)
    if config.problem:
        return _function_problem(config, config.problem, devices)
    return _game_problem(config, devices)


def rehearse(plan: Plan) -> None:
    """Trace a generation, so that a fault in a user's code shows before any folder is made."""
    run_generations.trace(*idle_arguments(plan, jax.device_get(first_state(plan))))


def _game_problem(config: Config, devices: tuple[jax.Device, ...]) -> GameProblem:
    policy, game = config.policy.build(config.game), config.game
    is_deterministic = getattr(game, "is_deterministic", False)
    return GameProblem(
        game=rated_by(game, load_object(config.fitness)) if config.fitness else game,
        policy=policy,
        layout=choose_layout(game, policy, devices, config.lanes),
        episodes=1 if is_deterministic else config.episodes,
        shared_episodes=config.shared_episodes,
        validation_episodes=1 if is_deterministic else config.validation.episodes,
    )


def _function_problem(
    config: Config, own: Objective, devices: tuple[jax.Device, ...]
) -> FunctionProblem:
    like = load_object(own.like) if own.like else None
    space = config.space if like is None else own.vector(centre=genome_of(like))
    return FunctionProblem(
        fitness=Fitness(load_object(own.function), space, like, traced=own.traced),
        space=space,
        layout=Layout(devices[:1]),
        sign=config.score_sign,
        episodes=config.episodes,
        shared_episodes=config.shared_episodes,
        validation_episodes=config.validation.episodes,
    )


def _trainer(config: Config, problem: Any, start: Any) -> Trainer:
    if isinstance(config.algorithm, QLearning):
        return QTrainer(config.algorithm, problem, config.population, start)
    if isinstance(config.algorithm, AdvisoryBoard):
        board: Any = problem.policy
        starts = [None] * len(GENES) if start is None else board.parts(start)
        stages = tuple(
            make_plan(stage, own, make_problem(stage, problem.layout.devices))
            for stage, own in zip((_stage(config, role) for role in GENES), starts, strict=False)
        )
        return BoardTrainer(config.algorithm, problem, stages, start)
    evolution = Evolution(config.algorithm, problem, config.population, config.restart_after, start)
    return LeagueTrainer(evolution, config.league) if config.league.has_duels else evolution


def _stage(config: Config, role: AdvisorName) -> Config:
    """Return the run of one advisor, on its own task and arena."""
    return dataclasses.replace(
        config,
        game=XPilot(role, observation="advisors"),
        policy=AdvisorSettings(role),
        algorithm=getattr(config.algorithm, role),
        league=League(),
        fitness=None,
        stop=Stop(generations=1),
    )
