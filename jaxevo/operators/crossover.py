"""Crossover: one child from each pair of parents."""

from typing import Annotated, Any, ClassVar, Protocol, runtime_checkable

import jax.numpy as jnp
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax import random
from games_jax.component import NonNegative, Share, component, static
from jaxevo.genomes import BitString, Space
from jaxevo.operators.precision import as_wide_as


@runtime_checkable
class Crossover(Protocol):
    """A crossover operator: a `component` that combines the genes of two parents into a child."""

    def __call__(self, key: Array, mothers: Array, fathers: Array, space: Space) -> Array:
        """Return one child for each pair of parents.

        The parents and the result have the shape [children, genes], and are genomes of `space`.
        """


@component
class NoCrossover:
    """Make each child a copy of its mother, so that only mutation changes it."""

    name: ClassVar[str] = "none"

    def __call__(self, key: Array, mothers: Array, fathers: Array, space: Any = None) -> Array:
        return mothers


@component
class UniformCrossover:
    """Uniform crossover: take each gene from either parent, independently of the others.

    Attributes:
        rate: The probability that a gene comes from the father.

    Syswerda (1989), "Uniform crossover in genetic algorithms".

    >>> import jax
    >>> UniformCrossover(rate=1)(jax.random.key(0), jnp.zeros((1, 3)), jnp.ones((1, 3))).tolist()
    [[1.0, 1.0, 1.0]]
    """

    name: ClassVar[str] = "uniform"
    rate: Share = 0.5

    def __call__(self, key: Array, mothers: Array, fathers: Array, space: Any = None) -> Array:
        return jnp.where(random.uniform(key, mothers.shape) < self.rate, fathers, mothers)


@component
class WholeGeneCrossover:
    """Uniform crossover that keeps together the bits that encode one number.

    In a bit string that encodes several numbers, all the bits of each number come from the same
    parent, and either parent is equally likely. For any other genome, this is plain uniform
    crossover.
    """

    name: ClassVar[str] = "whole_genes"

    def __call__(self, key: Array, mothers: Array, fathers: Array, space: Any = None) -> Array:
        if not isinstance(space, BitString):
            return UniformCrossover()(key, mothers, fathers)
        widths = space.gene_widths
        from_father = random.uniform(key, (len(mothers), len(widths))) < 0.5
        return jnp.where(from_father[:, np.repeat(range(len(widths)), widths)], fathers, mothers)


@component
class KPointCrossover:
    """K-point crossover: copy the mother's genes, and switch parent at each random cut point.

    Attributes:
        points: The number of distinct cut points. A genome that is too short for that many is cut
            between every two genes.

    De Jong (1975), "An analysis of the behavior of a class of genetic adaptive systems".

    >>> import jax
    >>> KPointCrossover(2)(jax.random.key(0), jnp.zeros((1, 3)), jnp.ones((1, 3))).tolist()
    [[0.0, 1.0, 0.0]]
    """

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
    """Blend crossover (BLX-alpha): draw each gene uniformly from around its parents' values.

    Attributes:
        alpha: How far beyond either parent's value a gene may lie, as a fraction of the distance
            between the two values.

    Eshelman and Schaffer (1993), "Real-coded genetic algorithms and interval-schemata".
    """

    name: ClassVar[str] = "blend"
    alpha: NonNegative = 0.3

    def __call__(self, key: Array, mothers: Array, fathers: Array, space: Any = None) -> Array:
        draw = as_wide_as(mothers, random.uniform(key, mothers.shape))
        share = (1 + 2 * self.alpha) * draw - self.alpha
        return mothers + share * (fathers - mothers)


@component
class SimulatedBinaryCrossover:
    """Simulated binary crossover (SBX): draw each gene from near either parent's value.

    Attributes:
        eta: The distribution index. The larger it is, the nearer a gene lies to a parent's.

    Deb and Agrawal (1995), "Simulated binary crossover for continuous search space".
    """

    name: ClassVar[str] = "simulated_binary"
    eta: NonNegative = 15.0

    def __call__(self, key: Array, mothers: Array, fathers: Array, space: Any = None) -> Array:
        signed = as_wide_as(mothers, random.symmetric(key, mothers.shape))
        draw = abs(signed)
        spread = jnp.where(draw < 0.5, 2 * draw, 0.5 / (1 - draw)) ** (1 / (self.eta + 1))
        return (mothers + fathers + jnp.sign(signed) * spread * (mothers - fathers)) / 2
