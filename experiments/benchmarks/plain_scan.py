"""The obvious way to play a population: our own game and a plain network under `vmap` and `scan`.

Plays the next generation of a sigmoid run, and prints its live steps a second. The scan is
exactly as long as the longest episode, which no real program could know beforehand.
Usage: python -m experiments.benchmarks.plain_scan RUN_FOLDER
"""

import sys
import time
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

import jaxevo
from jaxevo.runs import RunFolder
from jaxevo.training.opening import stored_checkpoint
from jaxevo.training.preparing import examine, prepare


def main(folder: RunFolder) -> None:
    """Time one generation's episodes."""
    config = jaxevo.load_config(folder.config)
    game, policy = config.game, config.space
    checkpoint = stored_checkpoint(prepare(config, examine(config), jaxevo.claim_devices()), folder)
    assert game is not None
    assert checkpoint is not None
    assert isinstance(policy, jaxevo.MLP)
    search = checkpoint.state.trainer.search
    key = jax.random.key(0)
    assert isinstance(config.algorithm, jaxevo.GA)
    genomes = jax.jit(config.algorithm.ask)(key, search)
    longest = int(jaxevo.evaluate(game, policy, genomes, key[None]).steps.max())

    def live_steps(genome: Array) -> Array:
        first, last = policy.decode(genome)

        def step(carry: tuple[Any, Array], _: None) -> tuple[tuple[Any, Array], None]:
            state, live = carry
            hidden = jax.nn.sigmoid(game.observe(state) @ first.weights + first.biases)
            moved = game.step(state, jnp.argmax(hidden @ last.weights + last.biases))
            kept = jax.tree.map(lambda old, new: jnp.where(state.done, old, new), state, moved)
            return (kept, live + ~state.done), None

        return lax.scan(step, (game.reset(key), jnp.int32(0)), length=longest)[0][1]

    play = jax.jit(jax.vmap(live_steps)).lower(genomes).compile()
    start = time.perf_counter()
    steps = sum(play(genomes).tolist())
    print(steps / (time.perf_counter() - start))


if __name__ == "__main__":
    main(RunFolder(Path(sys.argv[1])))
