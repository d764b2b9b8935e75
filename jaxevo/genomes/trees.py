"""Pytrees as genomes, and descriptions of them from which a file can rebuild one with no code."""

import collections
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

_ARRAYS = (np.ndarray, np.generic, jax.Array)


def is_evolved(leaf: Any) -> bool:
    """Tell whether a leaf holds genes, which only real floats do."""
    is_float_array = isinstance(leaf, _ARRAYS) and jnp.issubdtype(leaf.dtype, np.floating)
    return is_float_array or isinstance(leaf, float)


def genome_of(tree: Any) -> np.ndarray:
    """Return a pytree's floats as one genome. Other leaves, such as functions, do not evolve."""
    leaves = [np.ravel(leaf) for leaf in jax.tree.leaves(tree) if is_evolved(leaf)]
    return np.concatenate([np.zeros(0), *leaves], dtype=np.float64, casting="unsafe")


def unevolvable_leaves(tree: Any) -> list[str]:
    """Name a pytree's numbers and arrays that are no real floats, though they look like genes."""

    def is_number(leaf: Any) -> bool:
        return type(leaf) in (int, complex) or isinstance(leaf, _ARRAYS)

    leaves = jax.tree.leaves_with_path(tree)
    found = [path for path, leaf in leaves if is_number(leaf) and not is_evolved(leaf)]
    return [jax.tree_util.keystr(path) or "the genome" for path in found]


def tree_of(genome: Any, like: Any) -> Any:
    """Return `like`, with a genome's values in place of its floats.

    An array keeps its own type, unless that is wider than the genome's.

    >>> tree_of(np.arange(3.0), {"a": np.zeros((1, 2), np.float32), "b": 0.0, "kind": "tanh"})
    {'a': array([[0., 1.]], dtype=float32), 'b': array(2.), 'kind': 'tanh'}
    """
    leaves, structure = jax.tree.flatten(like)
    end = 0
    for index, leaf in enumerate(leaves):
        if is_evolved(leaf):
            start, end = end, end + np.size(leaf)
            leaves[index] = _shaped(genome[start:end], np.shape(leaf), _dtype_of(leaf))
    return jax.tree.unflatten(structure, leaves)


def _dtype_of(leaf: Any) -> np.dtype:
    return leaf.dtype if isinstance(leaf, _ARRAYS) else np.dtype(float)


def _shaped(values: Any, shape: Any, dtype: np.dtype) -> Any:
    values = values.reshape(shape)
    return values.astype(dtype) if dtype.itemsize < values.dtype.itemsize else values


def outline_of(tree: Any) -> dict[str, Any]:
    """Describe a pytree in JSON types. A class of the user's own is described as a dict."""
    if is_evolved(tree):
        return {"shape": list(np.shape(tree)), "dtype": _dtype_of(tree).name}
    if tree is None or jax.tree_util.all_leaves([tree]):
        value = tree.tolist() if isinstance(tree, _ARRAYS) else tree
        return {"value": value if isinstance(value, int | str | list) else None}
    children = jax.tree.leaves_with_path(tree, is_leaf=lambda node: node is not tree)
    outlines = [outline_of(child) for _, child in children]
    if type(tree) in (list, tuple):
        return {type(tree).__name__: outlines}
    keys = [_plain_key(path[0]) for path, _ in children]
    return {"named" if isinstance(tree, tuple) else "dict": outlines, "keys": keys}


def _plain_key(key: Any) -> int | str:
    if isinstance(key, jax.tree_util.DictKey) and isinstance(key.key, int):
        return key.key
    return jax.tree_util.keystr((key,), simple=True)


def tree_from_outline(genome: np.ndarray, outline: dict[str, Any]) -> Any:
    """Rebuild the pytree that `outline_of` has described, with a genome's values.

    >>> tree_from_outline(np.arange(3.0), outline_of({"layers": [np.zeros(2), (0.0, None)]}))
    {'layers': [array([0., 1.]), (array(2.), None)]}
    """
    end = 0

    def built(node: dict[str, Any]) -> Any:
        nonlocal end
        match node:
            case {"shape": shape, "dtype": dtype}:
                start, end = end, end + int(np.prod(shape))
                return _shaped(genome[start:end], shape, jnp.dtype(dtype))
            case {"list": children}:
                return [built(child) for child in children]
            case {"tuple": children}:
                return tuple(built(child) for child in children)
            case {"dict": children, "keys": keys}:
                return dict(zip(keys, map(built, children), strict=True))
            case {"named": children, "keys": keys}:
                return collections.namedtuple("Genes", keys, rename=True)(*map(built, children))
        return node["value"]

    return built(outline)
