"""Any algorithm, with every optional ability filled in and a state that a loop can carry."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.component import static
from games_jax.contract import require_same_structure
from jaxevo.algorithms.algorithm import (
    Algorithm,
    ArchiveAlgorithm,
    AsksFewer,
    Converges,
    Elites,
    RowWise,
)
from jaxevo.errors import JaxevoError
from jaxevo.genomes import Bounds, Space


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class _Constant:
    value: Any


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
            _Constant(leaf) if index in constants else jnp.asarray(leaf)
            for index, leaf in enumerate(leaves)
        ]
        return jax.tree.unflatten(structure, settled)

    def restart(self, key: Array, state: Any) -> Any:
        """Return a fresh state, which keeps any archive."""
        if isinstance(self.algorithm, ArchiveAlgorithm):
            return _like(state, self.algorithm.restart(key, plain_state(state)))
        return _like(state, self.algorithm.init(key, self.space, self.population, None))

    def ask(self, key: Array, state: Any) -> Array:
        """Return the next genomes."""
        return self._in_bounds(self.algorithm.ask(key, plain_state(state)))

    def asked(self, state: Any) -> Array | None:
        """Return how many of them are to be scored, if not all."""
        algorithm = self.algorithm
        return algorithm.asked(plain_state(state)) if isinstance(algorithm, AsksFewer) else None

    def tell(self, state: Any, genomes: Array, fitness: Array, traits: Array) -> Any:
        """Return the next state."""
        fitness = jnp.where(jnp.isnan(fitness), -np.inf, fitness)
        return _like(state, self.told(plain_state(state), genomes, fitness, traits))

    def told(self, state: Any, genomes: Array, fitness: Array, traits: Array) -> Any:
        """Return just what the algorithm's `tell` does."""
        if isinstance(self.algorithm, ArchiveAlgorithm):
            return self.algorithm.tell(state, genomes, fitness, traits)
        return self.algorithm.tell(state, genomes, fitness)

    def candidate(self, state: Any) -> Array:
        """Return the algorithm's best guess."""
        return self._in_bounds(self.algorithm.candidate(plain_state(state)))

    def has_converged(self, state: Any) -> Array:
        """Tell whether it could only go on by starting afresh."""
        if isinstance(self.algorithm, Converges):
            return self.algorithm.has_converged(plain_state(state))
        return jnp.bool(False)

    def elites(self, state: Any) -> Elites | None:
        """Return the archive, if there is one."""
        if isinstance(self.algorithm, ArchiveAlgorithm):
            return self.algorithm.elites(plain_state(state))
        return None

    def _in_bounds(self, genomes: Array) -> Array:
        return Bounds.of(self.space).clip(jnp.asarray(genomes, float))

    def _constants(self, key: Array, state: Any) -> list[int]:
        """Find the leaves that a generation leaves as the same Python values."""
        after: list[Any] = []

        def generation(key: Array, fitness: Array, traits: Array) -> None:
            genomes = self.algorithm.ask(key, state)
            told = self.told(state, genomes, fitness, traits)
            require_same_structure(state, told, "state", ("init", "tell"))
            after.extend(jax.tree.leaves(told))

        figures = jnp.zeros(self.population), jnp.zeros((self.population, len(self.trait_names)))
        jax.eval_shape(generation, key, *figures)
        pairs = zip(jax.tree.leaves(state), after, strict=True)
        return [
            index
            for index, (old, new) in enumerate(pairs)
            if _may_be_constant(old) and type(new) is type(old) and new == old
        ]


def _may_be_constant(leaf: Any) -> bool:
    return not isinstance(leaf, jax.Array | np.ndarray | np.generic | float | bool)


def _is_constant(node: Any) -> bool:
    return isinstance(node, _Constant)


def plain_state(state: Any) -> Any:
    """Return a `Search`'s state as its algorithm knows it."""
    return jax.tree.map(lambda n: n.value if _is_constant(n) else n, state, is_leaf=_is_constant)


def _like(old_state: Any, new_state: Any) -> Any:
    def conformed(old: Any, new: Any) -> Any:
        if _is_constant(old):
            if isinstance(new, jax.Array):
                raise JaxevoError(
                    f"algorithm: its state has a Python {old.value!r} that changes in a later "
                    "generation. Make it an array in `init`."
                )
            return old
        is_number = jnp.issubdtype(old.dtype, jnp.number)
        return jnp.asarray(new, old.dtype) if is_number else jnp.asarray(new)

    return jax.tree.map(conformed, old_state, new_state, is_leaf=_is_constant)
