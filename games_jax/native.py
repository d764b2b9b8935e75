"""Have XLA's CPU back end compile a whole loop into one native function.

XLA normally dispatches each operation of a loop's body apart, which makes a step of a small game
ten times slower. It merges only loops under a size limit that a process-wide flag controls. It
marks those with an attribute, and setting that attribute ourselves needs no flag. The attribute is
no public interface, so the environment variable `JAXEVO_NATIVE_LOOP=0` leaves it out.
"""

import functools
import os
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import jax
from jax import lax
from jax.custom_batching import custom_vmap
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend import core

from games_jax.component import SettingError
from games_jax.mergeable import is_mergeable
from games_jax.random import without_keys

Result = TypeVar("Result")

_SWITCH = "JAXEVO_NATIVE_LOOP"


def default_platform() -> str:
    """Return what JAX computes on here, such as "cpu" or "gpu". `jax.default_device` changes it.

    This starts JAX, so keep it out of a game's `reset`, which loading a config may trace.
    """
    device = jax.default_device.value
    if device is None:
        return jax.default_backend()
    return device if isinstance(device, str) else device.platform


def cpu_barrier(values: Result) -> Result:
    """Have a CPU compute these once, not again for each reader. On a GPU that costs a kernel."""
    return lax.optimization_barrier(values) if default_platform() == "cpu" else values


def call_natively(function: Callable[..., Result], *arguments: Any) -> Result:
    """Return `function(*arguments)`, compiled as one function where XLA is able to.

    Elsewhere it is an ordinary call: on a GPU, under `vmap`, with `JAXEVO_NATIVE_LOOP=0` in the
    environment while it is traced, or if it uses an operation that `mergeable.py` does not list.

    Args:
        function: Pure JAX, and usually a loop.
        *arguments: Pytrees of arrays.

    Raises:
        SettingError: `JAXEVO_NATIVE_LOOP` is set, to neither 0 nor 1.

    >>> def doubled_ten_times(number):
    ...     return lax.fori_loop(0, 10, lambda _, value: 2 * value, number)
    >>> int(jax.jit(lambda number: call_natively(doubled_ten_times, number))(3))
    3072
    """
    is_on = _is_switched_on()
    if default_platform() != "cpu":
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
        if is_on and can_merge(using_every_argument.trace(*arguments)):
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


def map_natively(function: Callable[..., Result], shared: Any, *rows: Any) -> Result:
    """Return `function(shared, *row)` for each row: under `vmap` on a GPU, and in turn on a CPU.

    There a `cond` then skips the work that a row does not need.
    """
    if default_platform() != "cpu":
        return jax.vmap(functools.partial(function, shared))(*rows)
    return call_natively(
        lambda shared, rows: lax.map(lambda row: function(shared, *row), rows), shared, rows
    )


def equations_of(jaxpr: core.Jaxpr) -> Iterator[core.JaxprEqn]:
    """Yield a traced function's operations, and those inside them."""
    for equation in jaxpr.eqns:
        yield equation
        for inner in core.jaxprs_in_params(equation.params):
            yield from equations_of(inner)


def _is_switched_on() -> bool:
    value = os.environ.get(_SWITCH, "1")
    if value not in ("0", "1"):
        raise SettingError(
            _SWITCH, f"{value!r} is not valid: set this environment variable to 0 (off) or 1 (on)"
        )
    return value == "1"


def can_merge(traced: jax.stages.Traced) -> bool:
    """Tell whether a traced function can be part of a native one."""
    equations = list(equations_of(traced.jaxpr.jaxpr))
    # JAX 0.12 traces some functions, such as `searchsorted`, as one opaque primitive. Only its
    # expansion shows whether it sorts or scatters.
    if any(equation.primitive.name == "call_hi_primitive" for equation in equations):
        equations = list(equations_of(traced.lojax.jaxpr.jaxpr))
    return all(map(is_mergeable, equations))
