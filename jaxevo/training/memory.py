"""How much memory a run needs."""

import math
from typing import Any

import jax

from jaxevo.config import Config
from jaxevo.errors import JaxevoError
from jaxevo.evaluation import Layout, computing_in
from jaxevo.evaluation.devices import memory_of
from jaxevo.runs.history import span_of
from jaxevo.training.compiled.programs import Program

_PROCESS_BYTES = 350 * 2**20  # Python, JAX and the compiler
_COPIES_TO_SAVE = 2  # the arrays as they lie, and as a file's bytes
_GENERATIONS_WITHOUT_A_LIMIT = 1000


def bytes_needed(config: Config, program: Program, devices: tuple[jax.Device, ...]) -> int:
    """Estimate a run's memory: from its arrays' shapes, and once it is compiled, from XLA.

    Cores share one memory. On GPUs this is the need of each, since each holds the whole state.
    """
    state = _bytes_of(program.state_shapes)
    with computing_in(config.precision):
        working = config.trainer.working_bytes(config)
    if not Layout(devices).is_cpu:
        return max(state + working // len(devices), program.bytes_needed // program.width)
    training = max(state + working, program.bytes_needed * len(devices) // program.width)
    kept = span_of(config.stop.generations or _GENERATIONS_WITHOUT_A_LIMIT)
    history = kept * _bytes_of(program.state_shapes.champion)
    return history + max(training, state + _COPIES_TO_SAVE * max(state, history))


def require_memory(config: Config, program: Program, devices: tuple[jax.Device, ...]) -> None:
    """Refuse a run that cannot fit."""
    needed, available = bytes_needed(config, program, devices), memory_of(devices)
    needed += _PROCESS_BYTES if Layout(devices).is_cpu else 0
    if needed > available:
        advice = config.trainer.memory_advice(config)
        place = "" if Layout(devices).is_cpu else " on each GPU"
        raise JaxevoError(
            f"this run needs at least {needed / 2**30:,.1f} GiB of memory{place}, and there is "
            f"{available / 2**30:.1f} GiB. {advice[0].upper()}{advice[1:]}."
        )


def _bytes_of(shapes: Any) -> int:
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in jax.tree.leaves(shapes))
