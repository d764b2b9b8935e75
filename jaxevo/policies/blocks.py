"""Networks that are put together from small fully connected ones."""

import abc
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import random
from jaxevo.policies.actions import NetworkPolicy
from jaxevo.policies.mlp import MLP


class BlockNetwork(NetworkPolicy):
    """A network whose genome is its blocks' genomes, one after another."""

    @property
    @abc.abstractmethod
    def blocks(self) -> list[MLP]:
        """The blocks. The last one gives the outputs."""

    @property
    def genes(self) -> int:
        return sum(block.genes for block in self.blocks)

    def init(self, key: Array) -> Array:
        pairs = zip(self.blocks, random.split(key, len(self.blocks)), strict=True)
        return jnp.concatenate([block.init(own) for block, own in pairs])

    def parts(self, genome: Array) -> list[Array]:
        """Split a genome into each block's."""
        return jnp.split(genome, np.cumsum([block.genes for block in self.blocks])[:-1])

    def decode(self, genome: Array) -> list[Any]:
        pairs = zip(self.blocks, self.parts(genome), strict=True)
        return [block.decode(own) for block, own in pairs]
