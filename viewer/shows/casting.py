"""Choosing who of a generation is shown, and on which episodes."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.runs.generation import Generation


class Cast(NamedTuple):
    """For each player: its place in the generation, its rank from 1, and its episode's key."""

    places: np.ndarray
    ranks: np.ndarray
    keys: Array


def everyone(generation: Generation) -> Cast:
    """Put all of them, in their places, on the first one's episode."""
    places = np.arange(len(generation.genomes))
    ranks = np.argsort(_fittest_first(generation)) + 1
    return Cast(places, ranks, _wrapped(generation.keys[np.zeros_like(places)]))


def spread(generation: Generation, most: int) -> Cast:
    """Choose different genomes from the fittest to the least fit, each on a different episode."""
    order = _fittest_first(generation)
    # The count depends on nothing but the population's size, since a new count would compile anew.
    count = min(most, len(order))
    is_new = _is_first_of_its_kind(generation.genomes[order])
    if (spare := is_new.sum() - count) >= 0:
        # Most come from near the top, since the least fit are soon out.
        skipped = np.round(spare * np.linspace(0, 1, count) ** 3).astype(int)
        chosen = np.flatnonzero(is_new)[np.arange(count) + skipped]
    else:
        chosen = np.sort(np.argsort(~is_new, kind="stable")[:count])
    places = order[chosen]
    # Genomes that differ often play alike, so only one may keep an episode that they shared.
    trained = generation.keys[places]
    fresh = jax.random.key_data(jax.vmap(jax.random.fold_in)(_wrapped(trained), places))
    keys = np.where(_is_first_of_its_kind(trained)[:, None], trained, fresh)
    return Cast(places, chosen + 1, _wrapped(keys))


def _fittest_first(generation: Generation) -> np.ndarray:
    return np.argsort(-generation.fitness, kind="stable")


def _is_first_of_its_kind(rows: np.ndarray) -> np.ndarray:
    firsts: dict[bytes, int] = {}
    return np.array([firsts.setdefault(row.tobytes(), i) == i for i, row in enumerate(rows)])


def _wrapped(words: np.ndarray) -> Array:
    return jax.random.wrap_key_data(jnp.asarray(words), impl="threefry2x32")
