"""Spaces of genomes: how long a genome is, where it may lie, and what its genes stand for."""

from jaxevo.genomes.bounds import Bounds
from jaxevo.genomes.space import (
    BitString,
    Bounded,
    Layers,
    NamedGenes,
    Network,
    Space,
    Stepped,
    first_genomes,
    random_genomes,
)
from jaxevo.genomes.vector import Vector

__all__ = [
    "BitString",
    "Bounded",
    "Bounds",
    "Layers",
    "NamedGenes",
    "Network",
    "Space",
    "Stepped",
    "Vector",
    "first_genomes",
    "random_genomes",
]
