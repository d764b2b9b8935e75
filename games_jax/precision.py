"""Keeping a game's rules in 32 bits when JAX's 64-bit mode is on.

A game's settings and actions then arrive as float64 and int64, and would widen all that they
touch. The state would change its type in mid-episode, and a champion would play another game.
"""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import jax
import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Tree = TypeVar("Tree")

_NARROWER = {"float64": np.float32, "int64": np.int32, "uint64": np.uint32}


def narrowed(tree: Tree) -> Tree:
    """Cast a pytree's 64-bit arrays to 32 bits, as JAX itself does when its 64-bit mode is off.

    Python's own numbers are left as they are, since they widen nothing.
    """

    def narrow(leaf: Any) -> Any:
        if isinstance(leaf, jax.Array | np.ndarray | np.generic) and leaf.dtype.name in _NARROWER:
            return leaf.astype(_NARROWER[leaf.dtype.name])
        return leaf

    return jax.tree.map(narrow, tree) if jax.enable_x64.value else tree


def in_32_bits(method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Have a method see `self` and its other arguments in 32 bits, and return its result so.

    With the 64-bit mode off, this changes nothing.

    Args:
        method: A method of a `component`, or any function of pytrees.

    >>> halved = in_32_bits(lambda values: values / 2)
    >>> with jax.enable_x64():
    ...     print(halved(jax.numpy.ones(3)).dtype)
    float32
    """

    @functools.wraps(method)
    def narrow_method(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return narrowed(method(*narrowed(arguments), **narrowed(keywords)))

    return narrow_method
