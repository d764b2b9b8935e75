"""How widely a space's random genomes lie. It is the unit of an algorithm's `sigma`."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import random
from jaxevo.genomes import Bounds, Space

_DRAWS = 16


def spread_of(key: Array, space: Space) -> Array:
    """Estimate the standard deviation of a random genome's genes, in unit coordinates.

    Genes that their bounds fix do not count. If all random genomes are the same, it is 1.
    """
    bounds, keys = Bounds.of(space), random.split(key, _DRAWS)

    # Welford's running variance holds one draw at a time, and genomes can be very long.
    def add_draw(index: Array, totals: tuple[Array, Array]) -> tuple[Array, Array]:
        mean, squares = totals
        offset = bounds.to_unit(jnp.asarray(space.init(keys[index]), float)) - mean
        count = jnp.asarray(index + 1, float)
        return mean + offset / count, squares + jnp.sum(offset * offset) * (1 - 1 / count)

    nothing = jnp.zeros(space.genes, float), jnp.zeros((), float)
    _, squares = lax.fori_loop(0, _DRAWS, add_draw, nothing)
    free_share = 1.0 if bounds.low is None else float(np.mean(bounds.low != bounds.high))
    variance = squares / ((_DRAWS - 1) * max(free_share * space.genes, 1))
    return jnp.where(variance > 0, jnp.sqrt(variance), 1)
