"""Evolving against a fitness function of your own, in one call."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxevo.errors import JaxevoError
from jaxevo.genomes.trees import genome_of
from jaxevo.policies import MLP, MLPSettings
from jaxevo.training import run as runs
from jaxevo.training.config_file import config_from, load_config
from jaxevo.training.folder import RunFolder
from jaxevo.training.metrics import Row
from jaxevo.user_code import hand_over


def evolve(
    fitness: Callable[[Any, Any], Any],
    genome: Any,
    *,
    algorithm: Any = "ga",
    population: int = 400,
    generations: int | None = None,
    time_limit: float | None = None,
    minimise: bool = False,
    bounds: Sequence[Any] | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overrides: Mapping[str, Any] | None = None,
    callbacks: Sequence[Callable[[Row], None]] = (),
    progress: bool = True,
) -> runs.Run:
    """Find a genome for which `fitness(key, genome)` is high. The run's `best` is the one found.

    Args:
        fitness: Returns a number, or a number and a dict of traits. JAX should be able to trace it.
        genome: A number of genes, an `MLP`, or a pytree to start near, such as Flax's parameters.
        algorithm: A name, or an algorithm.
        population: Genomes in a generation.
        generations: How many; 100 if there is no `time_limit` either.
        time_limit: Seconds of training.
        minimise: Look for a low value instead.
        bounds: (low, high) for all genes, or such a pair for each.
        seed: Decides every random draw.
        out: The run folder. By default, an unused one under `runs/`.
        resume: Go on with the run that is in `out`, to these limits. Its settings stay.
        overrides: Any other settings, such as `{"episodes": 4}`.
        callbacks: Each is called with every generation's row of metrics.
        progress: Whether to show live figures on standard error.
    """
    options: Any = {
        "generations": generations,
        "time_limit": time_limit,
        "callbacks": callbacks,
        "progress": progress,
    }
    if resume:
        if out is None:
            raise JaxevoError("resume needs `out`, the folder of the run to go on with.")
        _hand_over_again(RunFolder.existing(Path(out)), fitness, genome)
        changes = {key: value for key, value in (overrides or {}).items() if key != "start_from"}
        return runs.resume(out, overrides=changes, **options)
    problem: dict[str, Any] = {"function": hand_over(fitness), "minimise": minimise}
    table: dict[str, Any] = {"problem": problem, "population": population, "seed": seed}
    if bounds is not None:
        problem["bounds"] = [bounds] if np.ndim(bounds[0]) == 0 else bounds
    if isinstance(genome, MLP):
        problem |= {"inputs": genome.sizes[0], "outputs": genome.sizes[-1]}
        table["policy"] = MLPSettings(
            genome.sizes[1:-1], genome.activation, genome.start, genome.start_scale
        )
    elif isinstance(genome, int | np.integer):
        problem["genes"] = genome
    else:
        problem["like"] = hand_over(genome)
    table["algorithm"] = {"name": algorithm} if isinstance(algorithm, str) else algorithm
    return runs.train(config_from({}, table), out=out, overrides=overrides, **options)


def _hand_over_again(folder: RunFolder, fitness: Any, genome: Any) -> None:
    config = load_config(folder.config)
    problem = config.problem
    if problem is None:
        raise JaxevoError(f"{folder.path} is a game's run. Go on with it by `jaxevo resume`.")
    is_count = isinstance(genome, int | np.integer)
    genes = (
        genome if is_count else genome.genes if isinstance(genome, MLP) else len(genome_of(genome))
    )
    if genes != config.space.genes:
        raise JaxevoError(
            f"{folder.path} evolves {config.space.genes} genes, and this genome has {genes}."
        )
    hand_over(fitness, problem.function)
    if problem.like:
        hand_over(genome, problem.like)
