"""Noticing that a value which a user's part reads has changed since the part was compiled.

JAX would go on using the old value, as after a notebook's cell has set a constant anew.
"""

import contextlib
import weakref
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from games_jax.random import without_keys
from jaxevo.config import Config
from jaxevo.config.code import trusted_code
from jaxevo.config.tables import to_table
from jaxevo.training.compiled.programs import forget_programs
from jaxevo.user_code.checksums import checksum_of_object, digest, reached_from

_as_compiled: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()


@contextlib.contextmanager
def watching_for_changes(config: Config) -> Iterator[None]:
    """Drop all compiled programs if a part has changed, and note the parts as they are compiled."""
    code = trusted_code(to_table(config))
    # A function's problem is traced afresh for every run.
    parts = [ref.given for key, ref in code.items() if not key.startswith("problem.") and ref.given]
    if any(part in _as_compiled and _as_compiled[part] != _values_read_by(part) for part in parts):
        forget_programs()
    try:
        yield
    finally:
        _as_compiled.update({part: _values_read_by(part) for part in parts})


def _values_read_by(part: object) -> str:
    pieces = [piece for piece in reached_from(part) if not callable(piece)]
    values = (leaf for piece in pieces for leaf in _leaves(piece))
    return digest([checksum_of_object(part), *values])


def _leaves(piece: Any) -> Iterator[bytes | str]:
    with contextlib.suppress(TypeError, ValueError, RecursionError):  # it is no sound pytree
        for leaf in jax.tree.leaves(piece):
            if isinstance(leaf, jax.Array | np.ndarray | np.generic):
                yield np.asarray(without_keys(leaf)).tobytes()
            elif isinstance(leaf, int | float | complex | str):
                yield repr(leaf)
