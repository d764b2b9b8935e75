"""Batching a game's step with the lanes as the last axis of every array.

`vmap` puts the lanes first. A game of small arrays, such as a robot's 3-vectors, then runs loops of
three, which fill no vector register. With the lanes last, each instruction serves several of them.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_batching import custom_vmap
from jax.extend import core

from games_jax.mergeable import ELEMENTWISE, SCATTERS
from games_jax.native import call_natively
from jaxevo.evaluation.cpu_forms import written_in_turn
from jaxevo.evaluation.interpreting import bind, interpret, shape_of

_MOST_TERMS_WRITTEN_OUT = 4  # as in a quaternion. XLA redoes longer sums in each of their readers
_LARGEST_ARRAY_IN_A_STATE = 512
_COMBINE = {
    "reduce_sum": lax.add,
    "reduce_prod": lax.mul,
    "reduce_min": lax.min,
    "reduce_max": lax.max,
    "reduce_and": lax.bitwise_and,
    "reduce_or": lax.bitwise_or,
}


class _Value(NamedTuple):
    array: Array
    has_lanes: bool  # otherwise all lanes share it, and it has no axis for them

    def in_each(self, lanes: int) -> Array:
        if self.has_lanes:
            return self.array
        shape = jnp.shape(self.array)
        return lax.broadcast_in_dim(self.array, (*shape, lanes), range(len(shape)))


def suits_lanes_last(state: Any, step: Sequence[core.JaxprEqn]) -> bool:
    """Tell whether a state is cheap to turn round at each step, and that step can be rewritten."""
    results = (variable.aval for equation in step for variable in equation.outvars)
    has_references = any(isinstance(result, jax.ref.AbstractRef) for result in results)
    is_small = all(leaf.size <= _LARGEST_ARRAY_IN_A_STATE for leaf in jax.tree.leaves(state))
    return is_small and not has_references


def with_lanes_last(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function of pytrees unchanged, except in how `vmap` lays out its work."""
    batchable = custom_vmap(function)

    @batchable.def_vmap
    def together(lanes: int, batched: Any, *arguments: Any) -> tuple[Any, Any]:
        leaves, structure = jax.tree.flatten(arguments)
        batched = jax.tree.leaves(batched)
        one_lane = [leaf[0] if has else leaf for leaf, has in zip(leaves, batched, strict=True)]
        traced = jax.jit(function).trace(*jax.tree.unflatten(structure, one_lane))

        def run(leaves: list[Array]) -> list[Array]:
            values = [
                _Value(jnp.moveaxis(leaf, 0, -1) if has_lanes else leaf, has_lanes)
                for leaf, has_lanes in zip(leaves, batched, strict=True)
            ]
            results = _run(traced.lojax.jaxpr, values, lanes)
            return [jnp.moveaxis(result.in_each(lanes), -1, 0) for result in results]

        results = jax.tree.unflatten(
            jax.tree.structure(traced.out_info), call_natively(run, leaves)
        )
        return results, jax.tree.map(lambda _: True, results)

    return batchable


def _run(closed: core.ClosedJaxpr, arguments: Sequence[_Value], lanes: int) -> list[_Value]:
    def shared(array: Any, dtype: np.dtype) -> _Value:
        return _Value(jnp.asarray(array, dtype), has_lanes=False)

    return interpret(closed, arguments, functools.partial(_apply, lanes=lanes), shared)


def _apply(equation: core.JaxprEqn, operands: list[_Value], lanes: int) -> list[_Value]:
    name, arrays = equation.primitive.name, [operand.array for operand in operands]
    if not any(operand.has_lanes for operand in operands):
        # These two have rules that let a native function hold them.
        alone = _by_rule(equation, operands, 1) if name in ("dot_general", *SCATTERS) else None
        shared = [alone[0][..., 0]] if alone else bind(equation, *arrays)
        return [_Value(result, has_lanes=False) for result in shared]
    results = _by_rule(equation, operands, lanes)
    if results is None:
        axes = [-1 if operand.has_lanes else None for operand in operands]
        results = jax.vmap(functools.partial(bind, equation), axes, -1)(*arrays)
    return [_Value(result, has_lanes=True) for result in results]


def _by_rule(equation: core.JaxprEqn, operands: list[_Value], lanes: int) -> list[Array] | None:
    """Do an operation for which `vmap` would move the lanes, or return None for any other."""
    name, parameters, first = equation.primitive.name, equation.params, operands[0].array
    if name == "scan":
        return _scan(equation, operands, lanes)
    if len(equation.outvars) != 1:
        return None
    shape = (*shape_of(equation.outvars[0]), lanes)
    last = len(shape) - 1
    if name in ELEMENTWISE and name != "bitcast_convert_type":  # which can add an axis
        return bind(equation, *(_stretched(operand, shape) for operand in operands))
    if name == "squeeze" or (name == "reshape" and parameters["dimensions"] is None):
        return [lax.reshape(first, shape)]
    if name == "broadcast_in_dim":
        return [lax.broadcast_in_dim(first, shape, (*parameters["broadcast_dimensions"], last))]
    if name == "transpose":
        return [lax.transpose(first, (*parameters["permutation"], last))]
    if name == "concatenate":
        # Inside its readers' loops it would be a branch, which keeps them from being vectorised.
        return lax.optimization_barrier(bind(equation, *(one.in_each(lanes) for one in operands)))
    if name in _COMBINE and _are_few(math.prod(first.shape[axis] for axis in parameters["axes"])):
        return [functools.reduce(_COMBINE[name], _terms(first, parameters["axes"]))]
    if name == "dot_general":
        left, right = (operand.in_each(lanes) for operand in operands)
        return _product(equation, left, right)
    if name == "gather" and not operands[1].has_lanes:
        return _gather(equation, first, operands[1].array)
    if name in SCATTERS and not operands[1].has_lanes:
        array, updates = operands[0].in_each(lanes), operands[2].in_each(lanes)
        numbers = parameters["dimension_numbers"]
        windows = (*numbers.update_window_dims, updates.ndim - 1)
        numbers = numbers._replace(update_window_dims=windows)
        return written_in_turn(equation, numbers, array, operands[1].array, updates)
    return None


def _stretched(operand: _Value, shape: tuple[int, ...]) -> Array:
    """Broadcast an operand, which is either a scalar or of the result's rank."""
    own_axes = range(jnp.ndim(operand.array) - operand.has_lanes)
    lane_axis = [len(shape) - 1] if operand.has_lanes else []
    return lax.broadcast_in_dim(operand.array, shape, [*own_axes, *lane_axis])


def _are_few(terms: int) -> bool:
    return 0 < terms <= _MOST_TERMS_WRITTEN_OUT


def _terms(array: Array, axes: Sequence[int]) -> list[Array]:
    """Split an array into a part for each place along some of its axes."""
    count = math.prod(array.shape[axis] for axis in axes)
    moved = jnp.moveaxis(array, axes, range(len(axes)))
    stacked = moved.reshape(count, *moved.shape[len(axes) :])
    return [lax.index_in_dim(stacked, place, keepdims=False) for place in range(count)]


def _product(equation: core.JaxprEqn, left: Array, right: Array) -> list[Array] | None:
    """Write out a short dot product, for which a call to XLA's library costs more than it saves."""
    (left_summed, right_summed), (left_batch, right_batch) = equation.params["dimension_numbers"]
    result: Any = equation.outvars[0].aval
    count = math.prod(left.shape[axis] for axis in left_summed)
    if result.dtype not in (np.float32, np.float64) or not _are_few(count):
        return None

    def factors(array: Array, summed: Sequence[int], batch: Sequence[int], first: int) -> Any:
        """Return one side's terms in the result's shape, where its free axes begin at `first`."""
        free = [axis for axis in range(array.ndim - 1) if axis not in (*summed, *batch)]
        ordered = array.astype(result.dtype).transpose(*summed, *batch, *free, -1)
        places = [*range(len(batch)), *range(first, first + len(free)), result.ndim]
        terms = _terms(ordered, range(len(summed)))
        shape = (*result.shape, array.shape[-1])
        return [lax.broadcast_in_dim(term, shape, places) for term in terms]

    lefts = factors(left, left_summed, left_batch, len(left_batch))
    rights = factors(right, right_summed, right_batch, left.ndim - 1 - len(left_summed))
    return [functools.reduce(lax.add, map(lax.mul, lefts, rights))]


def _gather(equation: core.JaxprEqn, array: Array, indices: Array) -> list[Array] | None:
    """Gather the entries' numbers, and then read each entry's lanes as one row."""
    if jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key) or not array.size:
        return None
    rows = array.reshape(-1, array.shape[-1])
    numbers = jnp.arange(len(rows), dtype=np.int32).reshape(array.shape[:-1])
    (numbers,) = bind(equation, numbers, indices, fill_value=len(rows))
    if equation.params["mode"] == lax.GatherScatterMode.FILL_OR_DROP:
        return [rows.at[numbers].get(mode="fill", fill_value=equation.params["fill_value"])]
    return [rows.at[numbers].get(mode="clip")]


def _scan(equation: core.JaxprEqn, operands: list[_Value], lanes: int) -> list[Array]:
    body, parameters = equation.params["jaxpr"], equation.params

    def count_unsliced(outer: Sequence[Any], inner: Sequence[Any]) -> int:
        return sum(shape_of(a) == shape_of(b) for a, b in zip(outer, inner, strict=True))

    # The operands are constants, the carry and then rows. Each version of JAX counts them its own
    # way, but only the rows have another shape inside the body.
    carried = count_unsliced(equation.outvars, body.jaxpr.outvars)
    first_row = count_unsliced(equation.invars, body.jaxpr.invars)
    constants, rows = operands[: first_row - carried], operands[first_row:]

    def step(carry: list[Array], row: list[Array]) -> tuple[list[Array], list[Array]]:
        arguments = [*constants, *(_Value(array, has_lanes=True) for array in carry)]
        arguments += [value._replace(array=array) for value, array in zip(rows, row, strict=True)]
        results = [value.in_each(lanes) for value in _run(body, arguments, lanes)]
        return results[:carried], results[carried:]

    carry, stacked = lax.scan(
        step,
        [operand.in_each(lanes) for operand in operands[len(constants) : first_row]],
        [operand.array for operand in rows],
        **{name: parameters[name] for name in ("length", "reverse", "unroll")},
    )
    return [*carry, *stacked]
