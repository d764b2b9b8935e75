"""Mating: who breeds with whom, for each place in the next generation."""

from typing import Annotated

import jax.numpy as jnp
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax import SettingError, random
from games_jax.component import component, static
from jaxevo.operators.ranking import is_valid
from jaxevo.operators.selection import Selection, TruncationSelection, reach_of, select_parents

Parts = Annotated[int, Meta(ge=0, le=1_000_000)]
_BEST_PAIR, _SELECTED, _ANYONE, _COPIES = range(4)


@component
class Mating:
    """The proportions in which a GA divides its children among four ways of choosing parents.

    The proportions are whole numbers, and the children fill the population in the order below.

    Attributes:
        best_pair: The proportion bred from the two best individuals, either of which may be the
            mother.
        selected: The proportion bred from two parents that the selection operator draws.
        anyone: The proportion bred from two parents drawn uniformly from the whole population.
        copies: The proportion that have a single selected parent, and so no crossover.
        twins: Whether each pair of parents has two complementary children, of which one gets the
            genes that the other does not.

    >>> import jax
    >>> mating, ranked = Mating(best_pair=1, selected=0), -jnp.arange(5.0)
    >>> mothers, fathers = mating(jax.random.key(0), TruncationSelection(), ranked)
    >>> (mothers + fathers).tolist()
    [1, 1, 1, 1, 1]
    """

    best_pair: Parts = static(default=0)
    selected: Parts = static(default=1)
    anyone: Parts = static(default=0)
    copies: Parts = static(default=0)
    twins: bool = static(default=False)

    def __post_init__(self) -> None:
        if not (self.best_pair or self.selected or self.anyone or self.copies):
            raise SettingError("selected", "this, best_pair, anyone or copies must be above 0")

    def reach(self, selection: Selection, population: int) -> int:
        """Return how many of the best can become parents."""
        if self.anyone:
            return population
        return max(reach_of(selection, population), min(2, population) if self.best_pair else 0)

    def __call__(
        self, key: Array, selection: Selection, ranked_fitness: Array, elites: int = 0
    ) -> Array:
        """Return the ranks of mothers and fathers, as [2, population].

        The first `elites` places take no part in the proportions.
        """
        population = len(ranked_fitness)
        kinds = self._kinds(population, elites)
        parents = select_parents(selection, key, ranked_fitness, population)
        coin_key, anyone_key = random.split(random.fold_in(key, population), 2)
        if self.best_pair:
            coin = random.below(coin_key, 2, (population,))
            has_second = is_valid(ranked_fitness[1:2]).any()
            pair = jnp.stack([coin, 1 - coin]) * has_second
            parents = jnp.where(kinds == _BEST_PAIR, pair, parents)
        if self.anyone:
            drawn = TruncationSelection(1)(anyone_key, ranked_fitness, 2 * population)
            parents = jnp.where(kinds == _ANYONE, drawn.reshape(2, -1), parents)
        if self.copies:
            parents = jnp.where(kinds == _COPIES, parents[:1], parents)
        if self.twins:
            places = jnp.arange(population)[None]
            is_second = (places % 2 == 1) & (places > elites)
            parents = jnp.where(is_second, jnp.roll(parents[::-1], 1, axis=1), parents)
        return parents

    def _kinds(self, population: int, elites: int) -> Array:
        shares = np.cumsum([self.best_pair, self.selected, self.anyone, self.copies])
        ends = elites + np.round(shares / shares[-1] * (population - elites)).astype(int)
        places = jnp.arange(population)[None]
        return sum((places >= end for end in ends[:-1]), jnp.zeros_like(places))
