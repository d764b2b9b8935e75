"""Arrays whose entries are separate scalars, since registers cannot be indexed.

An entry is a NumPy scalar if it is constant, a tuple of two entries if it is a key, and otherwise
a traced scalar.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from jax import lax

Entries = np.ndarray  # of objects


def entries(values: Iterable[Any], shape: Sequence[int]) -> Entries:
    """Arrange scalars in a shape."""
    return np.fromiter(values, object).reshape(shape)


def each(function: Callable[..., Any], *operands: Entries) -> Entries:
    """Apply a function of scalars to each entry, broadcasting as NumPy does."""
    operands = np.broadcast_arrays(*operands)
    return entries(map(function, *(operand.flat for operand in operands)), operands[0].shape)


def is_constant(entry: Any) -> bool:
    """Tell whether an entry is known while tracing."""
    return isinstance(entry, np.generic)


def select(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Choose between two entries, with no operation if the outcome is known."""
    if is_constant(condition):
        return chosen if condition else otherwise
    if _identity(chosen) == _identity(otherwise):
        return chosen
    if isinstance(chosen, tuple):
        return tuple(select(condition, *words) for words in zip(chosen, otherwise, strict=True))
    result = lax.select(condition, chosen, otherwise)
    if result.dtype.kind != "i":
        return result
    # Mosaic can take the result for unsigned. Converting there and back is free, and corrects it.
    return result.astype(f"u{result.dtype.itemsize}").astype(result.dtype)


def pick(index: Any, options: Sequence[Entries]) -> Entries:
    """Return `options[index]`, or the nearest, by a tree of choices on the index's bits.

    Equal branches are shared, so a regular table costs far less than its size.
    """
    last = len(options) - 1
    if is_constant(index) or not last:
        return options[min(max(int(index), 0), last) if last else 0]
    if index.dtype.itemsize < 4:
        index = index.astype(np.int32)
    index = lax.clamp(index.dtype.type(0), index, index.dtype.type(last))
    for bit in range(last.bit_length()):
        options = _halved((index & (1 << bit)) != 0, options)
    return options[0]


def _halved(is_odd: Any, options: Sequence[Entries]) -> list[Entries]:
    made: dict[Hashable, Any] = {}

    def choose(even: Any, odd: Any) -> Any:
        pair = _identity(even), _identity(odd)
        if pair not in made:
            made[pair] = select(is_odd, odd, even)
        return made[pair]

    pairs = zip(options[::2], options[1::2], strict=False)
    unpaired = [options[-1]] if len(options) % 2 else []
    return [each(choose, *pair) for pair in pairs] + unpaired


def _identity(entry: Any) -> Hashable:
    return entry.tobytes() if is_constant(entry) else id(entry)
