"""An algorithm: the cross-entropy method (Rubinstein, 1999)."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxevo import component, static
from jaxevo.genomes import Space


@component
class CrossEntropy:
    """Fit a normal distribution to the best `elites`, with `noise` against shrinking too soon."""

    elites: int = static(default=8)
    noise: float = 0.02

    def init(self, key: Array, space: Space, population: int, start: Array | None = None) -> Any:
        mean = space.init(key) if start is None else start
        return {"mean": mean, "sigma": jnp.ones(space.genes), "shape": (population, space.genes)}

    def ask(self, key: Array, state: Any) -> Array:
        return state["mean"][None] + state["sigma"][None] * jax.random.normal(key, state["shape"])

    def tell(self, state: Any, genomes: Array, fitness: Array) -> Any:
        best = genomes[jnp.argsort(-fitness)[: self.elites]]
        return state | {"mean": best.mean(axis=0), "sigma": best.std(axis=0) + self.noise}

    def candidate(self, state: Any) -> Array:
        return state["mean"]
