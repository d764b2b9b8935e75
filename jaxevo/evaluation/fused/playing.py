"""Working through a queue of episodes with one kernel."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.indexing import where
from jaxevo.evaluation.episode import Rollouts, advance, begin, conclude
from jaxevo.evaluation.fused.kernel import THREADS_IN_A_BLOCK, run_to_the_end
from jaxevo.evaluation.fused.refusal import refusal
from jaxevo.evaluation.fused.scalars import on_scalars
from jaxevo.evaluation.fused.words import packed, unpacked
from jaxevo.evaluation.lanes import Queue
from jaxevo.evaluation.layout import GPU_BURST, Layout
from jaxevo.policies import Policy

_OLDEST_JAX = (0, 12)
_MOST_WORDS = 1024  # a thread has 255 registers, and spills the rest to memory


def play_fused(policy: Policy, queue: Queue, layout: Layout) -> Rollouts:
    """Play every step of every job in one launch. XLA starts the episodes, and sums them up.

    Raises:
        JaxevoError: The game, the policy or the version of JAX does not allow it.
    """
    if jax.__version_info__ < _OLDEST_JAX:
        raise refusal(f"that needs JAX 0.12 or later, and this is {jax.__version__}")
    jobs = queue.keys.size
    width = math.ceil(min(layout.lanes, jobs) / THREADS_IN_A_BLOCK) * THREADS_IN_A_BLOCK
    numbers = jnp.arange(math.ceil(jobs / width) * width, dtype=np.int32)

    def start(number: Array) -> tuple[Any, Any]:
        game, genome, key = queue.job(number)
        episode = begin(game, policy, key, queue.max_steps)
        max_steps = jnp.where(number < queue.length, episode.max_steps, 0)
        return (game, policy, policy.decode(genome)), episode._replace(max_steps=max_steps)

    player, episode = jax.eval_shape(start, numbers[0])
    shapes = jax.eval_shape(packed, player), jax.eval_shape(packed, episode)
    if (words := sum(shape.size for shape in shapes)) > _MOST_WORDS:
        raise refusal(
            f"its weights and state are {words:,} numbers, and {_MOST_WORDS:,} is the most"
        )

    def step(constants: Array, state: Array) -> Array:
        game, policy, weights = unpacked(constants, player)
        return packed(advance(game, policy, weights, unpacked(state, episode))[0])

    def finish(number: Array, state: Array) -> Rollouts:
        return conclude(queue.job(number)[0], unpacked(state, episode))

    def in_turns(rows: Array) -> Array:
        return rows.reshape(-1, width, rows.shape[1]).swapaxes(1, 2)

    is_over = jax.vmap(on_scalars(lambda state: unpacked(state, episode).is_over, shapes[1]))
    constants, firsts = (in_turns(jax.vmap(packed)(part)) for part in jax.vmap(start)(numbers))
    lasts = run_to_the_end(
        jax.vmap(on_scalars(step, *shapes)),
        lambda state: is_over(state)[0],
        constants,
        firsts,
        layout.burst or GPU_BURST,
        is_interpreted=layout.is_cpu,
    )
    results = jax.vmap(finish)(
        numbers[:jobs], lasts.swapaxes(1, 2).reshape(len(numbers), -1)[:jobs]
    )
    return where(numbers[:jobs] < queue.length, results, jax.tree.map(jnp.zeros_like, results))
