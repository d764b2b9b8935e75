"""Have XLA's CPU back end compile a whole loop into one native function.

XLA normally dispatches each operation of a loop's body apart, which makes a step of a small game
ten times slower. It merges only loops under a size limit that a process-wide flag controls. It
marks those with an attribute, and setting that attribute ourselves needs no flag.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import jax
import numpy as np
from jax import lax
from jax.custom_batching import custom_vmap
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend import core

from games_jax.random import without_keys

Result = TypeVar("Result")

# XLA hands these to its runtime or to a library, and fails if it meets one in a merged loop.
_RUNTIME_PRIMITIVES = re.compile(
    r"sort|.*top_k|fft|conv_general.*|ffi_call|.*callback|debug_.*|rng_.*"
    r"|cholesky.*|eigh?|lu|qr|geq.*|svd|schur|hessenberg|householder.*|tridiagonal.*|.*_solve"
)
_SMALLEST_LIBRARY_REDUCTION = 4096


def cpu_barrier(values: Result) -> Result:
    """Have a CPU compute these once, not again for each reader. On a GPU that costs a kernel."""
    return lax.optimization_barrier(values) if jax.default_backend() == "cpu" else values


def call_natively(function: Callable[..., Result], *arguments: Any) -> Result:
    """Return `function(*arguments)`, compiled as one function where XLA is able to."""
    if jax.default_backend() != "cpu":
        return function(*arguments)

    @jax.jit
    def using_every_argument(*arguments: Any) -> tuple[Result, Any]:
        # JAX 0.10's XLA aborts on a merged call that leaves an argument unread.
        samples = jax.tree.map(lambda leaf: leaf.ravel()[:1], without_keys(arguments))
        return function(*arguments), samples

    @custom_vmap
    def merged(*arguments: Any) -> Result:
        arguments = lax.optimization_barrier(arguments)  # or constants would be folded in, unread
        (first, *others), structure = jax.tree.flatten(using_every_argument(*arguments))
        equations = equations_of(using_every_argument.trace(*arguments).jaxpr.jaxpr)
        if not any(map(_needs_runtime, equations)):
            # Tagging one result tags the call that made it.
            first = set_xla_metadata(first, xla_cpu_small_call="true", inlineable="false")
        return jax.tree.unflatten(structure, lax.optimization_barrier([first, *others]))[0]

    @merged.def_vmap
    def under_vmap(size: int, batched: Any, *arguments: Any) -> tuple[Result, Any]:
        # Batching turns the loop's writes into scatters, which cannot be merged.
        axes = jax.tree.map(lambda is_batched: 0 if is_batched else None, tuple(batched))
        result = jax.vmap(function, axes)(*arguments)
        return result, jax.tree.map(lambda _: True, result)

    return merged(*arguments)


def equations_of(jaxpr: core.Jaxpr) -> Iterator[core.JaxprEqn]:
    """Yield a traced function's operations, and those inside them."""
    for equation in jaxpr.eqns:
        yield equation
        for inner in core.jaxprs_in_params(equation.params):
            yield from equations_of(inner)


def _needs_runtime(equation: core.JaxprEqn) -> bool:
    name = equation.primitive.name
    operands: list[Any] = [variable.aval for variable in equation.invars]
    if name.startswith("scatter"):  # XLA turns a write at a single index into a plain store
        return operands[1].ndim > 1
    if name == "dot_general":  # and it writes out a vector's product with a matrix itself
        vector, other = sorted(operands, key=lambda operand: operand.ndim)
        is_long_sum = other.size == vector.size >= _SMALLEST_LIBRARY_REDUCTION
        return vector.ndim > 1 or is_long_sum or not vector.dtype == other.dtype == np.float32
    if name.startswith(("reduce", "cum")):
        return operands[0].size >= _SMALLEST_LIBRARY_REDUCTION
    return _RUNTIME_PRIMITIVES.fullmatch(name) is not None
