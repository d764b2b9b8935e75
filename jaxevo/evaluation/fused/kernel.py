"""The kernel: each thread takes the jobs of its column in turn, and steps each to its end."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

THREADS_IN_A_BLOCK = 128

Words = list[Array]  # each holds one word of every thread in a block


class _Threads(NamedTuple):
    turn: Array  # the row of each thread's job; past the last when it has done them all
    constants: Words
    state: Words


def run_to_the_end(
    step: Callable[[Words, Words], Words],
    is_over: Callable[[Words], Array],
    constants: Array,
    states: Array,
    burst: int,
    *,
    is_interpreted: bool,
) -> Array:
    """Return each job's last state.

    Args:
        step: Takes a job's constants and state, and returns its next state.
        is_over: Tells whether a state is the last.
        constants: [turns, words, threads], in whole blocks of threads.
        states: The first ones, likewise.
        burst: Steps between the looks for threads that have finished a job.
        is_interpreted: Whether a CPU is to imitate the GPU, slowly.
    """
    from jax import pallas  # slow to import, and missing from JAX 0.10
    from jax.pallas import mosaic_gpu

    turns, _, width = states.shape
    one_each = mosaic_gpu.Layout.WG_STRIDED((THREADS_IN_A_BLOCK,), vec_size=1)

    def spread(words: Any) -> Any:
        return jax.tree.map(lambda word: mosaic_gpu.layout_cast(word, one_each), words)

    def play_episodes(constants: Any, firsts: Any, lasts: Any) -> None:
        own = pallas.ds(lax.axis_index("block") * THREADS_IN_A_BLOCK, THREADS_IN_A_BLOCK)

        def load(memory: Any, turn: Any) -> Words:
            words = (memory.at[turn, word, own] for word in range(memory.shape[1]))
            return [mosaic_gpu.load(word, layout=one_each, optimized=False) for word in words]

        def play(threads: _Threads, state: Words) -> Words:
            is_playing = ~is_over(state) & (threads.turn < turns)
            return spread(_where(is_playing, step(threads.constants, state), state))

        def finished_turn(threads: _Threads) -> Array:
            return jnp.where(is_over(threads.state), threads.turn, turns)

        def refill(threads: _Threads) -> _Threads:
            # A block can only load whole rows, so it serves the threads of one turn at a time.
            turn = finished_turn(threads).min()
            moves_on, following = finished_turn(threads) == turn, jnp.minimum(turn + 1, turns - 1)
            for word, value in enumerate(_where(moves_on, threads.state, load(lasts, turn))):
                lasts[turn, word, own] = value
            return spread(
                _Threads(
                    turn=threads.turn + moves_on.astype(np.int32),
                    constants=_where(moves_on, load(constants, following), threads.constants),
                    state=_where(moves_on, load(firsts, following), threads.state),
                )
            )

        def play_and_refill(threads: _Threads) -> _Threads:
            state = lax.fori_loop(0, burst, lambda _, now: play(threads, now), threads.state)
            threads = threads._replace(state=state)
            return lax.while_loop(lambda now: finished_turn(now).min() < turns, refill, threads)

        first_turn = spread(jnp.zeros(THREADS_IN_A_BLOCK, np.int32))
        start = _Threads(first_turn, load(constants, 0), load(firsts, 0))
        lax.while_loop(lambda threads: threads.turn.min() < turns, play_and_refill, start)

    launch = mosaic_gpu.kernel(
        play_episodes,
        out_type=jax.ShapeDtypeStruct(states.shape, states.dtype),
        grid=(width // THREADS_IN_A_BLOCK,),
        grid_names=("block",),
        compiler_params=mosaic_gpu.CompilerParams(
            lowering_semantics=mosaic_gpu.LoweringSemantics.Lane
        ),
        interpret=mosaic_gpu.InterpretGPUParams() if is_interpreted else None,
    )
    return launch(constants, states)


def _where(condition: Array, chosen: Words, otherwise: Words) -> Words:
    return list(map(functools.partial(lax.select, condition), chosen, otherwise))
