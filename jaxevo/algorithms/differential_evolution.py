"""Differential evolution, in JADE's current-to-best form (Zhang and Sanderson, 2009)."""

from typing import Annotated, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax import random
from games_jax.component import Positive, component, static
from jaxevo.genomes import Bounds, Space, first_genomes
from jaxevo.operators import best_first
from jaxevo.operators.selection import top_count

_CROSSOVER_RATES = (0.1, 0.95)  # for genes that act alone, and for genes that act together


class PopulationState(NamedTuple):
    """The individuals that have held their places. NaN is the fitness of one not yet scored."""

    space: Space
    genomes: Array
    fitness: Array


@component
class DifferentialEvolution:
    """Each individual tries a move toward one of the `top`, plus the difference of two others.

    It keeps the move unless that is worse. Nobody is scored twice, so luck can last.
    """

    name: ClassVar[str] = "differential_evolution"

    weight: Positive = 0.65
    top: Annotated[float, Meta(gt=0, le=1)] = static(default=0.2)

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> PopulationState:
        return PopulationState(
            space,
            first_genomes(key, space, population, start),
            jnp.full(population, np.nan, np.float32),
        )

    def ask(self, key: Array, state: PopulationState) -> Array:
        leader_key, pair_key, weight_key, rate_key, mask_key, gene_key = random.split(key, 6)
        bounds, (count, genes) = Bounds.of(state.space), state.genomes.shape
        points = bounds.to_unit(state.genomes)
        leaders = best_first(state.fitness)[
            random.below(leader_key, top_count(self.top, count), (count,))
        ]
        one, other = points[random.below(pair_key, count, (2, count))]
        weight = self.weight * (1 + 0.4 * random.symmetric(weight_key, (count, 1)))
        moved = bounds.from_unit(points + weight * (points[leaders] - points + one - other))
        rate = jnp.where(random.uniform(rate_key, (count, 1)) < 0.5, *_CROSSOVER_RATES)
        moves = random.uniform(mask_key, (count, genes)) < rate
        moves |= jnp.arange(genes)[None] == random.below(gene_key, genes, (count, 1))
        return jnp.where(moves & jnp.isfinite(state.fitness).any(), moved, state.genomes)

    def tell(self, state: PopulationState, genomes: Array, fitness: Array) -> PopulationState:
        wins = jnp.isfinite(fitness) & ~(fitness < state.fitness)
        return PopulationState(
            state.space,
            jnp.where(wins[:, None], genomes, state.genomes),
            jnp.where(wins, fitness, state.fitness),
        )

    def candidate(self, state: PopulationState) -> Array:
        return state.genomes[best_first(state.fitness)[0]]
