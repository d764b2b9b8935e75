"""A use of each primitive that a native loop may hold. Each takes floats between 0 and 1."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.ad_checkpoint import checkpoint_name
from jax.custom_batching import sequential_vmap
from jax.extend.random import threefry_2x32


def whole(x):
    return (1000 * x).astype(f"int{8 * x.dtype.itemsize}")


def place(x):
    return (5 * x[0]).astype(np.int32)


def key(x):
    return jax.random.key(place(x))


def grid(x):
    return x.reshape(4, -1)


def present(names):
    """Some functions are only in the newer versions of JAX."""
    return {name: vars(lax)[name] for name in names.split() if name in vars(lax)}


def each(names, arguments):
    return {name: lambda x, f=f: f(*arguments(x)) for name, f in present(names).items()}


@jax.custom_vjp
def with_own_gradient(x):
    return 2 * x


with_own_gradient.defvjp(lambda x: (2 * x, None), lambda _, gradient: (2 * gradient,))

ARITHMETIC = {
    **each(
        "abs neg sign floor ceil round is_finite square one_minus_square sqrt rsqrt cbrt exp exp2 "
        "exp2m1 expm1 log log2 log1p log2p1 logistic sin cos tan asin acos atan sinh cosh tanh "
        "asinh atanh sinpi cospi tanpi asinpi acospi atanpi",
        lambda x: [x / 3],
    ),
    **each(
        "add sub mul div rem pow max min atan2 atan2pi nextafter eq ne lt le gt ge",
        lambda x: [x, 2 - x],
    ),
    **each("clamp fma fmuladd", lambda x: [x * x, 1 - x, x]),
    "acosh": lambda x: lax.acosh(2 + x),
    "integer_pow": lambda x: x**3,
    "polynomial": lambda x: jnp.polyval(x[:3], x),
    "select_n": lambda x: jnp.where(x > 0.5, x, -x),
    "reduce_precision": lambda x: lax.reduce_precision(x, 5, 10),
    "complex": lambda x: (lax.complex(x, -x).conj() ** 2).real + jnp.exp(1j * x).imag,
    "total order": lambda x: [
        test.bind(x, x[3]) for test in (lax.eq_to_p, lax.le_to_p, lax.lt_to_p)
    ],
    "ldexp": lambda x: jnp.ldexp(x, place(x)),
}
SPECIAL_FUNCTIONS = {
    **each("erf erfc erf_inv lgamma digamma bessel_i0e bessel_i1e", lambda x: [x]),
    **each("igamma igammac zeta", lambda x: [x + 2, x]),
    "polygamma": lambda x: lax.polygamma(jnp.ones_like(x), x),
    "betainc": lambda x: lax.betainc(x + 1, x + 2, x),
}
INTEGERS = {
    **each("bitwise_not clz population_count", lambda x: [whole(x)]),
    **each(
        "bitwise_and bitwise_or bitwise_xor shift_left shift_right_logical "
        "shift_right_arithmetic mulhi",
        lambda x: [whole(x), whole(x) % 7],
    ),
    "bitcast": lambda x: lax.bitcast_convert_type(whole(x), np.uint8),
}
SHAPES_AND_INDICES = {
    "transpose": lambda x: grid(x).T,
    "rev": lambda x: x[::-1],
    "squeeze": lambda x: x[None].squeeze(0),
    "concatenate": lambda x: jnp.concatenate(jnp.split(x, 2)[::-1]),
    "stack": lambda x: jnp.stack(jnp.unstack(grid(x)), axis=1),
    "tile": lambda x: jnp.tile(x, 2),
    "pad": lambda x: jnp.pad(x, 2),
    "iota": lambda x: jnp.arange(len(x)) + place(x),
    "empty": lambda x: lax.empty((1,), x.dtype).at[0].set(x[0]),
    "searchsorted": lambda x: jnp.searchsorted(x, x[3]),
    "copy": lambda x: jnp.copy(x),
    "dynamic_slice": lambda x: lax.dynamic_slice(x, [place(x)], [2]),
    "dynamic_update_slice": lambda x: lax.dynamic_update_slice(x, x[:2], [place(x)]),
    "gather": lambda x: jnp.take(x, whole(x) % 8),
    "scatter": lambda x: x.at[place(x)].set(1),
    "scatter-add": lambda x: grid(x).at[place(x) % 4].add(1),
    "scatter-sub": lambda x: grid(x).at[1, place(x)].subtract(1),
    "scatter-mul": lambda x: x.at[place(x)].multiply(2),
    "scatter-min": lambda x: x.at[place(x)].min(0.3),
    "scatter-max": lambda x: x.at[place(x)].max(0.3),
}
REDUCTIONS = {
    **each("reduce_sum reduce_prod reduce_max reduce_min", lambda x: [grid(x), (0,)]),
    **each("reduce_and reduce_or reduce_xor", lambda x: [whole(x), (0,)]),
    **each("argmax argmin", lambda x: [x, 0, np.int32]),
    **each("cumsum cumprod cummax cummin cumlogsumexp", lambda x: [x]),
    "reduce": lambda x: lax.reduce(x, x.dtype.type(0), lambda a, b: a + b + 0, (0,)),
    "reduce_window": lambda x: lax.reduce_window(x, 0.0, lambda a, b: a + b + 0, (2,)),
    "reduce_window_sum": lambda x: lax.reduce_window(x, 0.0, lax.add, (2,)),
    "reduce_window_max": lambda x: lax.reduce_window(x, -np.inf, lax.max, (2,)),
    "reduce_window_min": lambda x: lax.reduce_window(x, np.inf, lax.min, (2,)),
    "dot_general": lambda x: x[:4].astype(np.float32) @ grid(x).astype(np.float32),
}
RANDOM_NUMBERS = {
    "normal": lambda x: jax.random.normal(jax.random.fold_in(key(x), 1), x.shape, x.dtype),
    "randint": lambda x: jax.random.randint(jax.random.clone(key(x)), (), 0, 9),
    "raw keys": lambda x: jax.random.split(jax.random.key_data(key(x))),
    "threefry": lambda x: threefry_2x32(jax.random.key_data(key(x)), whole(x).astype(np.uint32)),
    "gamma": lambda x: jax.random.gamma(key(x), x[0] + 1, dtype=x.dtype),
    "poisson": lambda x: jax.random.poisson(key(x), x[0]),
}
CONTROL_FLOW = {
    "cond": lambda x: lax.cond(x[0] > 0.5, jnp.sin, jnp.cos, x),
    "while": lambda x: lax.while_loop(lambda y: y[0] < 2, lambda y: 2 * y, x),
    "scan": lambda x: lax.scan(lambda total, y: (total + y, total), x[0], x[:4]),
    "custom_jvp": jax.nn.relu,
    "custom_vjp": with_own_gradient,
    "custom_vmap": sequential_vmap(lambda x: 2 * x),
    "checkpoint": jax.checkpoint(lambda x: checkpoint_name(2 * x, "twice")),
    "composite": lax.composite(lambda x: 2 * x, "tests.twice"),
    "platform": lambda x: lax.platform_dependent(x, cpu=jnp.sin, default=jnp.cos),
    "gradient": jax.grad(lambda x: (x * lax.stop_gradient(x) + jnp.sin(x))[0]),
    "barrier": lax.optimization_barrier,
    "device_put": jax.device_put,
    "a Python number": lambda x: x + jnp.asarray(2.0),
}

GROUPS = {
    "arithmetic": ARITHMETIC,
    "special functions": SPECIAL_FUNCTIONS,
    "integers": INTEGERS,
    "shapes and indices": SHAPES_AND_INDICES,
    "reductions": REDUCTIONS,
    "random numbers": RANDOM_NUMBERS,
    "control flow": CONTROL_FLOW,
}
