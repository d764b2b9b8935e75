"""Rigid boxes and circles in two dimensions, for one world.

It is written as loops over the contacts that there are, not as arrays over those that there might
be. On a CPU the loops compile to one native function, and a world pays only for what moves.
"""

from games_jax.jumpers.physics.bodies import Bodies, Shapes
from games_jax.jumpers.physics.world import Rules, World, advance, new_world

__all__ = ["Bodies", "Rules", "Shapes", "World", "advance", "new_world"]
