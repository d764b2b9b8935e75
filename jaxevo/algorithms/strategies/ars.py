"""Augmented random search."""

import dataclasses
from typing import Annotated, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax.component import component, static
from jaxevo.algorithms.strategies.open_es import OpenES
from jaxevo.algorithms.strategies.strategy import weighted_sum
from jaxevo.genomes import Space
from jaxevo.operators.ranking import best_first, comparable_by_value


@component
class ARS(OpenES):
    """Augmented random search (ARS).

    It tries each random direction both forward and backward, and steps along the best directions.
    Each is weighted by the difference between its two fitness values, divided by the standard
    deviation of all the values that are used. With `policy.normalise = "running"` this is the
    paper's V2-t, and otherwise its V1-t.

    It also takes all the settings of `OpenES`, but its default `optimiser` is "sgd".

    Attributes:
        top: The fraction of the directions that are used for the step. They are ranked by the
            better of their two fitness values.

    Mania, Guy and Recht (2018), "Simple random search provides a competitive approach to
    reinforcement learning".
    """

    name: ClassVar[str] = "ars"

    _: dataclasses.KW_ONLY
    optimiser: str = static(default="sgd")
    top: Annotated[float, Meta(gt=0, le=1)] = static(default=0.5)

    def population_for(self, space: Space, population: int) -> int:
        return population + population % 2

    def _gradient(self, steps: Array, fitness: Array, sigma: Array) -> Array:
        directions = len(fitness) // 2
        # In an odd population, the last sample of the first half has no opposite.
        values = _on_one_scale(fitness)
        forward, backward = values[:directions], values[len(values) - directions :]
        used = max(round(self.top * directions), 1)
        best = best_first(jnp.maximum(forward, backward))[:used]
        deviation = jnp.std(jnp.stack([forward[best], backward[best]]))
        gains = (forward - backward)[best] / (used * jnp.where(deviation > 0, deviation, 1))
        weights = jnp.zeros(directions).at[best].set(gains)
        return weighted_sum(weights, steps[:directions]) * (1 / sigma)  # rounded as in OpenES


def _on_one_scale(fitness: Array) -> Array:
    """Map fitness into [-1/2, 1/2], so that no sum overflows. Failures get -1, and infinity 1."""
    # The reciprocal of a wider span could be rounded to zero.
    fitness = comparable_by_value(fitness) / 16
    is_finite = jnp.isfinite(fitness)
    lowest = jnp.min(fitness, where=is_finite, initial=np.inf)
    highest = jnp.max(fitness, where=is_finite, initial=-np.inf)
    middle, span = (lowest + highest) / 2, highest - lowest
    scaled = jnp.where(span > 0, (fitness - middle) / span, 0)
    return jnp.where(is_finite, scaled, jnp.sign(fitness))
