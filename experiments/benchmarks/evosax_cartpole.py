"""The peer: evosax's SimpleGA on gymnax's CartPole-v1, with a 4-16-2 tanh network.

Runs in an environment of its own, and prints one line of JSON after each generation.
Usage: python evosax_cartpole.py POPULATION GENERATIONS
"""

import json
import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import optax
from evosax.algorithms import SimpleGA
from evosax.problems import GymnaxProblem
from evosax.problems.networks import MLP

EPISODE_STEPS = 500


def main(population: int, generations: int) -> None:
    """Train, with the peer's fastest documented settings: argmax actions and raw observations."""
    policy = MLP((16, 2), output_fn=lambda outputs, _key: jnp.argmax(outputs))
    problem = GymnaxProblem("CartPole-v1", policy, EPISODE_STEPS, use_normalize_obs=False)
    key, start_key = jax.random.split(jax.random.key(0))
    ga = SimpleGA(population, problem.sample(start_key), std_schedule=optax.constant_schedule(0.1))
    ga.elite_ratio = 0.1
    params = ga.default_params
    genomes = jax.jit(jax.vmap(problem.sample))(jax.random.split(start_key, population))
    carry = key, ga.init(start_key, genomes, jnp.zeros(population), params), problem.init(start_key)

    def generation(carry: Any) -> tuple[Any, jax.Array]:
        key, state, problem_state = carry
        key, ask_key, play_key, tell_key = jax.random.split(key, 4)
        genomes, state = ga.ask(ask_key, state, params)
        returns, problem_state, _ = problem.eval(play_key, genomes, problem_state)
        state, _ = ga.tell(tell_key, genomes, -returns, state, params)
        return (key, state, problem_state), returns.sum()  # the reward is 1 for each live step

    carry = jax.tree.map(jnp.asarray, carry)
    compiled = jax.jit(generation).lower(carry).compile()
    for _ in range(generations):
        start = time.perf_counter()
        carry, live = jax.block_until_ready(compiled(carry))
        seconds = time.perf_counter() - start
        row = {"seconds": seconds, "live": float(live), "padded": EPISODE_STEPS * population}
        print(json.dumps(row | {"jax": jax.__version__}), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
