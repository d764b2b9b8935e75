"""What a run computes on: its devices, their memory, and its precision."""

import contextlib
import functools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import jax
import jax.extend.backend
import loky
import psutil

from games_jax.native import default_platform
from jaxevo.errors import JaxevoError

Precision = Literal[32, 64]
Platform = Literal["cpu", "gpu"]

# By default XLA ends the process when one core has waited a minute for another.
_PATIENT_CORES = (
    "--xla_cpu_collective_call_warn_stuck_timeout_seconds=-1",
    "--xla_cpu_collective_call_terminate_timeout_seconds=-1",
)
_CONTROL_GROUPS, _OWN_CONTROL_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    """Count the cores that this process may use, within its affinity and its container's quota."""
    return loky.cpu_count()


def claim_devices(count: int | None = None) -> tuple[jax.Device, ...]:
    """Start JAX with one device for each CPU core, and return the devices to compute on.

    XLA runs a loop on a single core, so using every core takes one device for each. That can be set
    up only before JAX first computes, and a device count that you have set yourself is kept.
    Training calls this function itself, so you need it only if your program uses JAX before it
    trains.

    Args:
        count: The number of devices to return. By default, every GPU, or else every CPU core.

    Raises:
        JaxevoError: There are fewer than `count` devices.
    """
    _start_jax()
    devices = jax.local_devices(backend=default_platform())
    if count is not None and count < 1:
        raise JaxevoError(f"devices: {count} is not valid: expected 1 or more.")
    if count is not None and count > len(devices):
        fix = f"Set devices to at most {len(devices)}"
        if has_idle_cores():
            fix += ", or call jaxevo.claim_devices() before anything else uses JAX"
        kind = "CPU devices (one per core)" if devices[0].platform == "cpu" else "GPUs"
        raise JaxevoError(f"devices: {count} asked for, but JAX has {len(devices)} {kind}. {fix}.")
    return tuple(devices[:count])


def current_platform() -> Platform:
    """Return what JAX computes on here. Any accelerator counts as a GPU."""
    _start_jax()
    return "cpu" if default_platform() == "cpu" else "gpu"


def devices_of(platform: Platform) -> list[jax.Device]:
    """Return a platform's devices. `JAX_PLATFORMS` can hide even the cores."""
    _start_jax()
    try:
        return jax.local_devices(backend=platform)
    except RuntimeError:
        return []


def computing_on(platform: Platform | Literal["auto"]) -> contextlib.AbstractContextManager[object]:
    """Have this thread trace for a platform, compute there, and claim its devices.

    With "auto", that is whatever JAX would use.

    Raises:
        JaxevoError: JAX has no such device.
    """
    if platform == "auto" or platform == current_platform():
        return contextlib.nullcontext()
    if not (devices := devices_of(platform)):
        cure = "install jaxevo[cuda] and " if platform == "gpu" else ""
        raise JaxevoError(
            f"platform: JAX finds no {platform.upper()}. Set platform to auto, or {cure}see that "
            "JAX_PLATFORMS does not hide it."
        )
    return jax.default_device(devices[0])


def described(devices: tuple[jax.Device, ...]) -> str:
    """Name some devices, as in "2 CPU cores"."""
    plural = "" if len(devices) == 1 else "s"
    if devices[0].platform == "cpu":
        return f"{len(devices)} CPU core{plural}"
    kinds = ", ".join(dict.fromkeys(device.device_kind for device in devices))
    return f"{len(devices)} GPU{plural} ({kinds})"


def has_idle_cores() -> bool:
    """Tell whether JAX started with one CPU device only because nobody asked for more in time."""
    is_one_core = current_platform() == "cpu" and len(devices_of("cpu")) == 1
    return is_one_core and not _is_count_arranged() and usable_cores() > 1


def _is_count_arranged() -> bool:
    flags = os.environ.get("XLA_FLAGS", "")
    return jax.config.jax_num_cpu_devices > 0 or "host_platform_device_count" in flags


@functools.cache
def _start_jax() -> None:
    if not _is_count_arranged():
        with contextlib.suppress(RuntimeError):  # JAX is running already
            jax.config.update("jax_num_cpu_devices", usable_cores())
    with _xla_flags(_PATIENT_CORES):
        jax.local_devices()
        jax.extend.backend.get_compile_options(1, 1)  # XLA reads its flags once, by now


@contextlib.contextmanager
def _xla_flags(flags: tuple[str, ...]) -> Iterator[None]:
    """Add flags for a while only, since one that another program's XLA does not know is fatal."""
    own = os.environ.get("XLA_FLAGS", "")
    is_file = bool(own.strip()) and not own.strip().startswith("-")
    os.environ["XLA_FLAGS"] = own if is_file else " ".join([*flags, own])
    try:
        yield
    finally:
        os.environ["XLA_FLAGS"] = own
        if not own:
            del os.environ["XLA_FLAGS"]


def memory_of(devices: tuple[jax.Device, ...]) -> int:
    """Count the bytes of the smallest of the GPUs, or else those that this process may use."""
    limits = [(device.memory_stats() or {}).get("bytes_limit", 0) for device in devices]
    return min(limits) or min([psutil.virtual_memory().total, *_container_limits()])


@functools.cache
def _container_limits() -> list[int]:
    """Read the hard limits of this process's control group and its parents, in versions 1 and 2."""
    lines = _OWN_CONTROL_GROUPS.read_text().splitlines() if _OWN_CONTROL_GROUPS.exists() else []
    groups = [Path(line.split(":", 2)[2].lstrip("/")) for line in lines]
    limits = []
    for group in {parent for own in groups for parent in (own, *own.parents)}:
        for file in (group / "memory.max", "memory" / group / "memory.limit_in_bytes"):
            with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
                limits.append(int((_CONTROL_GROUPS / file).read_text()))
    return limits


def current_precision() -> Precision:
    """Return the bits of JAX's default floats, as the program has set them."""
    return 64 if jax.config.jax_enable_x64 else 32


def computing_in(precision: Precision | None) -> contextlib.AbstractContextManager[object]:
    """Compute in so many bits, whatever the program has set. None means 32."""
    return jax.enable_x64(precision == 64)
