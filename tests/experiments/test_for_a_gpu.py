"""Compiling for an H100, which needs the `cuda` extra and no card."""

import importlib.util

import pytest

from experiments.benchmarks.fused_kernel import compiled_kernel
from experiments.benchmarks.gpu_kernels import cost_of

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("jax_cuda13_plugin"), reason="it needs the cuda extra"
)


@pytest.mark.parametrize(
    "preset", ["flappy", "flappy-gl", "flappy-neat", "jumpers", "snake", "xpilot"]
)
def test_no_step_waits_for_the_host(preset):
    assert cost_of(preset, 4096).waits == 0


@pytest.mark.parametrize("preset", ["cartpole", "flappy", "flappy-gl", "snake"])
def test_the_fused_kernel_compiles(preset):
    kernel = compiled_kernel(preset)
    assert "for 'sm_90a'" in kernel.log
    warnings = [line for line in kernel.log.splitlines() if "warning" in line]
    if kernel.genes > 255:  # more than a thread has registers
        warnings = [line for line in warnings if "Registers are spilled" not in line]
    assert warnings == []
