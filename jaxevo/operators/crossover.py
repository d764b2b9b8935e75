"""Crossover: one child from each pair of parents."""

from typing import Annotated, Any, ClassVar, Protocol

import jax.numpy as jnp
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax import random
from games_jax.component import NonNegative, Share, component, static
from jaxevo.operators.network_crossover import BiasCrossover, NeuronCrossover


class Crossover(Protocol):
    """Mixes two arrays of shape [children, genes] into a third. `space` is what they encode."""

    def __call__(self, key: Array, mothers: Array, fathers: Array, space: Any = None) -> Array: ...


@component
class NoCrossover:
    """Copy the mother."""

    name: ClassVar[str] = "none"

    def __call__(self, key: Array, mothers: Array, fathers: Array, space: Any = None) -> Array:
        return mothers


@component
class UniformCrossover:
    """Take each gene from the father with probability `rate`."""

    name: ClassVar[str] = "uniform"
    rate: Share = 0.5

    def __call__(self, key: Array, mothers: Array, fathers: Array, space: Any = None) -> Array:
        return jnp.where(random.uniform(key, mothers.shape) < self.rate, fathers, mothers)


@component
class WholeGeneCrossover:
    """Take each named gene of a bit string whole from either parent. Elsewhere, it is uniform."""

    name: ClassVar[str] = "whole_genes"

    def __call__(self, key: Array, mothers: Array, fathers: Array, space: Any = None) -> Array:
        widths = getattr(space, "gene_widths", [1] * mothers.shape[1])
        from_father = random.uniform(key, (len(mothers), len(widths))) < 0.5
        return jnp.where(from_father[:, np.repeat(range(len(widths)), widths)], fathers, mothers)


@component
class KPointCrossover:
    """Start with the mother, and change parent at `points` different places between genes."""

    name: ClassVar[str] = "k_point"
    points: Annotated[int, Meta(ge=1, le=32)] = static(default=1)

    def __call__(self, key: Array, mothers: Array, fathers: Array, space: Any = None) -> Array:
        children, genes = mothers.shape
        gaps = genes - 1
        cuts = jnp.zeros((children, 0), np.int32)
        # Floyd's sampling: distinct places, with no shuffle of the whole genome.
        for last in range(max(gaps - self.points, 0), gaps):
            drawn = random.below(random.fold_in(key, last), last + 1, (children, 1))
            is_taken = (cuts == drawn).any(axis=1, keepdims=True)
            cuts = jnp.concatenate([cuts, jnp.where(is_taken, last, drawn)], axis=1)
        from_father = jnp.zeros(mothers.shape, bool)
        for cut in cuts.T:
            from_father ^= jnp.arange(genes)[None] > cut[:, None]
        return jnp.where(from_father, fathers, mothers)


@component
class BlendCrossover:
    """Draw each gene between its parents' values, with the gap widened by `alpha` at both ends."""

    name: ClassVar[str] = "blend"
    alpha: NonNegative = 0.3

    def __call__(self, key: Array, mothers: Array, fathers: Array, space: Any = None) -> Array:
        share = (1 + 2 * self.alpha) * random.uniform(key, mothers.shape) - self.alpha
        return mothers + share * (fathers - mothers)


@component
class SimulatedBinaryCrossover:
    """Draw each gene near one parent's value, and the nearer the larger `eta` is."""

    name: ClassVar[str] = "simulated_binary"
    eta: NonNegative = 15.0

    def __call__(self, key: Array, mothers: Array, fathers: Array, space: Any = None) -> Array:
        signed = random.symmetric(key, mothers.shape)
        draw = abs(signed)
        spread = jnp.where(draw < 0.5, 2 * draw, 0.5 / (1 - draw)) ** (1 / (self.eta + 1))
        return (mothers + fathers + jnp.sign(signed) * spread * (mothers - fathers)) / 2


CROSSOVERS: dict[str, type] = {
    kind.name: kind
    for kind in (
        UniformCrossover,
        KPointCrossover,
        BlendCrossover,
        SimulatedBinaryCrossover,
        NeuronCrossover,
        BiasCrossover,
        WholeGeneCrossover,
        NoCrossover,
    )
}
