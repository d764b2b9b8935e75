"""A smooth map from anywhere onto the bounds, so that a strategy can search as if there were none.

Clipping would make everything beyond a bound a plateau with a kink at its edge. Folding mirrors
the space instead, with a parabola at each turn, so an optimum on a bound becomes an ordinary
smooth one. It is the idea of pycma's `BoundTransform`, here in unit coordinates.
"""

import jax.numpy as jnp
from jax import Array

from jaxevo.genomes import Bounds, Space

_MARGIN = 0.05  # a point that is further than this inside the bounds is left as it is
_TURN = 1 + _MARGIN  # the point that lands on the bound

# A third of a gene's range. Wider samples would wrap around, and their ranks would say nothing.
WIDEST_DEVIATION = 2 / 3


def is_bounded(space: Space) -> bool:
    """Tell whether a space's genes have bounds."""
    return Bounds.of(space).low is not None


def folded(space: Space, points: Array) -> Array:
    """Return the genomes that points stand for. Without bounds, they are the points themselves.

    >>> from jaxevo.genomes import Vector
    >>> genomes = folded(Vector(3, bounds=[(0, 10)]), jnp.array([0.2, 1.05, 1.9]))
    >>> [round(gene, 3) for gene in genomes.tolist()]
    [6.0, 10.0, 6.0]
    """
    if not is_bounded(space):
        return points
    period = 4 * _TURN
    points = points - period * jnp.round(points * (1 / period))
    size = jnp.minimum(abs(points), 2 * _TURN - abs(points))
    size = jnp.where(size > 1 - _MARGIN, 1 - (_TURN - size) ** 2 * (0.25 / _MARGIN), size)
    return Bounds.of(space).from_unit(jnp.where(points < 0, -size, size))


def overshoot(points: Array) -> Array:
    """Return how far each coordinate lies past the point that lands on its bound."""
    return jnp.maximum(abs(points) - _TURN, 0)


def unfolded(space: Space, genomes: Array) -> Array:
    """Return the points nearest to the centre that stand for these genomes."""
    if not is_bounded(space):
        return genomes
    points = Bounds.of(space).to_unit(genomes)
    gap = jnp.maximum(1 - abs(points), 0)
    curved = jnp.sign(points) * (_TURN - 2 * jnp.sqrt(_MARGIN * gap))
    return jnp.where(gap < _MARGIN, curved, points)
