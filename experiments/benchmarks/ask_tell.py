"""Time one library's ask and tell on a sphere, and print a JSON line for each case.

This file runs in the peer's environment too, so it imports its library only when asked.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

GENES = 468
EVOSAX_NAMES = {
    "ga": "SimpleGA",
    "open_es": "Open_ES",
    "sep_cma_es": "Sep_CMA_ES",
    "cma_es": "CMA_ES",
}
Search = tuple[Any, Callable[[jax.Array, Any], tuple[Any, jax.Array]]]


def _cost(genomes: jax.Array) -> jax.Array:
    return jnp.sum((genomes - 1) ** 2, axis=1)


def _ours(name: str, population: int) -> Search:
    from jaxevo import registry
    from jaxevo.genomes import Vector

    algorithm = registry.find("algorithm", name)()

    def generation(key: jax.Array, state: Any) -> tuple[Any, jax.Array]:
        genomes = algorithm.ask(key, state)
        cost = _cost(genomes)
        return algorithm.tell(state, genomes, -cost), cost.min()

    return algorithm.init(
        jax.random.key(0), Vector(GENES), population, jnp.zeros(GENES)
    ), generation


def _evosax(name: str, population: int) -> Search:
    from evosax import algorithms

    algorithm = getattr(algorithms, EVOSAX_NAMES[name])(
        population_size=population, solution=jnp.zeros(GENES)
    )
    params, everyone = algorithm.default_params, jnp.zeros((population, GENES))

    def generation(key: jax.Array, state: Any) -> tuple[Any, jax.Array]:
        ask_key, tell_key = jax.random.split(key)
        genomes, state = algorithm.ask(ask_key, state, params)
        cost = _cost(genomes)
        return algorithm.tell(tell_key, genomes, cost, state, params)[0], cost.min()

    start = (everyone, _cost(everyone)) if name == "ga" else (everyone[0],)
    return algorithm.init(jax.random.key(0), *start, params), generation


def main(library: str, generations: int, population: int, *names: str) -> None:
    """Start each algorithm at zero, with its defaults."""
    for name in names:
        state, generation = (_ours if library == "jaxevo" else _evosax)(name, population)
        state, keys = (
            jax.tree.map(jnp.asarray, state),
            jax.random.split(jax.random.key(1), generations),
        )
        step, seconds = jax.jit(generation), []
        for key in keys:
            start = time.perf_counter()
            state, best = jax.block_until_ready(step(key, state))
            seconds.append(time.perf_counter() - start)
        print(
            json.dumps(
                {"name": name, "seconds": statistics.median(seconds[2:]), "best": float(best)}
            )
        )


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), *sys.argv[4:])
