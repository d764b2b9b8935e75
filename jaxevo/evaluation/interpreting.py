"""Going through a traced function's operations, to do some of them another way."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from jax import Array
from jax.extend import core

Value = TypeVar("Value")

_CALLED = {"jit": "jaxpr", "closed_call": "call_jaxpr", "custom_jvp_call": "call_jaxpr"}


def interpret(
    closed: core.ClosedJaxpr,
    arguments: Sequence[Value],
    apply: Callable[[core.JaxprEqn, list[Value]], list[Value]],
    constant: Callable[[Any, np.dtype], Value],
) -> list[Value]:
    """Run a traced function on values of any kind, with the functions that it calls inlined.

    Args:
        closed: The function.
        arguments: Its arguments, flattened.
        apply: Returns the results of one operation.
        constant: Makes a value of one of the function's own numbers or arrays, given its type.
    """
    jaxpr = closed.jaxpr
    values = dict(zip(jaxpr.invars, arguments, strict=True))
    for variable, array in zip(jaxpr.constvars, closed.consts, strict=True):
        values[variable] = constant(array, dtype_of(variable))

    def read(atom: Any) -> Value:
        if isinstance(atom, core.Literal):
            return constant(atom.val, dtype_of(atom))
        return values[atom]

    for equation in jaxpr.eqns:
        name, operands = equation.primitive.name, [read(atom) for atom in equation.invars]
        if name in _CALLED:
            results = interpret(equation.params[_CALLED[name]], operands, apply, constant)
        else:
            results = apply(equation, operands)
        values.update(zip(equation.outvars, results, strict=True))
    return [read(atom) for atom in jaxpr.outvars]


def bind(equation: core.JaxprEqn, *arrays: Array, **changes: Any) -> list[Array]:
    """Do an operation as JAX does, with any changes to its parameters."""
    primitive = equation.primitive
    with equation.ctx.manager:
        results = primitive.bind(*arrays, **primitive.get_bind_params(equation.params | changes))
    return results if primitive.multiple_results else [results]


def shape_of(atom: Any) -> tuple[int, ...]:
    """Return the shape of an operation's operand or result."""
    return atom.aval.shape


def dtype_of(atom: Any) -> np.dtype:
    """Return the type of an operation's operand or result."""
    return atom.aval.dtype
