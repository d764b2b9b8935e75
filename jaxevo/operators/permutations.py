"""Operators for a genome that is one permutation."""

from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import SettingError, random
from games_jax.component import Share, component
from games_jax.game import name_of
from jaxevo.genomes import Space
from jaxevo.genomes.kinds import PERMUTATION, middle_of, ranks_of
from jaxevo.genomes.mixed import Mixed


class _ForOnePermutation:
    setting: ClassVar[str] = "algorithm.mutation.name"

    def suited_to(self, game: object, space: Space) -> Self:
        if not (
            isinstance(space, Mixed) and len(space.kinds) == 1 and space.gene_kind == PERMUTATION
        ):
            raise SettingError(
                self.setting,
                f'"{name_of(self)}" is for a genome that is one Permutation. For a dict of kinds, '
                'choose "by_kind"',
            )
        return self


@component
class SwapMutation(_ForOnePermutation):
    """Swap mutation, which exchanges two random elements of a permutation.

    Attributes:
        rate: The probability that a child is mutated.
    """

    name: ClassVar[str] = "swap"
    rate: Share = 1.0

    def __call__(self, key: Array, genomes: Array) -> Array:
        places, first, last = _two_places(key, genomes, self.rate)
        sources = jnp.where(places == first, last, jnp.where(places == last, first, places))
        return jnp.take_along_axis(genomes, sources, axis=1)


@component
class InversionMutation(_ForOnePermutation):
    """Inversion mutation, which reverses a random segment of a permutation (2-opt, in a tour).

    Attributes:
        rate: The probability that a child is mutated.

    >>> InversionMutation()(jax.random.key(0), jnp.array([[0, 1]])).tolist()
    [[1, 0]]
    """

    name: ClassVar[str] = "inversion"
    rate: Share = 1.0

    def __call__(self, key: Array, genomes: Array) -> Array:
        places, first, last = _two_places(key, genomes, self.rate)
        sources = jnp.where((places >= first) & (places <= last), first + last - places, places)
        return jnp.take_along_axis(genomes, sources, axis=1)


@component
class OrderCrossover(_ForOnePermutation):
    """Order crossover (OX), for a genome that is one permutation.

    The child keeps a random segment of the mother, and gets the remaining elements in the order in
    which the father has them. Reading the father and filling the child both begin just after the
    segment, and wrap around at the end.

    Davis (1985), "Applying adaptive algorithms to epistatic domains".
    """

    name: ClassVar[str] = "order"
    setting: ClassVar[str] = "algorithm.crossover.name"

    def __call__(self, key: Array, mothers: Array, fathers: Array, space: Any = None) -> Array:
        _, first, last = _two_places(key, mothers, 1.0)
        children = jax.vmap(order_crossed)(
            ranks_of(mothers), ranks_of(fathers), first[:, 0], last[:, 0]
        )
        return middle_of(children.astype(mothers.dtype), mothers.shape[1])


def order_crossed(mother: Array, father: Array, first: Array, last: Array) -> Array:
    """Cross two permutations, keeping the mother's from `first` to `last`.

    >>> order_crossed(jnp.arange(6), jnp.array([3, 5, 0, 4, 2, 1]), 2, 3).tolist()
    [0, 4, 2, 3, 1, 5]
    """
    size = len(mother)
    places = jnp.arange(size)
    is_kept = jnp.zeros(size, bool).at[mother].set((places >= first) & (places <= last))
    in_turn = jnp.roll(father, -last - 1)
    homes = (last + jnp.cumsum(~is_kept[in_turn])) % size
    return mother.at[jnp.where(is_kept[in_turn], size, homes)].set(in_turn, mode="drop")


def _two_places(key: Array, genomes: Array, rate: Any) -> tuple[Array, Array, Array]:
    """Return all places, and two for each child. They differ if it is to change, and can."""
    (children, genes), (one_key, other_key, rate_key) = genomes.shape, random.split(key, 3)
    one = random.below(one_key, genes, (children, 1))
    other = (one + 1 + random.below(other_key, max(genes - 1, 1), (children, 1))) % genes
    other = jnp.where(random.uniform(rate_key, (children, 1)) < rate, other, one)
    return jnp.arange(genes, dtype=np.int32)[None], jnp.minimum(one, other), jnp.maximum(one, other)
