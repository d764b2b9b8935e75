"""What the algorithms that breed share: their operators, and an adaptive mutation's parameters.

`ask` returns no state, so it cannot hand on the parameters that an `AdaptiveMutation` gave each
child. With such a mutation the state keeps a key instead: `ask` breeds from that key, and `tell`
breeds from it again to learn the parameters. With a plain mutation there is no key, the
parameters are None, and `tell` breeds nothing.
"""

import dataclasses
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.indexing import where
from jaxevo.algorithms.algorithm import FitsProblem
from jaxevo.algorithms.state import next_key
from jaxevo.genomes import BitString, Bounds, Space
from jaxevo.genomes.kinds import REAL, Permutation
from jaxevo.genomes.mixed import Mixed
from jaxevo.operators import AdaptiveMutation, Mutation, SuccessRule, UniformCrossover
from jaxevo.operators.by_kind import CrossoverByKind, MutationByKind
from jaxevo.operators.ranking import comparable, is_valid

T = TypeVar("T")
AnyMutation = Mutation | AdaptiveMutation


class Adaptation(NamedTuple):
    """The part of a state that an `AdaptiveMutation` needs.

    Attributes:
        key: The key that the next generation is bred from.
        parameters: The mutation's pytree, with a row for each genome in the state.
        is_scored: Whether those genomes have been scored, which a start has not.
    """

    key: Array
    parameters: Any
    is_scored: Array


class Brood(NamedTuple):
    """Genomes to be scored.

    Attributes:
        genomes: [children, genes].
        parameters: A row of strategy parameters for each, or None with a plain mutation.
        parent_fitness: [children]. Each mother's fitness, or minus infinity if there is none.
    """

    genomes: Array
    parameters: Any
    parent_fitness: Array


def suited(operator: T, game: object, space: Space) -> T:
    """Let an operator fill in its settings, or refuse the problem, if it has a way to."""
    return operator.suited_to(game, space) if isinstance(operator, FitsProblem) else operator


def suited_operators(algorithm: Any, game: object, space: Space) -> dict[str, Any]:
    """Return an algorithm's crossover and mutation. Its defaults give way to the genes' kinds."""
    operators = {key: vars(algorithm)[key] for key in ("crossover", "mutation")}
    defaults = {field.name: field.default for field in dataclasses.fields(algorithm)}
    if isinstance(space, Mixed) and space.gene_kind != REAL:
        for key, by_kind in (("crossover", CrossoverByKind()), ("mutation", MutationByKind())):
            if operators[key] == defaults[key] and not _is_the_same(operators[key], space):
                operators[key] = by_kind
    return {key: suited(operator, game, space) for key, operator in operators.items()}


def _is_the_same(operator: object, space: Mixed) -> bool:
    """Tell whether an operator already does what the one by kind would."""
    has_permutation = any(isinstance(kind, Permutation) for kind in space.kinds)
    return operator == UniformCrossover() and not has_permutation


def rows_of(tree: T, rows: Array | slice) -> T:
    """Take the same rows of every array in a pytree."""
    return jax.tree.map(lambda leaf: leaf[rows], tree)


def joined(first: T, second: T) -> T:
    """Put the rows of one pytree after those of another."""
    return jax.tree.map(lambda *parts: jnp.concatenate(parts), first, second)


def first_adaptation(
    mutation: AnyMutation, key: Array, space: Space, count: int
) -> Adaptation | None:
    """Return the adaptation of a state with `count` genomes, or None for a plain mutation."""
    if not isinstance(mutation, AdaptiveMutation):
        return None
    return Adaptation(next_key(key), _first_parameters(mutation, space, count), jnp.bool(False))


def next_adaptation(adaptation: Adaptation, parameters: Any) -> Adaptation:
    """Return the adaptation after a generation, whose survivors have these parameters."""
    return Adaptation(next_key(adaptation.key), parameters, jnp.bool(True))


def breeding_key(key: Array, adaptation: Adaptation | None) -> Array:
    """Return the key that `ask` breeds from, when it is given this one."""
    return key if adaptation is None else adaptation.key


def parameters_of(adaptation: Adaptation | None) -> Any:
    """Return the parameters of a state's genomes, or None for a plain mutation."""
    return None if adaptation is None else adaptation.parameters


def founders(mutation: AnyMutation, space: Space, genomes: Array) -> Brood:
    """Return genomes that have no parents as a brood."""
    parameters = _first_parameters(mutation, space, len(genomes))
    return Brood(genomes, parameters, jnp.full(len(genomes), -np.inf, float))


def mutation_bounds(space: Space) -> Bounds:
    """Return what maps genomes to the coordinates that a mutation works in. Bits stay bits."""
    return Bounds(None, None) if isinstance(space, BitString) else Bounds.of(space)


def mutated(mutation: AnyMutation, key: Array, space: Space, children: Brood) -> Brood:
    """Mutate children, each of which has its mother's parameters, within the space's bounds."""
    bounds = mutation_bounds(space)
    before = bounds.to_unit(jnp.asarray(children.genomes, float))
    if isinstance(mutation, AdaptiveMutation):
        after, parameters = mutation.mutate(key, before, children.parameters)
    else:
        after, parameters = mutation(key, before), None
    after, parameters = _typed_as((before, children.parameters), (after, parameters), mutation)
    genomes = bounds.from_unit(after)
    if bounds.low is not None:
        # The way to unit coordinates and back rounds, and would change the genes that were spared.
        genomes = jnp.where(after == before, bounds.clip(children.genomes), genomes)
    return Brood(genomes, parameters, children.parent_fitness)


def scored_parameters(
    mutation: AnyMutation, adaptation: Adaptation, brood: Brood, fitness: Array
) -> Any:
    """Return a brood's parameters once it has earned this fitness."""
    if not isinstance(mutation, SuccessRule):
        return brood.parameters
    parent_fitness = comparable(brood.parent_fitness)
    adapted = mutation.adapt(brood.parameters, parent_fitness, comparable(fitness))
    adapted = _typed_as(brood.parameters, adapted, mutation)
    return where(adaptation.is_scored & is_valid(parent_fitness), adapted, brood.parameters)


def _first_parameters(mutation: AnyMutation, space: Space, count: int) -> Any:
    if not isinstance(mutation, AdaptiveMutation):
        return None

    def for_each(leaf: Any) -> Array:
        # Naming the type makes a Python number's a strong one, as it is after `tell`.
        return lax.broadcast(jnp.asarray(leaf, jnp.result_type(leaf)), (count,))

    return jax.tree.map(for_each, mutation.init(space.genes))


def _typed_as(given: T, returned: Any, mutation: AnyMutation) -> T:
    """Give what a mutation returned the types of what it was given, which a state must keep."""

    def cast(old: Array, new: Any) -> Array:
        if jnp.shape(new) != old.shape:
            raise ValueError(
                f"{type(mutation).__name__} was given an array of shape {old.shape}, and must "
                f"return one of that shape, not {jnp.shape(new)}"
            )
        return jnp.asarray(new, old.dtype)

    return jax.tree.map(cast, given, returned)
