"""One call of a user's function: what it gets, and what it must return."""

import inspect
import numbers
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxevo.errors import JaxevoError
from jaxevo.genomes.trees import tree_of
from jaxevo.user_code import place_of


class GenomeFunction:
    """Calls `function(key, genome)` with the genome in its own form, and checks the result."""

    def __init__(self, function: Callable[..., Any], like: Any = None) -> None:
        self.function, self._like = function, like
        try:
            inspect.signature(function).bind(None, None)
        except TypeError:
            raise JaxevoError(
                f"{place_of(function)}: a fitness function takes a key and a genome."
            ) from None

    def __call__(self, key: Any, genome: Any) -> tuple[Any, dict[str, Any]]:
        """Return the value and the traits."""
        result = self.function(key, genome if self._like is None else tree_of(genome, self._like))
        has_traits = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        value, traits = result if has_traits else (result, {})
        for number in (value, *traits.values()):
            if found := _fault_of(number):
                raise JaxevoError(
                    f"{place_of(self.function)}: the fitness function must return one number, or a "
                    f"number and a dict of numbers, and it returned {found}."
                )
        return value, traits


def _fault_of(number: Any) -> str:
    if isinstance(number, numbers.Real):
        return ""
    if number is None or isinstance(number, str | dict | tuple | list):
        return repr(number)
    if np.shape(number) != ():
        return f"shape {tuple(np.shape(number))}"
    is_array = isinstance(number, np.ndarray | jax.Array | complex | np.generic)
    return "a complex number" if is_array and np.iscomplexobj(number) else ""
