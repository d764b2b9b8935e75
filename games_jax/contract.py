"""The means of checking that a part keeps the promises on which the engine relies."""

import contextlib
import dataclasses
import inspect
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import random
from games_jax.component import NO_ARRAY_SETTINGS, is_component


class ContractError(Exception):
    """A part, such as a game or an algorithm, breaks its protocol. The message says how."""


def is_array_like(value: object) -> bool:
    """Tell whether a value is a number, an array or a tracer."""
    # On Python 3.11, the union alone misses a tracer.
    return isinstance(value, (jax.Array, jax.typing.ArrayLike))


def require(holds: Any, fault: str) -> None:
    """Raise `ContractError` unless a promise holds."""
    if not holds:
        raise ContractError(fault)


def missing_members(part: object, protocol: type) -> list[str]:
    """List what a part, or its class, lacks to follow a protocol."""
    present = dir(part)
    if dataclasses.is_dataclass(part):
        present += [field.name for field in dataclasses.fields(part)]
    return [name for name in _members(protocol) if name not in present]


def require_protocol(part: object, protocol: type) -> None:
    """Require a component with a protocol's members, whose methods take its arguments."""
    missing = missing_members(part, protocol)
    require(not missing, f"it lacks {', '.join(missing)}")
    require(is_component(part), "it must be a pytree: decorate its class with @component")
    for path, leaf in jax.tree.leaves_with_path(part):
        setting = jax.tree_util.keystr(path, simple=True, separator=".")
        require(
            is_array_like(leaf),
            f"its setting {setting} is no number, so declare it with static(default=...)",
        )
    require_values(part, protocol)
    for name, declared in _members(protocol).items():
        if inspect.isfunction(declared):
            arguments = list(inspect.signature(declared).parameters)
            try:
                inspect.signature(getattr(part, name)).bind(*arguments[1:])
            except TypeError:
                raise ContractError(f"{name} must take ({', '.join(arguments)})") from None


def require_values(part: object, protocol: type) -> None:
    """Require that what a protocol declares as a value is no method."""
    for name, declared in _members(protocol).items():
        is_method = inspect.isfunction(inspect.getattr_static(part, name, None))
        require(
            not (isinstance(declared, property) and is_method),
            f"{name} must be a value: put @property before it",
        )


def require_abilities(part: object, module: ModuleType) -> None:
    """Require the same of each protocol in a module, as far as the part has its members."""
    for protocol in vars(module).values():
        if isinstance(protocol, type) and Protocol in protocol.__bases__:
            require_values(part, protocol)


def require_plain_settings(part: object) -> None:
    """Require that no setting is an array, which a run folder could not hold."""
    require(all(np.ndim(leaf) == 0 for leaf in jax.tree.leaves(part)), NO_ARRAY_SETTINGS)


def _members(protocol: type) -> dict[str, Any]:
    return {
        name: member
        for base in reversed(protocol.__mro__[:-3])  # without Protocol, Generic and object
        for name, member in vars(base).items()
        if name == "__call__" or not name.startswith("_")
    }


def is_about_tracers(error: BaseException | None) -> bool:
    """Tell whether an error, or one that led to it, came of taking a traced value for a number."""
    if error is None:
        return False
    is_jaxs = isinstance(error, jax.errors.JAXTypeError | jax.errors.JAXIndexError)
    names_one = "Tracer" in str(error) or "Traced<" in str(error)
    return is_jaxs or names_one or is_about_tracers(error.__cause__)


@contextlib.contextmanager
def explaining_tracers() -> Iterator[None]:
    """Explain the errors of code that takes a traced value for a Python one."""
    try:
        yield
    except Exception as error:
        if isinstance(error, ContractError) or not is_about_tracers(error):
            raise
        raise ContractError(
            "it uses a traced value as a Python one: use jnp.where in place of `if`, and jax.numpy "
            "in place of NumPy or math, and declare settings that fix shapes with static()"
        ) from error


def described(value: Any) -> str:
    """Write an array's type and shape, as in `float32[3]`, or else the value's type."""
    if isinstance(value, jax.Array | np.ndarray | jax.ShapeDtypeStruct):
        return f"{value.dtype}{list(value.shape)}"
    return "None" if value is None else f"a {type(value).__name__}"


def require_array(value: Any, shape: tuple[int, ...], kind: Any, source: str, what: str) -> None:
    """Require that `source` has returned an array of this shape and kind, which `what` names."""
    is_array = isinstance(value, jax.Array | np.ndarray | jax.ShapeDtypeStruct)
    require(
        is_array and value.shape == shape and jnp.issubdtype(value.dtype, kind),
        f"{source} must return {what}, not {described(value)}",
    )


def require_scalar(value: Any, source: str, kind: Any = jnp.generic) -> None:
    """Require that `source` has returned one number, which may be Python's own."""
    value = jnp.asarray(value) if isinstance(value, int | float | np.generic) else value
    require_array(value, (), kind, source, "one integer" if kind is jnp.integer else "a scalar")


def require_traits(traits: Any) -> None:
    """Require that `traits_of` has returned scalars by name."""
    require(isinstance(traits, dict), f"traits_of must return a dict, not {described(traits)}")
    for name, trait in traits.items():
        require_scalar(trait, f"traits_of, for {name},")


def require_same_structure(before: Any, after: Any, name: str, sources: tuple[str, str]) -> None:
    """Require that a state is the same pytree after two methods, its leaves aside."""
    require(
        len({jax.tree.structure(before), jax.tree.structure(after)}) == 1,
        f"{' and '.join(sources)} must return a {name} of one structure",
    )


def require_same_types(before: Any, after: Any, name: str, sources: tuple[str, str]) -> None:
    """Require that a state keeps its structure, and the shapes and kinds of its arrays."""
    require_same_structure(before, after, name, sources)
    first, second = sources
    old_leaves = jax.tree.leaves_with_path(before)
    for (path, old), new in zip(old_leaves, jax.tree.leaves(after), strict=True):
        old, new = jnp.asarray(old), jnp.asarray(new)
        require(
            (old.shape, _kind_of(old)) == (new.shape, _kind_of(new)),
            f"{name}{jax.tree_util.keystr(path)} is {described(old)} after {first} "
            f"but {described(new)} after {second}",
        )


def _kind_of(array: Array) -> Any:
    kinds = (jnp.integer, jnp.floating, jnp.complexfloating)
    return next((kind for kind in kinds if jnp.issubdtype(array.dtype, kind)), array.dtype)


def agree(left: Any, right: Any) -> Array:
    """Tell whether two pytrees are equal but for rounding."""

    def are_close(a: Array, b: Array) -> Array:
        if not jnp.issubdtype(a.dtype, jnp.inexact):
            return jnp.all(a == b)
        size = jnp.max(abs(a), where=jnp.isfinite(a), initial=1)
        return jnp.allclose(a, b, rtol=0, atol=1e-4 * size, equal_nan=True)

    leaves = (jax.tree.leaves(random.without_keys(tree)) for tree in (left, right))
    return jnp.all(jnp.array([True, *map(are_close, *leaves)]))


def in_a_batch(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return what a function gives for these arguments under `vmap`."""
    twins = jax.tree.map(lambda leaf: jnp.stack([leaf, leaf]), arguments)
    return jax.tree.map(lambda leaf: leaf[1], jax.vmap(function)(*twins))
