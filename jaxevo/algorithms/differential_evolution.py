"""Differential evolution, in JADE's current-to-pbest form."""

from typing import Annotated, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from msgspec import Meta

from games_jax import random
from games_jax.component import Positive, component, static
from games_jax.native import cpu_barrier
from jaxevo.algorithms.real_genes import RealGenesOnly
from jaxevo.algorithms.state import as_start
from jaxevo.genomes import Bounds, Space, first_genomes, random_genomes
from jaxevo.operators.ranking import best_first, comparable, eligible_count, is_valid, top_count

_CROSSOVER_RATES = (0.1, 0.95)  # for genes that act alone, and for genes that act together
_DITHER = 0.4
_LEAST_DONORS = 4


class PopulationState(NamedTuple):
    """The individuals that have held their places.

    Attributes:
        space: The genomes to search among.
        genomes: [population, genes].
        fitness: [population]. It is NaN until a place is scored, and minus infinity for as long
            as everything that was tried there has failed.
    """

    space: Space
    genomes: Array
    fitness: Array


@component
class DifferentialEvolution(RealGenesOnly):
    """Differential evolution (DE), with current-to-pbest/1 mutation and binomial crossover.

    Each individual tries a move toward one of the best individuals, plus the difference between two
    random ones. The move applies to a few of its genes or to most of them, and the individual keeps
    the result unless it is worse. A gene that would cross a bound moves halfway to that bound
    instead. No individual is scored twice, so on a noisy problem a lucky score persists.

    Random genomes replace individuals that have failed. In a population of fewer than four, they
    also supply the missing partners for the differences.

    Attributes:
        weight: The scale factor F, which multiplies the move. Each move draws its own factor from
            within 40% of this value.
        top: The fraction p of the best individuals, toward which the moves are made.

    Zhang and Sanderson (2009), "JADE: adaptive differential evolution with optional external
    archive". JADE's parameter adaptation and its archive are left out.
    """

    name: ClassVar[str] = "differential_evolution"
    is_row_wise: ClassVar[bool] = True

    weight: Positive = 0.65
    top: Annotated[float, Meta(gt=0, le=1)] = static(default=0.2)

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> PopulationState:
        start = None if start is None else as_start(space, start)
        genomes = first_genomes(key, space, population, start)
        return PopulationState(space, genomes, jnp.full(population, np.nan, float))

    def ask(self, key: Array, state: PopulationState) -> Array:
        trial_key, fresh_key = random.split(key, 2)
        count, has_failed = len(state.genomes), state.fitness == -np.inf

        def with_stand_ins() -> Array:
            fresh = random_genomes(fresh_key, state.space, max(count, _LEAST_DONORS))
            genomes = jnp.where(has_failed[:, None], fresh[:count], state.genomes)
            return self._trials(trial_key, state, fresh.at[:count].set(genomes))

        if count < _LEAST_DONORS:
            return with_stand_ins()
        return lax.cond(
            has_failed.any(), with_stand_ins, lambda: self._trials(trial_key, state, state.genomes)
        )

    def tell(self, state: PopulationState, genomes: Array, fitness: Array) -> PopulationState:
        fitness, old_fitness = comparable(fitness), comparable(state.fitness)
        wins = is_valid(fitness) & (fitness >= old_fitness)
        genomes = jnp.where(wins[:, None], jnp.asarray(genomes, float), state.genomes)
        return PopulationState(state.space, genomes, jnp.maximum(fitness, old_fitness))

    def candidate(self, state: PopulationState) -> Array:
        return state.genomes[best_first(state.fitness)[0]]

    def _trials(self, key: Array, state: PopulationState, donors: Array) -> Array:
        """Return a trial for each place. The first donors are the individuals in those places."""
        leader_key, one_key, other_key, weight_key, crossover_key = random.split(key, 5)
        bounds, count = Bounds.of(state.space), len(state.genomes)
        top = jnp.minimum(top_count(self.top, count), eligible_count(state.fitness))
        leaders = best_first(state.fitness)[random.below(leader_key, top, (count,))]
        one = random.below(one_key, len(donors), (count,))
        other = (one + 1 + random.below(other_key, len(donors) - 1, (count,))) % len(donors)
        dither = _DITHER * random.symmetric(weight_key, (count, 1)).astype(float)
        # The barrier keeps the draws for each row out of the loop over genes.
        leaders, one, other, dither = cpu_barrier((leaders, one, other, dither))

        genomes = donors[:count]
        direction = donors[leaders] - genomes + donors[one] - donors[other]
        moved = genomes + self.weight * (1 + dither) * direction
        if bounds.low is not None:
            # Clipping could give everyone the same value, and no difference would then move it.
            clipped = bounds.clip(moved)
            moved = jnp.where(clipped == moved, moved, (genomes + clipped) / 2)

        moves = _crossover_mask(crossover_key, *genomes.shape) & is_valid(state.fitness).any()
        moves &= jnp.isfinite(moved)  # on an endless plateau, the population spreads without limit
        return jnp.where(moves, moved, genomes)


def _crossover_mask(key: Array, count: int, genes: int) -> Array:
    """Choose the genes that move: each at its row's rate, and one in any case."""
    rate_key, mask_key, gene_key = random.split(key, 3)
    rate = jnp.where(random.uniform(rate_key, (count, 1)) < 0.5, *_CROSSOVER_RATES)
    rate, sure_gene = cpu_barrier((rate, random.below(gene_key, genes, (count, 1))))
    return (random.uniform(mask_key, (count, genes)) < rate) | (
        jnp.arange(genes)[None] == sure_gene
    )
