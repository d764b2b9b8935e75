"""A search for rough landscapes in a few genes: look everywhere, then ever closer to the best."""

import dataclasses
from typing import Annotated, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from msgspec import Meta

from games_jax import random
from games_jax.component import Count, Positive, component, static
from jaxevo.algorithms.real_genes import RealGenesOnly
from jaxevo.algorithms.state import as_start, state_class
from jaxevo.genomes import Bounds, Space, random_genomes
from jaxevo.operators.ranking import best_first, eligible_count, is_valid


@state_class
class ZoomState:
    """The best genomes so far, best first.

    Attributes:
        space: The genomes to search among.
        population: The number of genomes in a generation.
        genomes: [keep, genes].
        fitness: [keep]. It is NaN in a place that is not yet filled.
        generation: Counts from the first generation with a valid fitness. A start sets it past
            the survey.
    """

    space: Space
    population: int = static()
    genomes: Array
    fitness: Array
    generation: Array


@component
class Zoom(RealGenesOnly):
    """A search that surveys the space at random, and then samples around the best genomes so far.

    It is meant for rugged landscapes with few genes. No single step size suits such a landscape, so
    each sample draws its own standard deviation, log-uniformly between `nearest` and `furthest`.
    The best genomes are never scored again, so it does not suit a noisy problem.

    If the run starts from a genome, the search scores that genome and samples around it at once. It
    then makes the survey only if all of the first generation fails.

    Attributes:
        survey: The number of generations of random genomes at the start.
        keep: The number of best genomes to sample around. The better ones are chosen more often.
        nearest: The smallest standard deviation. With bounds, it is measured in units of half a
            gene's range.
        furthest: The largest standard deviation, in the same unit.
    """

    name: ClassVar[str] = "zoom"
    is_row_wise: ClassVar[bool] = True

    survey: Count = 3
    keep: Annotated[int, Meta(ge=1, le=65_536)] = static(default=10)
    nearest: Positive = 0.005
    furthest: Positive = 0.1

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> ZoomState:
        genome = as_start(space, jnp.zeros(space.genes) if start is None else start)
        return ZoomState(
            space=space,
            population=population,
            genomes=lax.broadcast(genome, (self.keep,)),
            fitness=jnp.full(self.keep, np.nan, float),
            generation=jnp.int32(0 if start is None else self.survey),
        )

    def ask(self, key: Array, state: ZoomState) -> Array:
        survey_key, nearby_key = random.split(key, 2)
        return lax.cond(
            state.generation < self.survey,
            lambda: random_genomes(survey_key, state.space, state.population),
            lambda: self._nearby(nearby_key, state),
        )

    def tell(self, state: ZoomState, genomes: Array, fitness: Array) -> ZoomState:
        fitness = jnp.concatenate([state.fitness, jnp.asarray(fitness, float)])
        genomes = jnp.concatenate([state.genomes, jnp.asarray(genomes, float)])
        kept = best_first(fitness)[: self.keep]
        return dataclasses.replace(
            state,
            genomes=genomes[kept],
            fitness=fitness[kept],
            generation=jnp.where(is_valid(fitness).any(), state.generation + 1, 0),
        )

    def candidate(self, state: ZoomState) -> Array:
        return state.genomes[0]

    def _nearby(self, key: Array, state: ZoomState) -> Array:
        parent_key, reach_key, noise_key = random.split(key, 3)
        bounds, count = Bounds.of(state.space), state.population
        places = eligible_count(state.fitness) * random.uniform(parent_key, (count,)) ** 2
        parents = state.genomes[places.astype(np.int32)]
        exponents = random.uniform(reach_key, (count, 1)).astype(float)
        deviations = self.nearest * (self.furthest / self.nearest) ** exponents
        noise = deviations * random.normal(noise_key, parents.shape)
        genomes = bounds.from_unit(bounds.to_unit(parents) + noise)
        # Only a start leads here with nothing scored.
        return genomes.at[0].set(jnp.where(is_valid(state.fitness[0]), genomes[0], parents[0]))
