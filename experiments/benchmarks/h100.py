"""Compiling for an H100 on a machine that has none. It needs the `cuda` extra."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import jax
from jax.experimental import topologies

from jaxevo import Config
from jaxevo.evaluation import GameProblem, Layout
from jaxevo.training.preparing import game_problem

_H100 = """
platform_name: "CUDA"  dnn_version_info { major: 9 minor: 12 }
gpu_device_info {
  cuda_compute_capability { major: 9 }  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
  registers_per_core_limit: 65536  registers_per_block_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472  l2_cache_size: 52428800
  device_memory_size: 84978434048  memory_bandwidth: 3352320000000
}"""


def problem_on_h100(config: Config) -> GameProblem:
    """Return what would score a config's genomes on the card."""
    card = topologies.get_topology_desc(platform="cuda", target_config=_H100, topology="1x1x1")
    return game_problem(config, tuple(card.devices))


@contextlib.contextmanager
def tracing_for_a_gpu() -> Iterator[None]:
    """Have code that asks for the platform take its GPU's schedule. It still runs on the CPU."""
    jax.clear_caches()
    try:
        with mock.patch.object(jax, "default_backend", return_value="gpu"):
            yield
    finally:
        jax.clear_caches()


def compiled_for(layout: Layout, function: Callable[..., Any], *shapes: Any) -> str:
    """Return the optimised HLO of a function, for arguments of these shapes on a layout's card."""
    place = jax.NamedSharding(layout.mesh, jax.P())
    placed = jax.tree.map(lambda leaf: leaf.update(sharding=place), shapes)
    return jax.jit(function).lower(*placed).compile().as_text() or ""
