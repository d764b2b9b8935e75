"""Pytrees as genomes."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np


def _is_evolved(leaf: Any) -> bool:
    return isinstance(leaf, float) or jnp.issubdtype(getattr(leaf, "dtype", int), np.floating)


def genome_of(tree: Any) -> np.ndarray:
    """Return a pytree's floats as one genome. Other leaves, such as functions, do not evolve."""
    leaves = [np.ravel(leaf) for leaf in jax.tree.leaves(tree) if _is_evolved(leaf)]
    return np.concatenate([np.zeros(0), *leaves], dtype=np.float32)


def tree_of(genome: Any, like: Any) -> Any:
    """Return `like`, with a genome's values in place of its floats.

    >>> tree_of(np.arange(3.0), {"a": np.zeros((1, 2)), "b": 0.0, "size": 7})
    {'a': array([[0., 1.]]), 'b': array(2.), 'size': 7}
    """
    leaves, structure = jax.tree.flatten(like)
    end = 0
    for index, leaf in enumerate(leaves):
        if _is_evolved(leaf):
            start, end = end, end + np.size(leaf)
            leaves[index] = genome[start:end].reshape(np.shape(leaf))
    return jax.tree.unflatten(structure, leaves)
