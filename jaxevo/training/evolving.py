"""Evolving against a fitness function of your own, in one call."""

import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from games_jax.component import as_plain, is_component
from jaxevo import registry
from jaxevo.config import Config
from jaxevo.config.auto import AUTO, population_within
from jaxevo.config.config import BUDGETS
from jaxevo.config.files import config_from, given
from jaxevo.config.tables import Table, flatten
from jaxevo.errors import JaxevoError
from jaxevo.evaluation.connection import Scheduler
from jaxevo.genomes.kinds import has_kinds, kinds_from
from jaxevo.genomes.trees import genome_of
from jaxevo.policies import Policy
from jaxevo.runs import Run
from jaxevo.training.checking import require_floats
from jaxevo.training.driving import Callbacks
from jaxevo.training.resuming import resumed_config
from jaxevo.training.starting import folder_to_resume, go_on, train
from jaxevo.user_code import Reference

_DEFAULT_GENERATIONS = 100


def evolve(
    fitness: Callable[..., Any],
    genome: Any,
    *,
    algorithm: Any = AUTO,
    population: int | None = None,
    evaluations: int | None = None,
    generations: int | None = None,
    time_limit: float | None = None,
    minimise: bool | None = None,
    bounds: Sequence[Any] | None = None,
    constraints: Callable[[Any], Any] | None = None,
    workers: int | None = None,
    scheduler: "Scheduler | None" = None,
    batched: bool | None = None,
    seed: int | None = None,
    start_from: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overrides: Mapping[str, Any] | None = None,
    callbacks: Callbacks = (),
    progress: bool = True,
) -> Run:
    """Search for the genome that maximises a fitness function, or minimises it.

    Args:
        fitness: A function `fitness(genome)`, or `fitness(key, genome)` if it is stochastic. It
            returns a number, or a number and a dict of traits. It is compiled with JAX if that
            gives the same results as plain calls. Otherwise it is called from Python, with NumPy
            float64 values.
        genome: The form of a genome. This is a kind of gene (`Real`, `Integer`, `Bits`, `Choice` or
            `Permutation`) or a dict of kinds; the length of a real vector; a network such as an
            `MLP`; or a pytree to start from, such as a Flax model's parameters.
        algorithm: An algorithm, its name, or its `file.py:Class`. The default, "auto", chooses one
            to suit the genome and the budget.
        population: The number of genomes in a generation. By default, "auto" chooses it. With any
            other algorithm the default is 400, or fewer if `evaluations` would then allow under 40
            generations.
        evaluations: The maximum number of calls of `fitness`.
        generations: The number of generations to run. It is 100 if you give no other limit.
        time_limit: The maximum time to train for, in seconds.
        minimise: Whether to minimise `fitness`, rather than maximise it.
        bounds: One (low, high) pair for all genes, or one for each gene.
        constraints: A function of a genome that returns numbers, which must all be at most 0 for
            the genome to be feasible.
        workers: The number of processes that share the calls of `fitness`, which is then not
            compiled.
        scheduler: A Dask scheduler's address, a cluster or a `Client`, whose workers make those
            calls. Give either this or `workers`.
        batched: Whether `fitness` and `constraints` take a whole generation at once, stacked along
            the first axis.
        seed: The seed of every random draw. By default, 0.
        start_from: A champion file or run folder to start from.
        out: The run folder. By default, a new folder under `runs/`.
        resume: Whether to continue the run in `out`, up to the limits of this call. The run keeps
            its other settings, so any that you give must match them.
        overrides: Any other settings of the `Config`, such as `{"episodes": 4}`.
        callbacks: Functions that are called with each generation's `Row` of metrics. One that
            returns True ends the run.
        progress: Whether to show live progress on standard error.

    Returns:
        The run. Its `best` is the best genome found, in the form that `fitness` takes.

    Example:
        box = jaxevo.Real(-5, 5, shape=4)
        run = jaxevo.evolve(lambda x: ((x - 3) ** 2).sum(), box, minimise=True, evaluations=2000)
        print(run.best)
    """
    if not callable(fitness):
        raise JaxevoError(f"fitness must be a function of a genome, not {fitness!r}.")
    if not (constraints is None or callable(constraints)):
        raise JaxevoError("constraints: give one function, which returns all of them as numbers.")
    if workers is not None and scheduler is not None:
        raise JaxevoError(
            "workers: a scheduler's cluster has its own, so give only one of the two."
        )
    problem = given(
        function=Reference.to(fitness, "problem.function"),
        constraints=constraints and Reference.to(constraints, "problem.constraints"),
        minimise=minimise,
        bounds=_pairs(bounds),
        batched=batched,
    )
    run = given(population=population, seed=seed, start_from=start_from, workers=workers)
    if algorithm not in (AUTO, None):
        run["algorithm.name"] = algorithm
    settings = flatten({"problem": problem, **run}) | _form_of(genome) | flatten(overrides or {})
    limits = given(generations=generations, seconds=time_limit, evaluations=evaluations)
    if not resume:
        is_spread = workers is not None or scheduler is not None
        config = config_from(_defaults(settings, limits, is_spread), settings | {"stop": limits})
        return train(config, out=out, callbacks=callbacks, progress=progress, scheduler=scheduler)
    folder = folder_to_resume(out)
    network, genes = settings.pop("policy", None), settings.pop("problem.genes", None)
    config = resumed_config(folder, settings | _own_network(network), limits)
    if not has_kinds(genome):
        _require_same_genome(config, network, genes, folder.path)
    return go_on(config, folder, progress, callbacks, scheduler=scheduler)


def _defaults(settings: Table, limits: Table, is_spread: bool) -> Table:
    """Settings for an algorithm that is not named are the GA's."""
    has_budget = limits or any(f"stop.{name}" in settings for name in BUDGETS)
    defaults: Table = {"stop": limits if has_budget else {"generations": _DEFAULT_GENERATIONS}}
    if not any(key.partition(".")[0] == "algorithm" for key in settings):
        defaults["algorithm"] = {"name": AUTO}
    elif isinstance(budget := limits.get("evaluations"), numbers.Real):
        defaults |= population_within(float(budget), Config.population)
    return defaults | ({"problem": {"traced": False}} if is_spread else {})


def _pairs(bounds: Any) -> Any:
    if bounds is None:
        return None
    plain = as_plain(bounds)
    if not (isinstance(plain, list) and plain):
        raise JaxevoError(
            f"bounds: give one (low, high) for all genes, or a list of such pairs, not {bounds!r}."
        )
    return plain if isinstance(plain[0], list) else [plain]


def _form_of(genome: Any) -> Table:
    if isinstance(genome, int | np.integer):
        return {"problem.genes": genome}
    if has_kinds(genome):
        if isinstance(genome, list | tuple):
            raise JaxevoError("genome: give kinds in a dict, which names them, and not in a list.")
        try:
            return {"problem.genome": as_plain(kinds_from(genome))}
        except ValueError as error:
            raise JaxevoError(f"genome: {error}.") from None
    if is_component(genome) and isinstance(genome, Policy):
        return {"policy": genome}
    if not (genes := len(genome_of(genome))):
        require_floats(genome)
        raise JaxevoError(
            f"genome: give a number of genes, kinds such as Real(0, 1), an MLP, or a pytree of "
            f"floats, not {genome!r}."
        )
    return {"problem.like": Reference.to(genome), "problem.genes": genes}


def _own_network(network: Any) -> Table:
    """A built-in one is compared as a whole, since a run may describe it in either of two ways."""
    return {} if network is None or registry.built_in_kind(type(network)) else {"policy": network}


def _require_same_genome(
    config: Config, network: Any, genes: Any, folder: os.PathLike[str]
) -> None:
    if config.problem and config.problem.genome:
        raise JaxevoError(f"{folder} evolves kinds of gene. Give the same ones as its genome.")
    genes = genes if network is None else network.genes
    if genes != config.space.genes:
        raise JaxevoError(
            f"{folder} evolves {config.space.genes} genes, and this genome has {genes}."
        )
    if network is not None and config.policy is config.space and network != config.space:
        raise JaxevoError(f"{folder} evolves {config.space}, and this genome is {network}.")
