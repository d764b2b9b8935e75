"""Operators that treat each part of a `Mixed` genome as its kind needs."""

import dataclasses
from typing import Any, ClassVar, Self

import jax.numpy as jnp
from jax import Array

from games_jax import SettingError, random
from games_jax.component import NonNegative, component, parsed
from jaxevo.genomes import Space
from jaxevo.genomes.kinds import Integer, Kind, Permutation, Real, cell_of, kinds_from, middle_of
from jaxevo.genomes.mixed import Mixed, mirrored
from jaxevo.operators.crossover import UniformCrossover
from jaxevo.operators.permutations import InversionMutation, OrderCrossover, SwapMutation

_FINEST_STEP = 1e-4
_SHARE_OF_SWAPS = 0.25


def _require_kinds(space: Space, key: str) -> Mixed:
    if not isinstance(space, Mixed):
        raise SettingError(key, '"by_kind" is for a genome of kinds, such as Integer or Bits')
    return space


@component
class CrossoverByKind:
    """Crossover for a genome described by kinds of gene, such as `Integer` and `Permutation`.

    It applies order crossover to each permutation, and uniform crossover to all other genes.
    """

    name: ClassVar[str] = "by_kind"

    def suited_to(self, game: object, space: Space) -> Self:
        _require_kinds(space, "algorithm.crossover.name")
        return self

    def __call__(self, key: Array, mothers: Array, fathers: Array, space: Any) -> Array:
        parts = []
        for number, (kind, place) in enumerate(space.segments):
            cross: Any = OrderCrossover() if isinstance(kind, Permutation) else UniformCrossover()
            parents = mothers[:, place], fathers[:, place]
            if isinstance(kind, Permutation):
                parents = mirrored(parents[0]), mirrored(parents[1])
            parts.append(cross(random.fold_in(key, number), *parents))
        return jnp.hstack(parts)


@component
class MutationByKind:
    """Mutation for a genome described by kinds of gene, which changes each as its kind requires.

    One random gene of each child mutates, and by chance a few more:

    - A real or an integer takes a normally distributed step, whose scale is drawn log-uniformly
      each time. The largest scale is comparable to the gene's range. The smallest is 1 for an
      integer, and a ten-thousandth of the largest for a real.
    - A bit or a choice takes a different value.
    - A permutation has a segment reversed, or less often two elements swapped.

    Attributes:
        more: The mean number of additional genes that mutate in each child.
        kinds: The genome's kinds of gene. A run fills these in.
    """

    name: ClassVar[str] = "by_kind"

    more: NonNegative = 1.0
    kinds: Any = parsed(kinds_from, default=None)

    def suited_to(self, game: object, space: Space) -> Self:
        return dataclasses.replace(
            self, kinds=_require_kinds(space, "algorithm.mutation.name").kinds
        )

    def __call__(self, key: Array, genomes: Array) -> Array:
        (children, genes), space = genomes.shape, Mixed(self.kinds)
        sure_key, more_key, *keys = random.split(key, 2 + len(self.kinds))
        is_chosen = jnp.arange(genes)[None] == random.below(sure_key, genes, (children, 1))
        is_chosen |= random.uniform(more_key, genomes.shape) * genes < self.more
        parts = []
        for own_key, (kind, place) in zip(keys, space.segments, strict=True):
            own, changes = genomes[:, place], is_chosen[:, place]
            if isinstance(kind, Permutation):
                changes = changes.any(axis=1, keepdims=True)
            parts.append(jnp.where(changes, _changed(own_key, kind, own).astype(own.dtype), own))
        return jnp.hstack(parts)


def _changed(key: Array, kind: Kind, genes: Array) -> Array:
    chance, noise = random.uniform(key, genes.shape), random.normal(key, genes.shape)
    if isinstance(kind, Real):
        return genes + noise * _FINEST_STEP**chance
    if isinstance(kind, Permutation):
        moves = SwapMutation()(key, genes), InversionMutation()(key, genes)
        return jnp.where(chance[:, :1] < _SHARE_OF_SWAPS, *moves)
    cell = cell_of(mirrored(genes), kind.cells)
    if isinstance(kind, Integer):
        step = jnp.sign(noise) * jnp.ceil(abs(noise) * (kind.cells / 2) ** chance / 2)
        is_outside = (cell + step < 0) | (cell + step >= kind.cells)
        cell = jnp.clip(jnp.where(is_outside, cell - step, cell + step), 0, kind.cells - 1)
    else:
        cell = (cell + 1 + jnp.floor(chance * (kind.cells - 1))) % kind.cells
    return middle_of(cell, kind.cells)
