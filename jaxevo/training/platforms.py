"""Choosing between a machine's cores and its GPUs."""

import contextlib
import operator
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from jaxevo.config import Config
from jaxevo.evaluation.devices import (
    Platform,
    computing_in,
    computing_on,
    current_platform,
    devices_of,
)
from jaxevo.evaluation.duels import as_played
from jaxevo.evaluation.episode import advance, begin
from jaxevo.policies import Policy
from jaxevo.runs import RunFolder
from jaxevo.runs.checkpoint import stored_platform
from jaxevo.trainers.trainer import OwnEpisodes
from jaxevo.training.preparing import Examined, examine

# An estimate: about what a few cores get done while a GPU launches the kernels of one step.
OPERATIONS_THAT_FILL_A_GPU = 2**23


@contextlib.contextmanager
def on_its_platform(config: Config, folder: RunFolder | None = None) -> Iterator[Examined]:
    """Compute where a run does, and yield its code as it was examined there."""
    # Examining runs the code, and JAX takes most of a GPU's memory at its first use.
    first = "cpu" if _has_a_choice(config) else config.platform
    with computing_on(first):
        examined = examine(config)
    platform = choose_platform(config, examined, folder)
    with computing_on(platform):
        yield examined if first in ("auto", platform) else examine(config)


def _has_a_choice(config: Config) -> bool:
    return config.platform == "auto" and current_platform() == "gpu" and bool(devices_of("cpu"))


def choose_platform(
    config: Config, examined: Examined, folder: RunFolder | None = None
) -> Platform:
    """Return where a run computes. One that goes on in a `folder` stays where it began."""
    if not _has_a_choice(config):
        return current_platform() if config.platform == "auto" else config.platform
    if config.layout == "fused":
        return "gpu"
    if folder and (began_on := stored_platform(folder.checkpoint)):
        return began_on
    is_large = operations_side_by_side(config, examined) >= OPERATIONS_THAT_FILL_A_GPU
    return "gpu" if is_large else "cpu"


def operations_side_by_side(config: Config, examined: Examined) -> float:
    """Count the arithmetic in one step of all of a generation's episodes, or calls of a function.

    A loop's body counts once, as it should: a GPU launches its kernels anew for each trip.
    """
    game, policy = config.game, config.space
    with computing_on("cpu"), computing_in(examined.precision):
        key = jax.random.key(0)
        genome: Any = jax.ShapeDtypeStruct((policy.genes,), jax.dtypes.canonicalize_dtype(float))
        if game is not None:
            assert isinstance(policy, Policy)
            game, policy, (genome,) = as_played(
                game, policy, np.zeros((1, *genome.shape), genome.dtype)
            )
            weights = jax.eval_shape(policy.decode, genome)
            episode = jax.eval_shape(begin, game, policy, key)
            each = _operations_in(advance, game, policy, weights, episode)
        elif examined.traced is not None:
            each = _operations_in(operator.call, examined.traced, key, genome)
        else:
            return 0  # Python calls it
    has_own_size = "population" in config.unused_settings
    players = config.genomes_per_generation if has_own_size else config.population
    trainer = config.trainer
    episodes = (
        trainer.episodes_each(config) if isinstance(trainer, OwnEpisodes) else config.episodes
    )
    return each * players * episodes


def _operations_in(function: Any, *arguments: Any) -> float:
    costs = jax.jit(function).lower(*arguments).cost_analysis() or {}
    return float(costs.get("flops", 0))
