"""Any algorithm, with every optional ability filled in and a state that a loop can carry."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.component import static
from games_jax.contract import described, is_array_like, require, require_same_structure
from jaxevo.algorithms.algorithm import (
    Algorithm,
    ArchiveAlgorithm,
    AsksFewer,
    Converges,
    Elites,
    RowWise,
    figures_of,
)
from jaxevo.errors import JaxevoError
from jaxevo.genomes import Bounds, Space


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class _Constant:
    value: Any


# A function may close over traced settings, as an optax optimiser does, so none is carried along.
_FROM_INIT = _Constant(Ellipsis)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Search:
    """An algorithm at work in a space.

    A Python value in its state that `tell` leaves alone stays a Python value. So an algorithm can
    keep its `population` there, and use it as a shape.
    """

    algorithm: Algorithm | ArchiveAlgorithm
    space: Space
    population: int = static()

    @property
    def trait_names(self) -> tuple[str, ...]:
        """The traits that `tell` takes."""
        return self.algorithm.trait_names if isinstance(self.algorithm, ArchiveAlgorithm) else ()

    @property
    def is_row_wise(self) -> bool:
        """Whether the population can stay split among devices."""
        return isinstance(self.algorithm, RowWise) and self.algorithm.is_row_wise

    def init(self, key: Array, start: Array | None) -> Any:
        """Return the first state."""
        state = self.algorithm.init(key, self.space, self.population, start)
        leaves, structure = jax.tree.flatten(state)
        constants = self._constants(key, state) if any(map(_may_be_constant, leaves)) else ()
        settled = [
            _constant(leaf) if index in constants else _array(leaf)
            for index, leaf in enumerate(leaves)
        ]
        return jax.tree.unflatten(structure, settled)

    def plain(self, state: Any) -> Any:
        """Return a state as its algorithm knows it."""
        nodes, structure = jax.tree.flatten(state, is_leaf=_is_constant)
        firsts = nodes
        if any(node is _FROM_INIT for node in nodes):
            first = self.algorithm.init(jax.random.key(0), self.space, self.population, None)
            firsts = jax.tree.leaves(first)
        leaves = [
            first if node is _FROM_INIT else node.value if _is_constant(node) else node
            for node, first in zip(nodes, firsts, strict=True)
        ]
        return jax.tree.unflatten(structure, leaves)

    def restart(self, key: Array, state: Any) -> Any:
        """Return a fresh state, which keeps any archive."""
        if isinstance(self.algorithm, ArchiveAlgorithm):
            return _like(state, self.algorithm.restart(key, self.plain(state)))
        return _like(state, self.algorithm.init(key, self.space, self.population, None))

    def ask(self, key: Array, state: Any) -> Array:
        """Return the next genomes."""
        return self._in_bounds(self.algorithm.ask(key, self.plain(state)))

    def asked(self, state: Any) -> Array | None:
        """Return how many of them are to be scored, if not all."""
        algorithm = self.algorithm
        return algorithm.asked(self.plain(state)) if isinstance(algorithm, AsksFewer) else None

    def tell(self, state: Any, genomes: Array, fitness: Array, traits: Array) -> Any:
        """Return the next state."""
        fitness = jnp.where(jnp.isnan(fitness), -np.inf, fitness)
        return _like(state, self.told(self.plain(state), genomes, fitness, traits))

    def told(self, state: Any, genomes: Array, fitness: Array, traits: Array) -> Any:
        """Return just what the algorithm's `tell` does."""
        if isinstance(self.algorithm, ArchiveAlgorithm):
            return self.algorithm.tell(state, genomes, fitness, traits)
        return self.algorithm.tell(state, genomes, fitness)

    def candidate(self, state: Any) -> Array:
        """Return the algorithm's best guess."""
        return self._in_bounds(self.algorithm.candidate(self.plain(state)))

    def has_converged(self, state: Any) -> Array:
        """Tell whether it could only go on by starting afresh."""
        if isinstance(self.algorithm, Converges):
            return self.algorithm.has_converged(self.plain(state))
        return jnp.bool(False)

    def figures(self, state: Any) -> Array:
        """Return what the algorithm adds to the metrics."""
        return figures_of(self.algorithm, self.plain(state))

    def elites(self, state: Any) -> Elites | None:
        """Return the archive, if there is one."""
        if isinstance(self.algorithm, ArchiveAlgorithm):
            return self.algorithm.elites(self.plain(state))
        return None

    def _in_bounds(self, genomes: Array) -> Array:
        return Bounds.of(self.space).clip(jnp.asarray(genomes, float))

    def _constants(self, key: Array, state: Any) -> list[int]:
        """Find the leaves that a generation leaves as the same Python values."""
        after: list[Any] = []

        def generation(key: Array, fitness: Array, traits: Array) -> None:
            genomes = self.algorithm.ask(key, state)
            is_array = isinstance(genomes, jax.Array | np.ndarray)
            require(is_array, f"ask must return only the genomes, not {described(genomes)}")
            told = self.told(state, genomes, fitness, traits)
            require_same_structure(state, told, "state", ("init", "tell"))
            after.extend(jax.tree.leaves(told))

        figures = jnp.zeros(self.population), jnp.zeros((self.population, len(self.trait_names)))
        jax.eval_shape(generation, key, *figures)
        pairs = zip(jax.tree.leaves(state), after, strict=True)
        return [
            index
            for index, (old, new) in enumerate(pairs)
            if _may_be_constant(old) and _is_unchanged(old, new)
        ]


def _may_be_constant(leaf: Any) -> bool:
    return not isinstance(leaf, jax.Array | np.ndarray | np.generic)


def _is_unchanged(old: Any, new: Any) -> bool:
    is_plain = isinstance(old, int | float | str) and type(new) is type(old)
    return new is old or (is_plain and new == old)


def _constant(leaf: Any) -> _Constant:
    return _FROM_INIT if callable(leaf) else _Constant(leaf)


def _array(leaf: Any) -> Array:
    require(
        is_array_like(leaf),
        f"its state has {described(leaf)} that changes, and is no array or pytree: use a "
        "NamedTuple, or a dataclass under @jax.tree_util.register_dataclass",
    )
    return jnp.asarray(leaf)


def _is_constant(node: Any) -> bool:
    return isinstance(node, _Constant)


def _like(old_state: Any, new_state: Any) -> Any:
    def conformed(old: Any, new: Any) -> Any:
        if _is_constant(old):
            is_number = is_array_like(new)
            if is_number and not _is_unchanged(old.value, new):
                raise JaxevoError(
                    f"algorithm: its state has a Python {old.value!r} that changes in a later "
                    "generation. Make it an array in `init`."
                )
            return old
        return jnp.asarray(new, old.dtype if jnp.issubdtype(old.dtype, jnp.number) else None)

    return jax.tree.map(conformed, old_state, new_state, is_leaf=_is_constant)
