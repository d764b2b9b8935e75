"""The space of a genome that has kinds of gene: real, integer, bits, choices and permutations."""

import functools
import itertools
import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import random
from games_jax.component import component, parsed
from jaxevo.genomes.kinds import (
    DISCRETE,
    INTEGER,
    PERMUTATION,
    REAL,
    Kind,
    Real,
    kinds_from,
)


def mirrored(genes: Any) -> Any:
    """Reflect genes into the range from -1 to 1. Those within it stay exactly as they are."""
    xp = genes.__array_namespace__()
    return xp.where(abs(genes) <= 1, genes, 1 - abs((genes + 1) % 4 - 2))


@component
class Mixed:
    """Genes of one kind, or of several named ones, in a row.

    If a `Real` lacks an end, the space has no bounds, and the other genes are `mirrored`.

    >>> from jaxevo.genomes.kinds import Integer, Permutation
    >>> space = Mixed({"teeth": Integer(12, 60), "route": Permutation(3)})
    >>> space.solutions(np.array([[1, 0.3, -0.7, 0.9]]))
    [{'teeth': 60, 'route': array([1, 0, 2])}]
    """

    kinds: Any = parsed(kinds_from, default=None)

    @functools.cached_property
    def segments(self) -> list[tuple[Kind, slice]]:
        """Each kind, with its place in a genome."""
        ends = [0, *itertools.accumulate(math.prod(kind.shape) for kind in self.kinds)]
        return list(
            zip(self.kinds, itertools.starmap(slice, itertools.pairwise(ends)), strict=True)
        )

    @property
    def genes(self) -> int:
        return self.segments[-1][1].stop

    @property
    def gene_kind(self) -> str:
        """The one that the fewest algorithms can search."""
        present = {kind.gene_kind for kind in self.kinds}
        return next(kind for kind in (PERMUTATION, DISCRETE, INTEGER, REAL) if kind in present)

    @property
    def bounds(self) -> tuple[tuple[float, float], ...]:
        return () if any(map(is_open, self.kinds)) else ((-1.0, 1.0),)

    def init(self, key: Array) -> Array:
        opens = [np.full(math.prod(kind.shape), is_open(kind)) for kind in self.kinds]
        uniform, normal = (draw(key, (self.genes,)) for draw in (random.symmetric, random.normal))
        return jnp.where(np.concatenate(opens), normal, uniform)

    def values(self, genomes: Any) -> Any:
        """Return what a genome stands for, or rows of them, as an array or a dict of arrays."""
        values = {}
        for kind, place in self.segments:
            genes = genomes[..., place]
            own = kind.values(genes if self.bounds or is_open(kind) else mirrored(genes))
            values[kind.name] = own.reshape(
                (*genomes.shape[:-1], *np.ravel(kind.shape).astype(int).tolist())
            )
        return values.get("", values) if len(values) == 1 else values

    def solutions(self, genomes: np.ndarray) -> list[Any]:
        """Return what each row stands for, with single values as Python's own."""

        def listed(column: np.ndarray) -> list[Any]:
            return column.tolist() if column.ndim == 1 else list(column)

        values = self.values(genomes)
        if not isinstance(values, dict):
            return listed(values)
        rows = zip(*map(listed, values.values()), strict=True)
        return [dict(zip(values, row, strict=True)) for row in rows]

    def constants(self, genome: Any) -> dict[str, Any]:
        """Return a genome as named values."""
        values, named = self.values(np.asarray(genome)), {}
        for name, array in values.items() if isinstance(values, dict) else [("gene", values)]:
            for index, value in enumerate(array.ravel().tolist()):
                named[f"{name}_{index}" if array.ndim else name] = value
        return named


def is_open(kind: Kind) -> bool:
    """Tell whether a kind's genes have no range."""
    return isinstance(kind, Real) and not kind.is_bounded
