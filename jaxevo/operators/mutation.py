"""Mutation: a random change to a child's genes.

Where genes have bounds, an algorithm hands them over in unit coordinates, in which each runs from
-1 to 1, and brings the result back within the bounds. Bits are handed over as 0 and 1.
"""

import abc
import math
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import jax.numpy as jnp
from jax import Array

from games_jax import SettingError, random
from games_jax.component import NonNegative, Positive, Share, component, static
from games_jax.game import name_of
from games_jax.native import cpu_barrier
from jaxevo.genomes import BitString, Space
from jaxevo.operators.precision import as_wide_as, sigma_range

_CHILDREN_THAT_SHARE_NOISE, _FEWEST_GENES_THAT_SHARE_NOISE = 8, 400


@runtime_checkable
class Mutation(Protocol):
    """A mutation operator: a `component` that makes random changes to genomes.

    Genes with bounds are passed to it scaled to run from -1 to 1, and bits as 0 and 1.
    """

    def __call__(self, key: Array, genomes: Array) -> Array:
        """Return the mutated genomes. The input and the result have the shape [children, genes]."""


@runtime_checkable
class GeneWiseMutation(Protocol):
    """A mutation that changes each gene independently. The GA's `restart_below` needs one."""

    def changed(self, key: Array, genomes: Array) -> Array:
        """Return the genomes with every gene mutated, whatever the mutation rate."""


@runtime_checkable
class AdaptiveMutation(Protocol):
    """A mutation whose strategy parameters, such as step sizes, belong to each individual.

    A child inherits its mother's parameters, and survivors keep theirs, so selection acts on the
    parameters too. A random genome starts with those from `init`. An adaptive mutation is a
    `component` with a `mutate` method in place of `__call__`.
    """

    def init(self, genes: int) -> Any:
        """Return one individual's initial strategy parameters, as any pytree of arrays."""

    def mutate(self, key: Array, genomes: Array, parameters: Any) -> tuple[Array, Any]:
        """Return the mutated genomes, of shape [children, genes], and their new parameters.

        Each leaf of `parameters` has a row for each child, and must keep its shape.
        """


@runtime_checkable
class SuccessRule(Protocol):
    """An `AdaptiveMutation` that adapts to its children's success, as the one-fifth rule does."""

    def adapt(self, parameters: Any, parent_fitness: Array, fitness: Array) -> Any:
        """Return the children's updated parameters, given their mothers' fitness and their own.

        Every array has a row for each child. A failed individual has a fitness of minus infinity.
        """


class _ForRealGenes:
    def suited_to(self, game: object, space: Space) -> Self:
        if isinstance(space, BitString):
            raise SettingError(
                "algorithm.mutation.name",
                f'the genome is bits, and "{name_of(self)}" is for real genes. Choose "flip"',
            )
        return self


@component
class _GeneMutation(abc.ABC):
    """Changes each gene with probability `rate`."""

    rate: Share = 0.1

    @abc.abstractmethod
    def changed(self, key: Array, genomes: Array) -> Array: ...

    def __call__(self, key: Array, genomes: Array) -> Array:
        choice_key, change_key = random.split(key, 2)
        chosen = random.uniform(choice_key, genomes.shape) < self.rate
        return jnp.where(chosen, self.changed(change_key, genomes), genomes)


@component
class FlipMutation(_GeneMutation):
    """Bit-flip mutation, for genes that are 0 or 1.

    Attributes:
        rate: The probability that each bit flips.

    >>> import jax
    >>> FlipMutation(rate=1)(jax.random.key(0), jnp.array([[0.0, 1.0]])).tolist()
    [[1.0, 0.0]]
    """

    name: ClassVar[str] = "flip"
    rate: Share = 0.02

    def suited_to(self, game: object, space: Space) -> Self:
        if not isinstance(space, BitString):
            raise SettingError(
                "algorithm.mutation.name", '"flip" is for bits. Choose another, such as gaussian'
            )
        return self

    def changed(self, key: Array, genomes: Array) -> Array:
        return 1 - genomes


@component
class _ScaledMutation(_GeneMutation, _ForRealGenes):
    scale: NonNegative = 0.3


@component
class GaussianMutation(_ScaledMutation):
    """Gaussian mutation, which adds normal noise to some of the genes.

    In genomes of 400 genes or more, it saves time by drawing the magnitude of each gene's noise
    once for every eight children, since few of the eight will mutate that gene. Each child still
    chooses its own genes and signs, so the children's changes are uncorrelated, and each child on
    its own gets a standard Gaussian mutation.

    Attributes:
        rate: The probability that each gene changes.
        scale: The standard deviation of the noise. With bounds, it is measured in units of half a
            gene's range.
    """

    name: ClassVar[str] = "gaussian"

    def changed(self, key: Array, genomes: Array) -> Array:
        return genomes + self.scale * as_wide_as(genomes, random.normal(key, genomes.shape))

    def __call__(self, key: Array, genomes: Array) -> Array:
        is_long = genomes.ndim == 2 and genomes.shape[1] >= _FEWEST_GENES_THAT_SHARE_NOISE
        if not is_long or type(self).changed is not GaussianMutation.changed:
            return super().__call__(key, genomes)
        (choice_key, size_key), (children, genes) = random.split(key, 2), genomes.shape
        groups = math.ceil(children / _CHILDREN_THAT_SHARE_NOISE)
        sizes = cpu_barrier(as_wide_as(genomes, random.normal(size_key, (groups, genes))))
        sizes = jnp.repeat(sizes, _CHILDREN_THAT_SHARE_NOISE, axis=0)[:children]
        luck = random.symmetric(choice_key, genomes.shape)
        changed = genomes + self.scale * jnp.where(luck > 0, sizes, -sizes)
        return jnp.where(abs(luck) < self.rate, changed, genomes)


@component
class UniformMutation(_ScaledMutation):
    """Add uniform noise to some of the genes.

    Attributes:
        rate: The probability that each gene changes.
        scale: The noise lies between `-scale` and `scale`. With bounds, it is measured in units of
            half a gene's range.
    """

    name: ClassVar[str] = "uniform"

    def changed(self, key: Array, genomes: Array) -> Array:
        return genomes + self.scale * _symmetric(key, genomes)


@component
class ResetMutation(_ScaledMutation):
    """Replace some of the genes by uniform random values.

    Attributes:
        rate: The probability that each gene changes.
        scale: A new value lies between `-scale` and `scale`. With bounds, a scale of 1 covers the
            gene's whole range.
    """

    name: ClassVar[str] = "reset"

    def changed(self, key: Array, genomes: Array) -> Array:
        return self.scale * _symmetric(key, genomes)


@component
class MultiplicativeMutation(_ScaledMutation):
    """Multiply some of the genes by a random factor near 1.

    Attributes:
        rate: The probability that each gene changes.
        scale: The factor is uniform between 1 - `scale` and 1 + `scale`.
        jitter: The half-width of a second uniform draw, which is added to the factor and makes its
            extremes rarer.
    """

    name: ClassVar[str] = "multiplicative"
    jitter: NonNegative = 0.0

    def changed(self, key: Array, genomes: Array) -> Array:
        first, second = (_symmetric(key, genomes) for key in random.split(key, 2))
        return genomes * (1 + self.scale * first + self.jitter * second)


@component
class SelfAdaptiveMutation(_ForRealGenes):
    """Self-adaptive Gaussian mutation, in which each individual inherits its own step size.

    The step size is multiplied by a log-normal factor, and then used to add normal noise to every
    gene. A child that does well therefore passes on the step size that produced it. The strategy
    parameters are the step sizes, of shape [children, 1], or [children, genes] with `per_gene`.

    Attributes:
        scale: The initial step size, which is the standard deviation of the noise.
        learning_rate: A multiplier of the usual learning rate τ, the standard deviation of the
            factor's logarithm. For n genes and one step size, τ is 1 / sqrt(n). With `per_gene`, it
            is 1 / sqrt(2 n) for a factor that all genes share, and 1 / sqrt(2 sqrt(n)) for each
            gene's own factor.
        per_gene: Whether each gene has its own step size. This suits genes of different scales, but
            needs a larger population.

    Schwefel (1981), "Numerical optimization of computer models".

    >>> import jax
    >>> mutation = SelfAdaptiveMutation()
    >>> sigma = jnp.stack([mutation.init(genes=3)] * 5)
    >>> genomes, sigma = mutation.mutate(jax.random.key(0), jnp.zeros((5, 3)), sigma)
    >>> genomes.shape, sigma.shape
    ((5, 3), (5, 1))
    """

    name: ClassVar[str] = "self_adaptive"
    scale: Positive = 0.3
    learning_rate: NonNegative = 1.0
    per_gene: bool = static(default=False)

    def init(self, genes: int) -> Array:
        return jnp.full(genes if self.per_gene else 1, self.scale, float)

    def mutate(self, key: Array, genomes: Array, parameters: Array) -> tuple[Array, Array]:
        shared_key, own_key, noise_key = random.split(key, 3)
        children, genes = genomes.shape
        shared = as_wide_as(genomes, random.normal(shared_key, (children, 1)))
        if self.per_gene:
            own = as_wide_as(genomes, random.normal(own_key, genomes.shape))
            change = shared / math.sqrt(2 * genes) + own / math.sqrt(2 * math.sqrt(genes))
        else:
            change = shared / math.sqrt(genes)
        sigma = jnp.clip(parameters * jnp.exp(self.learning_rate * change), *sigma_range())
        return genomes + sigma * random.normal(noise_key, genomes.shape), sigma


def _symmetric(key: Array, genomes: Array) -> Array:
    return as_wide_as(genomes, random.symmetric(key, genomes.shape))
