"""How episodes are arranged on the hardware."""

import dataclasses
import functools
from typing import Any, Protocol, TypeVar, runtime_checkable

import jax
import numpy as np
from jax import lax
from jax.extend import core
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from games_jax import Game
from games_jax.actions import random_action
from games_jax.game import first_state_shapes, is_two_player, next_state
from games_jax.native import can_merge, default_platform, equations_of
from games_jax.two_players import is_duel
from jaxevo.evaluation.cpu_forms import in_cpu_forms
from jaxevo.evaluation.lanes_last import suits_lanes_last
from jaxevo.policies import Policy

Tree = TypeVar("Tree")

DEVICE_AXIS = "devices"
_CPU_TILE_LANES = 16
_LARGEST_CPU_TILE_GENOME = 512
_CPU_BATCH_LANES = 32
_WEIGHTS_PER_DISPATCH = 50  # a batch multiplies by so many more slowly, in the time that it saves
_FEWEST_WEIGHTS_WORTH_SHARING, _CPU_SHARING_LANES = 2**14, 64
_GPU_LANES = 2**17
_GPU_WEIGHTS = 2**26
_FUSED_LANES = 2**15  # the threads that an H100 holds at once, if each uses all its registers
GPU_BURST = 32


@runtime_checkable
class LooksUpWeights(Protocol):
    """A policy whose genome only says where its weights are."""

    @property
    def weights_per_lane(self) -> int:
        """How many `decode` returns."""


@dataclasses.dataclass(frozen=True)
class Layout:
    """Where and how `evaluate` plays.

    Attributes:
        devices: The devices that share the population. With none, JAX's default one plays.
        lanes: Episodes that step together on each device, rounded up to a multiple of 16.
            One lane without bursts is not batched at all.
        burst: Steps between refills, or None to refill as soon as a share of the lanes is idle.
            A GPU needs bursts, because each look at the lanes makes it wait for the host.
        is_fused: Whether one GPU kernel plays all the steps, with a thread for each lane. On a CPU,
            Pallas imitates that, which is only fast enough for tests.
        has_lanes_last: Whether the game's step is rewritten with the lanes as each array's last
            axis. On a CPU that suits a step of many small arrays.
    """

    devices: tuple[jax.Device, ...] = ()
    lanes: int = 1
    burst: int | None = None
    is_fused: bool = False
    has_lanes_last: bool = False

    def __post_init__(self) -> None:
        if self.lanes < 1 or (self.burst is not None and self.burst < 1):
            raise ValueError(f"lanes and burst must be at least 1, not {self.lanes}, {self.burst}")

    @property
    def is_cpu(self) -> bool:
        """Whether the devices are processor cores."""
        return (self.devices[0].platform if self.devices else default_platform()) == "cpu"

    @property
    def mesh(self) -> Mesh:
        """The devices, in a row."""
        return Mesh(self.devices, (DEVICE_AXIS,), axis_types=(AxisType.Auto,))

    def replicated(self, tree: Tree) -> Tree:
        """Keep these arrays whole on every device.

        Left free, XLA may split a sum among the devices, and round it differently for each count.
        """
        if len(self.devices) < 2:
            return tree
        return lax.with_sharding_constraint(tree, NamedSharding(self.mesh, PartitionSpec()))


def choose_layout(
    game: Game, policy: Policy, devices: tuple[jax.Device, ...] = (), lanes: int | None = None
) -> Layout:
    """Return the layout that suits this work. The number of devices never changes the rest."""
    if not Layout(devices).is_cpu:
        return gpu_layout(policy, devices, lanes)
    game = jax.tree.map(lambda leaf: leaf[0] if np.ndim(leaf) else leaf, game)
    state = first_state_shapes(game)
    dispatched = _dispatched_in_a_step(game, state)
    lanes = lanes or _cpu_lanes(state, policy, len(dispatched))
    has_lanes_last = bool(dispatched) and suits_lanes_last(state, dispatched)
    return Layout(devices, lanes, has_lanes_last=has_lanes_last)


def _cpu_lanes(state: Any, policy: Policy, dispatches: int) -> int:
    # Lanes fill vector registers only if the state is a few numbers and the weights stay in cache.
    is_small = all(leaf.ndim == 0 for leaf in jax.tree.leaves(state))
    if is_small and policy.genes <= _LARGEST_CPU_TILE_GENOME:
        return _CPU_TILE_LANES
    return _CPU_BATCH_LANES if dispatches * _WEIGHTS_PER_DISPATCH > policy.genes else 1


_step_in_cpu_forms = jax.jit(functools.partial(in_cpu_forms, next_state))


def _dispatched_in_a_step(game: Game, state: Any) -> list[core.JaxprEqn]:
    """List a step's operations, if it cannot join the native loop. A batch shares their cost."""
    if is_two_player(game) or is_duel(game):  # whose action is not one player's
        return []
    step = _step_in_cpu_forms.trace(game, state, _any_action.eval_shape(game))
    return [] if can_merge(step) else list(equations_of(step.jaxpr.jaxpr))


@jax.jit
def _any_action(game: Game) -> jax.Array:
    return random_action(game, jax.random.key(0))


def judging_layout(policy: Policy, devices: tuple[jax.Device, ...] = ()) -> Layout:
    """Return the layout for validation and tests. On a CPU it rounds as a recording does."""
    return Layout(devices) if Layout(devices).is_cpu else gpu_layout(policy, devices)


def gpu_layout(
    policy: Policy, devices: tuple[jax.Device, ...] = (), lanes: int | None = None
) -> Layout:
    """Return the layout used on a GPU: as many lanes as hold 256 MiB of weights, in bursts."""
    weights = policy.weights_per_lane if isinstance(policy, LooksUpWeights) else policy.genes
    return Layout(devices, lanes or min(_GPU_LANES, max(2, _GPU_WEIGHTS // weights)), GPU_BURST)


def shared_weights_layout(own: Layout, shared: int, each: int, lanes: int | None = None) -> Layout:
    """Return the layout for lanes that share so many weights, and each have a few more.

    `own` is the layout that they would have if each had all of its weights to itself.
    """
    if not own.is_cpu:
        return Layout(own.devices, lanes or min(_GPU_LANES, _GPU_WEIGHTS // each), GPU_BURST)
    if shared < _FEWEST_WEIGHTS_WORTH_SHARING:
        return own
    return dataclasses.replace(own, lanes=lanes or _CPU_SHARING_LANES)


def fused_layout(devices: tuple[jax.Device, ...] = (), lanes: int | None = None) -> Layout:
    """Return the layout in which one GPU kernel plays all the steps."""
    return Layout(devices, lanes or _FUSED_LANES, GPU_BURST, is_fused=True)
