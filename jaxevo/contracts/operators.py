"""The promises of a selection, a crossover and a mutation."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import random
from games_jax.contract import agree, require, require_array, require_same_types
from jaxevo.genomes import Bounds, Space, random_genomes
from jaxevo.operators import AdaptiveMutation, Crossover, Mutation, Selection, SuccessRule

_MOST_GENES_TRIED = 2**20
_NOT_FROM_THE_KEY = "it gives another result the second time: draw all random numbers from the key"


def check_selection(selection: Selection, population: int) -> None:
    """Draw parents, and raise `ContractError` at a fault."""
    parents, is_repeatable = _select(selection, population)
    is_in_range = (parents >= 0) & (parents < population)
    require(np.all(is_in_range), f"it must return indices from 0 to {population - 1}")
    require(is_repeatable, _NOT_FROM_THE_KEY)


def check_crossover(crossover: Crossover, space: Space, population: int) -> None:
    """Cross random genomes, and raise `ContractError` at a fault."""
    _require_sound(*_cross(crossover, space, _rows(space, population)))


def check_mutation(mutation: Mutation | AdaptiveMutation, space: Space, population: int) -> None:
    """Mutate random genomes, and raise `ContractError` at a fault."""
    _require_sound(*_mutate(mutation, space, _rows(space, population)))


def _rows(space: Space, population: int) -> int:
    return min(population, max(_MOST_GENES_TRIED // space.genes, 2))


def _require_sound(is_finite: Array, is_repeatable: Array) -> None:
    require(is_finite, "it returns genes that are not finite")
    require(is_repeatable, _NOT_FROM_THE_KEY)


def _verdict(first: Any, second: Any, parents: Array) -> tuple[Array, Array]:
    what = f"floats of its arguments' shape, {list(parents.shape)}"
    require_array(first, parents.shape, jnp.floating, "it", what)
    return jnp.isfinite(first).all(), agree(first, second)


@functools.partial(jax.jit, static_argnames="population")
def _select(selection: Selection, population: int) -> tuple[Array, Array]:
    ranked_fitness, count = jnp.linspace(2, 1, population), 2 * population
    first, second = (selection(jax.random.key(0), ranked_fitness, count) for _ in range(2))
    require_array(first, (count,), jnp.integer, "a selection", "`count` integers")
    return first, agree(first, second)


@functools.partial(jax.jit, static_argnames="rows")
def _cross(crossover: Crossover, space: Space, rows: int) -> tuple[Array, Array]:
    key, *parent_keys = random.split(jax.random.key(0), 3)
    mothers, fathers = (random_genomes(one, space, rows) for one in parent_keys)
    first, second = (crossover(key, mothers, fathers, space) for _ in range(2))
    return _verdict(first, second, mothers)


@functools.partial(jax.jit, static_argnames="rows")
def _mutate(mutation: Mutation | AdaptiveMutation, space: Space, rows: int) -> tuple[Array, Array]:
    key, genomes_key = random.split(jax.random.key(0), 2)
    genomes = Bounds.of(space).to_unit(random_genomes(genomes_key, space, rows))
    if not isinstance(mutation, AdaptiveMutation):
        return _verdict(mutation(key, genomes), mutation(key, genomes), genomes)
    one = jax.tree.map(jnp.asarray, mutation.init(space.genes))
    before = jax.tree.map(lambda leaf: jax.lax.broadcast(leaf, (rows,)), one)
    first, second = (mutation.mutate(key, genomes, before) for _ in range(2))
    require(
        isinstance(first, tuple) and len(first) == 2,
        "mutate must return the genomes and their parameters",
    )
    require_same_types(before, first[1], "parameters", ("init", "mutate"))
    if isinstance(mutation, SuccessRule):
        adapted = mutation.adapt(first[1], jnp.zeros(rows), jnp.ones(rows))
        require_same_types(before, adapted, "parameters", ("init", "adapt"))
    return _verdict(first[0], second[0], genomes)
