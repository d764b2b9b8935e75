"""A hall of fame that spans a whole run, so that no old way of playing is forgotten."""

import jax.numpy as jnp
from jax import Array


def inducted(hall: Array, entered: Array, genome: Array, generation: Array) -> tuple[Array, Array]:
    """Add a genome, in place of the member whose leaving opens the shortest gap in time.

    Args:
        hall: [members, genes], oldest first.
        entered: The generation in which each entered.
        genome: The new member.
        generation: The present one.

    Returns:
        The next `hall` and `entered`.

    >>> inducted(jnp.zeros((3, 1)), jnp.array([40, 50, 90]), jnp.ones(1), 100)[1].tolist()
    [50, 90, 100]
    """
    times = jnp.pad(jnp.append(entered, generation).astype(entered.dtype), (1, 0))
    leaving, places = jnp.argmin(times[2:] - times[:-2]), jnp.arange(len(hall))
    staying = places + (places >= leaving)
    return jnp.vstack([hall, genome[None]])[staying], times[1:][staying]
