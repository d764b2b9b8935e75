"""Setting JAX up for a run: its devices and its precision."""

import contextlib
import os
from collections.abc import Iterator

import jax

from jaxevo.errors import JaxevoError


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def claim_devices(count: int | None = None) -> tuple[jax.Device, ...]:
    """Return `count` devices; by default every GPU, or else one for each core.

    XLA runs a loop on one core, so each core needs a device of its own. That can be arranged
    only before JAX starts, and a count that the user has arranged is left alone.
    """
    flags = os.environ.get("XLA_FLAGS", "")
    if jax.config.jax_num_cpu_devices < 1 and "host_platform_device_count" not in flags:
        with contextlib.suppress(RuntimeError):  # JAX is running already
            jax.config.update("jax_num_cpu_devices", usable_cores())
    devices = jax.local_devices()
    if count is not None and count < 1:
        raise JaxevoError(f"devices: {count} is not valid: expected 1 or more.")
    if count is not None and count > len(devices):
        is_cpu = devices[0].platform == "cpu"
        fix = f"Set devices to at most {len(devices)}"
        if is_cpu and len(devices) < usable_cores():
            fix += ", or call jaxevo.claim_devices() before anything else uses JAX"
        kind = "CPU devices (one per core)" if is_cpu else "GPUs"
        raise JaxevoError(f"devices: {count} asked for, but JAX has {len(devices)} {kind}. {fix}.")
    return tuple(devices[:count])


@contextlib.contextmanager
def single_precision() -> Iterator[None]:
    """Compute in 32 bits even if the user's program has turned on 64, so that results repeat."""
    with jax.enable_x64(False):
        yield
