"""The promises of an algorithm."""

import jax
import jax.numpy as jnp
from jax import Array

from games_jax import random
from games_jax.contract import agree, is_array_like, require, require_array, require_same_types
from jaxevo.algorithms.algorithm import Algorithm, ArchiveAlgorithm, Converges
from jaxevo.genomes import Space
from jaxevo.trainers.search import Search

_MOST_GENES_TRIED = 2**16


def check_algorithm(algorithm: Algorithm | ArchiveAlgorithm, space: Space, population: int) -> None:
    """Run a generation on random fitness, and raise `ContractError` at a fault.

    For many genes, only shapes and types are checked.
    """
    search = Search(algorithm, space, population)
    if population * space.genes > _MOST_GENES_TRIED:
        _one_generation.eval_shape(search)
        return
    is_finite, is_repeatable = _one_generation(search)
    require(is_finite, "ask or candidate returns genes that are not finite")
    require(
        is_repeatable,
        "ask or tell gives another result the second time: draw all random numbers from a key",
    )


@jax.jit
def _one_generation(search: Search) -> tuple[Array, Array]:
    init_key, ask_key, fitness_key = random.split(jax.random.key(0), 3)
    algorithm, population, genes = search.algorithm, search.population, search.space.genes
    first = algorithm.init(init_key, search.space, population, None)
    require(first is not None, "init must return a state")
    state = search.plain(search.init(init_key, None))
    genomes = algorithm.ask(ask_key, state)
    what = f"[population, genes] floats, here [{population}, {genes}]"
    require_array(genomes, (population, genes), jnp.floating, "ask", what)
    figures = random.uniform(fitness_key, (population, 1 + len(search.trait_names))).astype(float)
    after, again = (search.told(state, genomes, figures[:, 0], figures[:, 1:]) for _ in range(2))
    require_same_types(_numbers(state), _numbers(after), "state", ("init", "tell"))
    candidate = algorithm.candidate(after)
    require_array(candidate, (genes,), jnp.floating, "candidate", f"one genome of {genes} floats")
    is_finite = jnp.isfinite(genomes).all() & jnp.isfinite(candidate).all()
    if isinstance(algorithm, Converges):
        converged = jnp.asarray(algorithm.has_converged(after))
        require_array(converged, (), jnp.bool, "has_converged", "one boolean")
    repeated = algorithm.ask(ask_key, state), _numbers(again)
    return is_finite, agree((genomes, _numbers(after)), repeated)


def _numbers(state: object) -> object:
    """Leave out constants such as names and functions."""
    return jax.tree.map(lambda leaf: jnp.asarray(leaf if is_array_like(leaf) else 0), state)
