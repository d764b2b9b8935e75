"""Operators for the GA: a mutation, one that adapts, a crossover and a selection."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxevo import component


@component
class CauchyMutation:
    """Add noise with heavy tails, which now and then makes a long jump."""

    scale: float = 0.02

    def __call__(self, key: Array, genomes: Array) -> Array:
        return genomes + self.scale * jax.random.cauchy(key, genomes.shape)


@component
class OneFifthMutation:
    """Widen the steps while over a fifth of the children beat their mothers (Rechenberg, 1973)."""

    sigma: float = 0.1

    def init(self, genes: int) -> Array:
        """Return one individual's parameters, which its children inherit."""
        return jnp.asarray(self.sigma)

    def mutate(self, key: Array, genomes: Array, sigma: Array) -> tuple[Array, Array]:
        """Return rows of children, and their parameters."""
        return genomes + sigma[:, None] * jax.random.normal(key, genomes.shape), sigma

    def adapt(self, sigma: Array, parent_fitness: Array, fitness: Array) -> Array:
        """Change the parameters, now that the children have been scored."""
        return sigma * jnp.where(jnp.mean(fitness > parent_fitness) > 1 / 5, 1.2, 1 / 1.2)


@component
class ArithmeticCrossover:
    """Put each child at a random point on the line between its parents."""

    def __call__(self, key: Array, mothers: Array, fathers: Array, space: Any = None) -> Array:
        return mothers + jax.random.uniform(key, (len(mothers), 1)) * (fathers - mothers)


@component
class ExponentialSelection:
    """Make each rank `decay` times as likely as the one before. The fitness comes best first."""

    decay: float = 0.9

    def __call__(self, key: Array, ranked_fitness: Array, count: int) -> Array:
        log_odds = jnp.arange(len(ranked_fitness)) * jnp.log(self.decay)
        return jax.random.categorical(key, log_odds, shape=(count,))
