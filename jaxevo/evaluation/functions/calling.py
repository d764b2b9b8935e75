"""One call of a user's function: what it gets, and what it must return."""

import inspect
import numbers
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxevo.errors import JaxevoError
from jaxevo.genomes.feasibility import infeasible_fitness
from jaxevo.genomes.mixed import Mixed
from jaxevo.genomes.trees import tree_of
from jaxevo.user_code import place_of
from jaxevo.user_code.calls import Call

Result = tuple[Any, dict[str, Any]]  # a value and its traits


class GenomeFunction:
    """Calls `function(genome)` or `function(key, genome)`, and checks the result.

    Attributes:
        call: The function and its constraints.
        takes_key: Whether it takes one. If not, it has no chance in it.
        sign: -1 if it is a cost.
        calls: How often this object has been called.
    """

    def __init__(self, call: Call, form: Any = None, sign: int = 1) -> None:
        """`form` is a `Mixed` space, a pytree that genomes are like, or None for flat vectors."""
        self.call, self.function, self._form, self.sign = call, call.function, form, sign
        self.takes_key, self.calls = _takes_key(call.function), 0
        if call.constraints and not (callable(call.constraints) and _binds(call.constraints, 1)):
            raise JaxevoError("constraints: give one function, which takes only the genome.")

    def __call__(self, key: Any, genome: Any) -> Result:
        """Return the value and the traits. An infeasible genome's value tells its violation."""
        return self.result(*self.unchecked(key, genome), genome.dtype)

    def unchecked(self, key: Any, genome: Any) -> tuple[Any, Any]:
        """Return what the function and the constraints do."""
        self.calls += 1
        is_plain = isinstance(genome, np.ndarray)
        form = self.forms(genome[None])[0] if is_plain else self._form_of(genome)
        return self.call(*self.arguments(key, form))

    def forms(self, genomes: np.ndarray) -> list[Any]:
        """Return each of some rows as the function takes it."""
        if isinstance(self._form, Mixed):
            return self._form.solutions(genomes)
        rows = list(genomes.copy())
        return rows if self._form is None else list(map(self._form_of, rows))

    def batch(self, genomes: np.ndarray) -> Any:
        """Return rows as a batched function takes them: each array with a first axis for them."""
        if self._form is None or isinstance(self._form, Mixed):
            return self._form_of(genomes.copy())

        def stacked(*leaves: Any) -> Any:
            return np.stack(leaves) if isinstance(leaves[0], np.ndarray) else leaves[0]

        return jax.tree.map(stacked, *self.forms(genomes))

    def arguments(self, key: Any, form: Any) -> tuple:
        """Return what to call it with."""
        return (key, form) if self.takes_key else (form,)

    def result(self, returned: Any, limits: Any, dtype: np.dtype) -> Result:
        """Check what the function and the constraints have returned."""
        if isinstance(returned, float) and not self.call.constraints:
            return returned, {}
        value, traits = _value_and_traits(returned)
        for number in (value, *traits.values()):
            if found := _fault_of(number):
                raise JaxevoError(
                    f"{place_of(self.function)}: the fitness function must return one number, or a "
                    f"number and a dict of numbers, and it returned {found}."
                )
        return self._if_feasible(value, limits, dtype) if self.call.constraints else value, traits

    def results(self, returned: Any, limits: Any, count: int, dtype: np.dtype) -> list[Result]:
        """Likewise, for a batch of so many."""
        values, traits = _value_and_traits(returned)
        columns = [np.asarray(column) for column in (values, *traits.values())]
        if any(column.shape != (count,) for column in columns):
            raise JaxevoError(
                f"{place_of(self.function)}: a batched function must return a number for each of "
                f"its {count} genomes, and it returned shape {columns[0].shape}."
            )
        is_table = isinstance(limits, np.ndarray | jax.Array) and limits.shape[:1] == (count,)
        if self.call.constraints and not is_table:
            raise JaxevoError(
                f"{place_of(self.call.constraints)}: batched constraints must return one array, "
                f"with a row for each of their {count} genomes."
            )
        rows = zip(*(column.tolist() for column in columns), strict=True)
        each = [None] * count if limits is None else np.asarray(limits)
        return [
            self.result((value, dict(zip(traits, own, strict=True))), its_limits, dtype)
            for (value, *own), its_limits in zip(rows, each, strict=True)
        ]

    def _form_of(self, genome: Any) -> Any:
        if isinstance(self._form, Mixed):
            return self._form.values(genome)
        return genome if self._form is None else tree_of(genome, self._form)

    def _if_feasible(self, value: Any, limits: Any, dtype: np.dtype) -> Any:
        assert self.call.constraints
        leaves = jax.tree.leaves(limits)
        xp = jnp if any(isinstance(one, jax.core.Tracer) for one in (value, *leaves)) else np
        arrays = [xp.ravel(xp.asarray(leaf)) for leaf in leaves]
        if limits is None or any(array.dtype.kind not in "iuf" for array in arrays):
            raise JaxevoError(
                f"{place_of(self.call.constraints)}: constraints must return numbers that are at "
                f"most 0 where they are met, such as `weight - limit`, and returned {limits!r}."
            )
        excess = xp.maximum(xp.concatenate([xp.zeros(1), *arrays]), 0).sum()
        dtype = dtype if xp is np else jax.dtypes.canonicalize_dtype(dtype)
        penalised = self.sign * infeasible_fitness(excess, dtype)  # NaN stays a failure
        return xp.where(excess == 0, xp.asarray(value, dtype), penalised)[()]


def _value_and_traits(returned: Any) -> Result:
    is_pair = isinstance(returned, tuple) and len(returned) == 2
    return returned if is_pair and isinstance(returned[1], dict) else (returned, {})


def _takes_key(function: Callable[..., Any]) -> bool:
    """One that can do with a single argument gets only the genome, unless it takes any number."""
    if _binds(function, 1) and not _binds(function, 64):
        return False
    if not _binds(function, 2):
        raise JaxevoError(
            f"{place_of(function)}: a fitness function takes a genome, or a key and a genome."
        )
    return True


def _binds(function: Callable[..., Any], arguments: int) -> bool:
    try:
        inspect.signature(function).bind(*[None] * arguments)
    except TypeError:
        return False
    except ValueError:  # it is compiled code, with no signature
        return arguments == 1
    return True


def _fault_of(number: Any) -> str:
    if isinstance(number, numbers.Real):
        return ""
    if number is None or isinstance(number, str | dict | tuple | list):
        return repr(number)
    if np.shape(number) != ():
        return f"shape {tuple(np.shape(number))}"
    is_array = isinstance(number, np.ndarray | jax.Array | complex | np.generic)
    return "a complex number" if is_array and np.iscomplexobj(number) else ""
