"""Which of JAX's primitives XLA's CPU back end can compile inside one native function.

XLA hands some operations, such as a sort, to its runtime or to a library, and fails if it meets
one in a merged loop. So only the primitives that are listed here are merged, and the tests try
each of them. One that a new version of JAX brings costs speed until it is added, and nothing else.
"""

from typing import Any

import numpy as np
from jax.extend import core


def _names(*lines: str) -> frozenset[str]:
    return frozenset(" ".join(lines).split())


ELEMENTWISE = _names(
    "abs add add_any ceil clamp div floor fma fmuladd integer_pow max min mul mulhi neg nextafter",
    "one_minus_square polynomial pow rem round sign square sub",
    "cbrt exp exp2 exp2m1 expm1 log log1p log2 log2p1 logistic rsqrt sqrt",
    "acos acosh acospi asin asinh asinpi atan atan2 atan2pi atanh atanpi",
    "cos cosh cospi sin sinh sinpi tan tanh tanpi",
    "bessel_i0e bessel_i1e digamma erf erf_inv erfc igamma igammac lgamma polygamma",
    "regularized_incomplete_beta zeta",
    "eq eq_to ge gt is_finite le le_to lt lt_to ne select_n",
    "and clz not or population_count shift_left shift_right_arithmetic shift_right_logical xor",
    "bitcast_convert_type complex conj convert_element_type imag real reduce_precision",
)
_SHAPES_AND_INDICES = _names(
    "broadcast_in_dim concatenate copy empty iota pad reshape rev slice split squeeze stack tile",
    "transpose unstack argmax argmin dynamic_slice dynamic_update_slice gather",
)
_RANDOM_NUMBERS = _names(
    "random_bits random_clone random_fold_in random_gamma random_poisson random_seed random_split",
    "random_unwrap random_wrap threefry2x32",
)
# The operations inside these are judged one by one.
_CALLS = _names(
    "composite cond custom_jvp_call custom_vjp_call custom_vmap_call jit remat2 scan while",
)
_HINTS = _names("device_put name optimization_barrier platform_index reshard stop_gradient")
_REDUCTIONS = _names(
    "reduce reduce_and reduce_max reduce_min reduce_or reduce_prod reduce_sum reduce_xor",
    "reduce_window reduce_window_max reduce_window_min reduce_window_sum",
    "cumlogsumexp cummax cummin cumprod cumsum",
)
SCATTERS = _names("scatter scatter-add scatter-max scatter-min scatter-mul scatter-sub")
_SMALLEST_LIBRARY_REDUCTION = 4096
_SMALLEST_SPLIT_ARRAY = 1024  # well under the least that was seen to fail

PRIMITIVES = frozenset(["dot_general"]).union(
    ELEMENTWISE, _SHAPES_AND_INDICES, _RANDOM_NUMBERS, _CALLS, _HINTS, _REDUCTIONS, SCATTERS
)


def is_mergeable(equation: core.JaxprEqn) -> bool:
    """Tell whether a native function can hold this operation, leaving aside any inside it."""
    name = equation.primitive.name
    operands: list[Any] = [variable.aval for variable in equation.invars]
    if name in SCATTERS:  # XLA turns a write at a single index into a plain store
        return operands[1].ndim <= 1
    if name == "dot_general":  # and it writes out a vector's product with a matrix itself
        vector, other = sorted(operands, key=lambda operand: operand.ndim)
        is_long_sum = other.size == vector.size >= _SMALLEST_LIBRARY_REDUCTION
        return vector.ndim <= 1 and not is_long_sum and vector.dtype == other.dtype == np.float32
    if name in _REDUCTIONS:
        return operands[0].size < _SMALLEST_LIBRARY_REDUCTION
    if name == "while" and len(operands) == 1:
        # JAX 0.10's XLA splits such a loop's one array among threads, and then emits invalid code.
        return operands[0].size < _SMALLEST_SPLIT_ARRAY
    return name in PRIMITIVES
