"""How much memory a run needs at the least, and how much there is."""

import jax
import psutil

from jaxevo.errors import JaxevoError
from jaxevo.training.config import Config
from jaxevo.training.q_learning import QLearning

_BYTES_PER_GENE = 4
_BYTES_PER_EPISODE = 40


def bytes_needed(config: Config) -> int:
    """Count the population, its results and the algorithm's own arrays."""
    algorithm, genes, population = (
        config.algorithm,
        config.space.genes,
        config.genomes_per_generation,
    )
    if isinstance(algorithm, QLearning):
        return population * algorithm.horizon * (config.game.observation_size + 4) * _BYTES_PER_GENE
    own = algorithm.floats_needed(genes, population) if hasattr(algorithm, "floats_needed") else 0
    results = population * config.episodes * _BYTES_PER_EPISODE
    return (population * genes + own) * _BYTES_PER_GENE + results


def bytes_available(devices: tuple[jax.Device, ...]) -> int:
    """Count the GPUs' memory, or else the machine's."""
    limits = [(device.memory_stats() or {}).get("bytes_limit", 0) for device in devices]
    return sum(limits) or psutil.virtual_memory().total


def require_memory(config: Config, devices: tuple[jax.Device, ...]) -> None:
    """Refuse a run that cannot fit."""
    needed, available = bytes_needed(config), bytes_available(devices)
    if needed <= available:
        return
    size = "policy.hidden" if config.genome_settings is config.policy else "problem.genes"
    advice = f"population, episodes or {size}"
    if isinstance(config.algorithm, QLearning):
        advice = "population or algorithm.horizon"
    if hasattr(config.algorithm, "leaner"):
        advice = f"{size}, or use {config.algorithm.leaner}"
    advice += ", or algorithm.cells" * hasattr(config.algorithm, "cells")
    raise JaxevoError(
        f"this run needs at least {needed / 2**30:,.1f} GiB of memory, and there is "
        f"{available / 2**30:.1f} GiB. Lower {advice}."
    )
