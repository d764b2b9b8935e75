"""Rewriting a function of small arrays as arithmetic on scalars."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend import core

from jaxevo.evaluation.fused.entries import Entries, each, entries, is_constant, pick
from jaxevo.evaluation.fused.refusal import refusal
from jaxevo.evaluation.fused.rules import ARITHMETIC, REARRANGEMENTS, RULES
from jaxevo.evaluation.interpreting import bind, dtype_of, interpret

_HINTS = ("optimization_barrier", "copy", "stop_gradient")
_PLAIN_NAMES = {
    "while": "a loop",
    "scan": "a loop",
    "gather": "indexing by an array",
    "scatter": "`.at[index]`, in place of games_jax.indexing.put",
    "random": "jax.random, in place of games_jax.random",
}


def on_scalars(function: Callable[..., Array], *shapes: Any) -> Callable[..., list[Array]]:
    """Turn a function of vectors into one that takes a list of scalars for each, and returns one.

    The result raises `JaxevoError` if it meets an operation that a kernel cannot hold.
    """
    jaxpr = jax.jit(function).trace(*shapes).lojax.jaxpr

    def rewritten(*vectors: Sequence[Array]) -> list[Array]:
        (result,) = _run(jaxpr, [entries(vector, [len(vector)]) for vector in vectors])
        return [jnp.asarray(entry) for entry in result.flat]

    return rewritten


def _run(closed: core.ClosedJaxpr, arguments: list[Entries]) -> list[Entries]:
    return interpret(closed, arguments, _apply, _constant)


def _apply(equation: core.JaxprEqn, operands: list[Entries]) -> list[Entries]:
    name, parameters = equation.primitive.name, equation.params
    if name == "custom_vmap_call":
        return _run(parameters["call"], operands)
    if name in _HINTS:
        return operands
    if name == "cond":  # every branch runs, as under `vmap`
        outcomes = [_run(branch, operands[1:]) for branch in parameters["branches"]]
        return [pick(operands[0].item(), options) for options in zip(*outcomes, strict=True)]
    if name in REARRANGEMENTS:
        return _rearranged(equation, operands)
    if name != "random_wrap" and all(all(map(is_constant, one.flat)) for one in operands):
        types = map(dtype_of, equation.invars)
        return [_constant(one) for one in _computed(equation, map(np.array, operands, types))]
    if name in RULES:
        return [RULES[name](*operands, **parameters)]
    if name in ARITHMETIC:
        return [each(functools.partial(equation.primitive.bind, **parameters), *operands)]
    family = name.replace("-", "_").partition("_")[0]
    raise refusal(f"a step uses {_PLAIN_NAMES.get(family, f'the operation `{name}`')}")


def _rearranged(equation: core.JaxprEqn, operands: list[Entries]) -> list[Entries]:
    """Do the operation to the entries' numbers, to see where each goes."""
    everything = np.concatenate([operand.ravel() for operand in operands])
    ends = np.cumsum([operand.size for operand in operands])
    numbers = [
        np.arange(end - operand.size, end, dtype=np.int32).reshape(operand.shape)
        for operand, end in zip(operands, ends, strict=True)
    ]
    return [everything[one.ravel()].reshape(one.shape) for one in _computed(equation, numbers)]


def _computed(equation: core.JaxprEqn, operands: Any) -> list[np.ndarray]:
    with jax.ensure_compile_time_eval():
        results = bind(equation, *operands)
    return [np.asarray(result) for result in results]


def _constant(value: Any, dtype: np.dtype | None = None) -> Entries:
    if isinstance(value, Array) and jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
        with jax.ensure_compile_time_eval():
            return RULES["random_wrap"](_constant(jax.random.key_data(value)))
    array = np.asarray(value, dtype)
    return entries(array.flat, array.shape)
