"""Putting the ships on their bases at the start of a round."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.random import Draws
from games_jax.xpilot.flight import shot_slots
from games_jax.xpilot.starts import leeway_of
from games_jax.xpilot.state import DRAWS_PER_FRAME, HEADINGS, Ships, Shots
from games_jax.xpilot.terrain import Terrain

_FIRST_DRAW = np.uint32(2**31)  # above those of the bots


def spawn(
    terrain: Terrain,
    draws: Draws,
    frame: Array,
    side: Array,
    *,
    count: int,
    movers: int,
    random_headings: bool | None,
) -> tuple[Ships, Shots]:
    """Return the ships at rest on their bases, with no shots in flight.

    Args:
        terrain: The arena.
        draws: The episode's.
        frame: When the round starts, which decides the draws that it uses.
        side: Whether the first two ships exchange their starts.
        count: How many ships there are.
        movers: How many of them are not turrets.
        random_headings: The game's setting.
    """
    options = terrain.options
    numbers = frame * DRAWS_PER_FRAME + np.arange(2 + 3 * count, dtype=np.int32)
    for_bases, for_headings, for_waits, for_shifts = jnp.split(
        _FIRST_DRAW + numbers.astype(np.uint32), [2, 2 + count, 2 + 2 * count]
    )
    base = _chosen_bases(terrain, draws.uniform(for_bases), count)
    position = jnp.concatenate([bases.position for bases in terrain.bases])[base]
    any_heading = (HEADINGS * draws.uniform(for_headings)).astype(np.int32)
    if random_headings is None:
        leeway = leeway_of(terrain)
        position += jnp.asarray(leeway.shift)[base] * _in_a_square(draws.bits(for_shifts))
        heading = jnp.asarray(leeway.headings.ravel())[base * HEADINGS + any_heading]
    elif random_headings:
        heading = any_heading.astype(np.float32)
    else:
        heading = jnp.concatenate([bases.heading for bases in terrain.bases])[base]
    if count > 1:
        exchanged = np.array([1, 0, *range(2, count)], np.int32)
        position = jnp.where(side, position[exchanged], position)
        heading = jnp.where(side, heading[exchanged], heading)

    # Turrets take a moment to aim, and do not all fire at once.
    wait = (1 + draws.uniform(for_waits) * options.fire_repeat_rate).astype(np.int32)
    ships = Ships(
        position=position,
        velocity=jnp.zeros(count, np.complex64),
        heading=heading,
        spin=jnp.zeros(count, np.float32),
        reload=jnp.where(np.arange(count) >= movers, wait, 0),
        alive=jnp.ones(count, bool),
    )
    nowhere = jnp.zeros((count, shot_slots(options)), np.complex64)
    return ships, Shots(nowhere, nowhere, jnp.full(nowhere.shape, options.shot_life, np.int32))


def _chosen_bases(terrain: Terrain, luck: Array, count: int) -> Array:
    """Return each ship's base, counting the pilot's first. Opponents take theirs in a row."""
    own, others = (len(bases.position) for bases in terrain.bases)
    pilots = (luck[:1] * own).astype(np.int32)
    in_a_row = (luck[1] * others).astype(np.int32) + np.arange(count - 1, dtype=np.int32)
    return jnp.concatenate([pilots, own + in_a_row % max(others, 1)])


def _in_a_square(word: Array) -> Array:
    """Make a point between -1 and 1 on both axes from the two halves of a random word."""
    x, y = (half.astype(np.float32) / 2**15 - 1 for half in (word >> 16, word & 0xFFFF))
    return lax.complex(x, y)
