"""The evaluator: every genome plays its episodes, on every device."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import PartitionSpec
from jax.typing import ArrayLike

from games_jax import Game
from games_jax.game import name_of
from games_jax.native import call_natively
from jaxevo.evaluation.episode import Rollouts
from jaxevo.evaluation.fused import play_fused
from jaxevo.evaluation.lanes import Queue, play_in_turn, play_together
from jaxevo.evaluation.layout import DEVICE_AXIS, Layout, choose_layout
from jaxevo.policies import Policy


def evaluate(
    game: Game,
    policy: Policy,
    genomes: Array,
    keys: Array,
    layout: Layout | None = None,
    *,
    count: Array | None = None,
    max_steps: ArrayLike | None = None,
) -> Rollouts:
    """Play a batch of episodes with each genome, one episode for each random key.

    The result of a rollout does not depend on which other genomes and keys are in the batch.

    Args:
        game: The game to play. Each of its traced settings is a scalar, or has one value for each
            genome.
        policy: The policy that turns a genome into actions.
        genomes: An array of shape [population, genes].
        keys: Random keys of shape [population, episodes], or [episodes] if all genomes are to play
            the same episodes.
        layout: How the episodes are arranged on the devices. By default, it is chosen to suit JAX's
            default device.
        count: If given, only the first `count` genomes play, and the others' results are zero.
        max_steps: The number of steps after which an episode is cut off. By default, the game's own
            `longest_episode`, or else 100,000.

    Returns:
        The `fitness`, `score`, `won`, `steps` and `traits` of each rollout, as arrays of shape
        [population, episodes].

    >>> from games_jax import CartPole
    >>> from jaxevo.policies import MLP
    >>> policy, keys = MLP(4, 16, 2), jax.random.split(jax.random.key(0), 3)
    >>> evaluate(CartPole(), policy, jax.vmap(policy.init)(keys), keys[:2]).score.shape
    (3, 2)
    """
    if genomes.ndim != 2 or genomes.shape[1] != policy.genes or not len(genomes):
        raise ValueError(f"genomes must be [population, {policy.genes}], not {genomes.shape}")
    if not jax.dtypes.issubdtype(keys.dtype, jax.dtypes.prng_key):
        keys = jax.random.wrap_key_data(keys)
    if keys.ndim == 0 or keys.shape[:-1] not in ((), genomes.shape[:1]) or not keys.size:
        raise ValueError(f"keys must be [episodes] or [{len(genomes)}, episodes], not {keys.shape}")
    if any(jnp.shape(leaf) not in ((), genomes.shape[:1]) for leaf in jax.tree.leaves(game)):
        raise ValueError(f"each game parameter must be a scalar or have {len(genomes)} values")
    if (policy.observation_size, policy.action_count) != (game.observation_size, game.action_count):
        raise ValueError(
            f"{name_of(game)} needs a policy with {game.observation_size} inputs and "
            f"{game.action_count} actions, not {policy.observation_size} and {policy.action_count}"
        )
    layout = layout or choose_layout(game, policy)
    return _evaluate(game, policy, genomes, keys, count, max_steps, layout)


def evaluate_one(
    game: Game,
    policy: Policy,
    genome: Array,
    keys: Array,
    layout: Layout,
    play: Callable[..., Rollouts] = evaluate,
) -> Rollouts:
    """Play one genome on each key, with the episodes shared among the devices."""
    rows = max(len(layout.devices), 1)
    padded = keys[np.arange(len(keys) + -len(keys) % rows) % len(keys)].reshape(rows, -1)
    outcomes = play(game, policy, lax.broadcast(genome, (rows,)), padded, layout)
    return jax.tree.map(lambda column: _regrouped(column, 2, (-1,))[: len(keys)], outcomes)


@functools.partial(jax.jit, static_argnames="layout")
def _evaluate(
    game: Game,
    policy: Policy,
    genomes: Array,
    keys: Array,
    count: Array | None,
    max_steps: Array | None,
    layout: Layout,
) -> Rollouts:
    shape = (len(genomes), keys.shape[-1])
    keys = lax.broadcast_in_dim(keys, shape, range(2 - keys.ndim, 2))
    length = jnp.int32(keys.size if count is None else count * shape[1])
    queue = Queue(game, genomes, keys, length, max_steps)
    if len(layout.devices) > 1:
        outcomes = _play_across_devices(policy, queue, layout, deals=count is not None)
    else:
        outcomes = _play_on_one_device(policy, queue, layout)
    by_genome = jax.tree.map(lambda flat: _regrouped(flat[: keys.size], 1, shape), outcomes)
    return layout.replicated(by_genome)


def _regrouped(array: Array, axes: int, shape: tuple[int, ...]) -> Array:
    """Reshape the first axes, which count jobs. A trait may have more."""
    return array.reshape(*shape, *array.shape[axes:])


def _play_on_one_device(policy: Policy, queue: Queue, layout: Layout) -> Rollouts:
    if layout.is_fused:
        return play_fused(policy, queue, layout)

    def play(policy: Policy, queue: Queue) -> Rollouts:
        if layout.lanes == 1 and layout.burst is None:
            return play_in_turn(policy, queue, layout)
        return play_together(policy, queue, layout)

    return call_natively(play, policy, queue) if layout.is_cpu else play(policy, queue)


def _play_across_devices(policy: Policy, queue: Queue, layout: Layout, *, deals: bool) -> Rollouts:
    """Give each device a block of rows. If only the first rows count, deal them like cards."""
    devices, episodes = len(layout.devices), queue.keys.shape[1]
    spare_rows = -len(queue.genomes) % devices

    def dealt(leaf: Array) -> Array:
        if leaf.ndim == 0 or not deals:
            return leaf
        return leaf.reshape(-1, devices, *leaf.shape[1:]).swapaxes(0, 1).reshape(leaf.shape)

    def pad(leaf: Array) -> Array:
        if leaf.ndim == 0 or spare_rows == 0:
            return leaf
        return jnp.concatenate([leaf, lax.broadcast(leaf[0], (spare_rows,))])

    def play_share(policy: Policy, share: Queue) -> Any:
        jobs, device = share.keys.size, lax.axis_index(DEVICE_AXIS)
        length = jnp.clip(share.length - device * jobs, 0, jobs)
        if deals:
            length = (share.length // episodes + devices - 1 - device) // devices * episodes
        outcomes = _play_on_one_device(policy, share._replace(length=length), layout)
        if deals:
            outcomes = jax.tree.map(lambda flat: _regrouped(flat, 1, (-1, episodes)), outcomes)
        gathered = lax.all_gather(outcomes, DEVICE_AXIS, axis=int(deals))
        return jax.tree.map(lambda jobs: _regrouped(jobs, 3 if deals else 2, (-1,)), gathered)

    rows = jax.tree.map(
        lambda leaf: PartitionSpec(DEVICE_AXIS) if leaf.ndim else PartitionSpec(), queue
    )
    return jax.shard_map(
        play_share,
        mesh=layout.mesh,
        in_specs=(PartitionSpec(), rows),
        out_specs=PartitionSpec(),
        check_vma=False,
    )(policy, jax.tree.map(lambda leaf: dealt(pad(leaf)), queue))
