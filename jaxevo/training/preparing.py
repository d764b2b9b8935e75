"""From a config to all that a run needs besides its folder."""

import dataclasses
import inspect
import math
import warnings
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from games_jax.game import Game, first_state_shapes, is_deterministic, score_sign
from jaxevo.algorithms.algorithm import ArchiveAlgorithm
from jaxevo.champions import Champion
from jaxevo.config import Config
from jaxevo.config.objective import Objective
from jaxevo.config.tables import load_code
from jaxevo.contracts import check_built_trainer, check_parts, check_types
from jaxevo.errors import JaxevoError
from jaxevo.evaluation import (
    GameProblem,
    Layout,
    Problem,
    choose_layout,
    claim_devices,
    computing_in,
    fused_layout,
)
from jaxevo.evaluation.devices import Precision, current_precision
from jaxevo.evaluation.functions import (
    FunctionProblem,
    GenomeFunction,
    PythonCalls,
    TracedFunction,
    Untraceable,
    faithful_trace,
    watching_trace_of,
)
from jaxevo.evaluation.functions.scoring import Scorer
from jaxevo.evaluation.functions.tracing import MustBeExact
from jaxevo.evaluation.pooling import PooledProblem
from jaxevo.evaluation.problem import rated_by
from jaxevo.evaluation.streams import seed_words
from jaxevo.genomes import Bounds, Space
from jaxevo.genomes.space import HasFirstGenome
from jaxevo.genomes.trees import genome_of
from jaxevo.policies import Policy
from jaxevo.runs.generation import Sample
from jaxevo.training.budget import Budget
from jaxevo.training.compiled.programs import Program
from jaxevo.training.compiled.stepping import Plan
from jaxevo.training.normalising import with_measured_observations
from jaxevo.training.warm_start import starting_champion
from jaxevo.user_code import place_of
from jaxevo.user_code.calls import Call

Devices = tuple[jax.Device, ...]
COMPILED = (
    "this function is compiled, so there are no calls to share. Set problem.traced to false in a "
    "new run, which can take an earlier one's champion as its start_from."
)


class Preparation(NamedTuple):
    """A run that is ready to train.

    Attributes:
        config: Its settings, with those filled in that had to be measured.
        plan: What the compiled loop takes.
        program: That loop, which may not be compiled yet.
        devices: What it runs on.
        start: The champion that it starts from, if any.
        python: The calls of its function, if Python makes them.
        traced: Its function, if that is compiled.
        budget: How far it may go.
    """

    config: Config
    plan: Plan
    program: Program
    devices: Devices
    start: Champion | None
    python: PythonCalls | None
    traced: TracedFunction | None
    budget: Budget


class Examined(NamedTuple):
    """What has been found out about a user's code, which holds for every seed."""

    precision: Precision
    traced: TracedFunction | None = None
    calls: int = 0  # that it took to find that Python must call the function


def examine(config: Config) -> Examined:
    """Check a config's own parts, find its precision, and trace its function if it has one."""
    claim_devices()
    if config.problem:
        examined = _examine_function(config, config.problem)
    else:
        assert config.game is not None
        check_types(config.game)
        results = [first_state_shapes(config.game)] if current_precision() == 64 else []
        if config.fitness:
            results.append(_traced_fitness(config.game, load_code(config.fitness, "fitness")))
        examined = Examined(config.precision or _precision_of(results))
    with computing_in(examined.precision):
        check_parts(config)
    return examined


def _examine_function(config: Config, problem: Objective) -> Examined:
    function = _function_of(problem)
    if problem.traced and not problem.batched:
        try:
            traced = faithful_trace(function, _space_of(config), config.precision)
            if config.workers:
                raise JaxevoError(f"workers: {COMPILED}")
            return Examined(traced.precision, traced)
        except MustBeExact:
            pass
        except Untraceable as reason:
            if config.workers:
                return Examined(config.precision or 64, calls=function.calls)
            warnings.warn(
                f"{place_of(function.function)}: JAX cannot trace this function ({reason}), so "
                "Python calls it for one genome at a time, which is far slower.",
                stacklevel=1,
            )
    return Examined(config.precision or 64, calls=function.calls)


def prepare(config: Config, examined: Examined, devices: Devices, width: int = 1) -> Preparation:
    """Assemble a run on these devices, for a program that steps `width` runs side by side."""
    if config.precision is None:
        config = dataclasses.replace(config, precision=examined.precision)
    devices = devices[
        : 1 if config.problem else max(config.population, config.genomes_per_generation)
    ]
    _require_loggable(config)
    python = None
    if config.problem and examined.traced is None:
        algorithm = config.algorithm
        traits = algorithm.trait_names if isinstance(algorithm, ArchiveAlgorithm) else ()
        scorer, width = Scorer(_function_of(config.problem), traits, config.problem.batched), 1
        python = PythonCalls(scorer)
    with computing_in(config.precision):
        config = with_measured_observations(config)
        start = starting_champion(config)
        problem = _problem_of(config, python.batched if python else examined.traced, devices, width)
        plan = plan_of(config, problem, _first_genome(config, start))
        check_built_trainer(config, plan.trainer)
    program = Program.of(plan, config.precision, width)
    takes_key = (
        python.scorer.function.takes_key
        if python
        else examined.traced and examined.traced.reads_key
    )
    budget = Budget.of(config, examined.calls, bool(takes_key))
    return Preparation(config, plan, program, devices, start, python, examined.traced, budget)


def _traced_fitness(game: Game, function: Any) -> Any:
    """Return the shape of a user's fitness for a game, which has to be compiled."""
    state, place = first_state_shapes(game), place_of(function)
    try:
        inspect.signature(function).bind(state)
    except TypeError:
        raise JaxevoError(f"{place}: a game's fitness takes only the final state.") from None
    try:
        with watching_trace_of(function):
            return jax.eval_shape(lambda state: rated_by(game, function).fitness_of(state), state)
    except Untraceable as reason:
        raise JaxevoError(f"{place}: a game's fitness must be pure JAX, and {reason}.") from None


def _precision_of(shapes: Any) -> Precision:
    dtypes = [leaf.dtype for leaf in jax.tree.leaves(shapes)]
    return 64 if any(dtype in (np.float64, np.complex128) for dtype in dtypes) else 32


def _require_loggable(config: Config) -> None:
    population = config.genomes_per_generation
    if config.log_tries and (logged := Sample.size(population, config.space.genes)) < population:
        raise JaxevoError(f"log_tries: it logs at most {logged} individuals a generation.")


def like_of(problem: Objective | None) -> Any:
    """Return the pytree whose form a function's genomes have, if there is one."""
    return load_code(problem.like, "problem.like") if problem and problem.like else None


def _function_of(problem: Objective) -> GenomeFunction:
    constraints = problem.constraints and load_code(problem.constraints, "problem.constraints")
    call = Call(load_code(problem.function, "problem.function"), constraints)
    form = problem.vector() if problem.genome else like_of(problem)
    return GenomeFunction(call, form, score_sign(problem))


def _space_of(config: Config) -> Space:
    if config.problem is None or (like := like_of(config.problem)) is None:
        return config.space
    centre = genome_of(like)
    if len(centre) != config.space.genes:
        raise JaxevoError(f"problem.like: it has {len(centre)} floats, not {config.space.genes}.")
    return config.problem.vector(centre)


def _given_start(config: Config, start: Champion | None) -> np.ndarray | None:
    if start is not None:
        return start.genome
    if isinstance(config.space, HasFirstGenome):
        return config.space.first_genome
    like = like_of(config.problem)
    return None if like is None else genome_of(like)


def _first_genome(config: Config, start: Champion | None) -> Any:
    genome = _given_start(config, start)
    return None if genome is None else Bounds.of(config.space).clip(jnp.asarray(genome, float))


def require_start_in_bounds(run: Preparation) -> None:
    """Refuse to begin from another genome than the one that was given."""
    if (genome := _given_start(run.config, run.start)) is None:
        return
    if not np.allclose(
        np.asarray(run.plan.start), genome, rtol=1e-6, atol=np.finfo(np.float32).tiny
    ):
        source = f"start_from: {run.config.start_from}" if run.start else "the pytree to start from"
        raise JaxevoError(f"{source} has genes outside this run's bounds. Widen them.")


def _problem_of(config: Config, function: Any, devices: Devices, width: int) -> Problem:
    if config.game is not None:
        return game_problem(config, devices, pooled=width > 1)
    return FunctionProblem(
        function=function,
        space=_space_of(config),
        layout=Layout(devices),
        sign=config.score_sign,
        episodes=config.episodes,
        shared_episodes=config.shared_episodes,
        validation_episodes=config.validation.episodes,
        is_constrained=bool(config.problem and config.problem.constraints),
    )


def game_problem(config: Config, devices: Devices, *, pooled: bool = False) -> GameProblem:
    """Return what scores a config's genomes on its game."""
    game, policy, needs_one = config.game, config.space, is_deterministic(config.game)
    assert game is not None
    assert isinstance(policy, Policy)
    if config.layout == "auto":
        layout = choose_layout(game, policy, devices, config.lanes)
    elif Layout(devices).is_cpu:
        raise JaxevoError("layout: the fused kernel needs a GPU. Set layout to auto.")
    else:
        layout = fused_layout(devices, config.lanes)
    return (PooledProblem if pooled else GameProblem)(
        game=rated_by(game, load_code(config.fitness, "fitness")) if config.fitness else game,
        policy=policy,
        layout=layout,
        episodes=1 if needs_one else config.episodes,
        shared_episodes=config.shared_episodes,
        validation_episodes=1 if needs_one else config.validation.episodes,
        max_steps=config.max_episode_steps,
    )


def plan_of(config: Config, problem: Problem, start: Any = None) -> Plan:
    """Return a config's plan for a problem, and for a genome to start from."""
    stop, sign = config.stop, config.score_sign
    return Plan(
        trainer=config.trainer.build(config, problem, start),
        seed_words=seed_words(config.seed),
        population=config.genomes_per_generation,
        validate_every=config.validation.every,
        start=start,
        by_fitness=config.fitness is not None,
        offers_best_tried=config.game is None or is_deterministic(config.game),
        target_score=math.nan if stop.score is None else sign * stop.score,
        target_win_rate=math.nan if stop.win_rate is None else stop.win_rate,
        target_best_score=math.nan if stop.best_score is None else sign * stop.best_score,
        ends_on_convergence=stop.converged,
    )
