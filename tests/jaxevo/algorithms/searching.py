"""Running an algorithm inside one compiled loop, for the tests in this folder."""

import jax
import jax.numpy as jnp

from jaxevo.algorithms import MapElites, QueueGA
from jaxevo.algorithms.algorithm import ArchiveAlgorithm
from jaxevo.operators import GaussianMutation
from tests.jaxevo.built_in import ALGORITHMS


def for_real_genes(name):
    """Return an algorithm with as few changes to its defaults as a `Vector` needs."""
    if name == "map_elites":
        return MapElites(("fitness",), [(-1, 0)], cells=2)
    return QueueGA(mutation=GaussianMutation(0.5)) if name == "queue_ga" else ALGORITHMS[name]()


def told(algorithm, state, genomes, fitness, traits=None):
    """Call `tell`. An archive's only trait is the fitness, unless traits are given."""
    if not isinstance(algorithm, ArchiveAlgorithm):
        return algorithm.tell(state, genomes, fitness)
    return algorithm.tell(state, genomes, fitness, fitness[:, None] if traits is None else traits)


def search(algorithm, fitness, space, population, generations, key, start=None):
    """Return the last state, and each generation's best fitness."""

    def generation(state, key):
        genomes = algorithm.ask(key, state)
        results = fitness(key, genomes)
        results = results if isinstance(results, tuple) else (results,)
        return told(algorithm, state, genomes, *results), jnp.nanmax(results[0])

    def run(key, start):
        first_key, key = jax.random.split(key)
        state = algorithm.init(first_key, space, population, start)
        return jax.lax.scan(generation, state, jax.random.split(key, generations))

    return jax.jit(run)(key, start)


def of(cost):
    """Make a cost of one genome the fitness that `search` takes."""
    return lambda key, genomes: -jax.vmap(cost)(genomes)


def final_costs(algorithm, cost, space, population, generations, runs):
    """Return the cost of the last candidate in each of several runs."""

    def run(key):
        state, _ = search(algorithm, of(cost), space, population, generations, key)
        return cost(algorithm.candidate(state))

    return jax.lax.map(run, jax.random.split(jax.random.key(0), runs))
