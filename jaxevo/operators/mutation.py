"""Mutation: a random change to a share of the genes."""

import abc
from typing import ClassVar, Protocol

import jax.numpy as jnp
from jax import Array

from games_jax import random
from games_jax.component import NonNegative, Share, component


class Mutation(Protocol):
    """Changes an array of genes, of any shape."""

    def changed(self, key: Array, genomes: Array) -> Array:
        """Return what each gene becomes if it is chosen."""

    def __call__(self, key: Array, genomes: Array) -> Array: ...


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
    """Flip a bit, which is a gene of 0 or 1."""

    name: ClassVar[str] = "flip"
    rate: Share = 0.02

    def changed(self, key: Array, genomes: Array) -> Array:
        return 1 - genomes


@component
class _ScaledMutation(_GeneMutation):
    scale: NonNegative = 0.3


@component
class GaussianMutation(_ScaledMutation):
    """Add normal noise with deviation `scale`."""

    name: ClassVar[str] = "gaussian"

    def changed(self, key: Array, genomes: Array) -> Array:
        return genomes + self.scale * random.normal(key, genomes.shape)


@component
class UniformMutation(_ScaledMutation):
    """Add uniform noise between -`scale` and `scale`."""

    name: ClassVar[str] = "uniform"

    def changed(self, key: Array, genomes: Array) -> Array:
        return genomes + self.scale * random.symmetric(key, genomes.shape)


@component
class ResetMutation(_ScaledMutation):
    """Replace by a uniform value between -`scale` and `scale`."""

    name: ClassVar[str] = "reset"

    def changed(self, key: Array, genomes: Array) -> Array:
        return self.scale * random.symmetric(key, genomes.shape)


@component
class MultiplicativeMutation(_ScaledMutation):
    """Multiply by a uniform factor between 1 - `scale` and 1 + `scale`.

    `jitter` adds a second uniform draw to the factor, which makes its extremes rarer.
    """

    name: ClassVar[str] = "multiplicative"
    jitter: NonNegative = 0.0

    def changed(self, key: Array, genomes: Array) -> Array:
        first, second = (random.symmetric(key, genomes.shape) for key in random.split(key, 2))
        return genomes * (1 + self.scale * first + self.jitter * second)


MUTATIONS: dict[str, type] = {
    kind.name: kind
    for kind in (
        GaussianMutation,
        UniformMutation,
        ResetMutation,
        MultiplicativeMutation,
        FlipMutation,
    )
}
