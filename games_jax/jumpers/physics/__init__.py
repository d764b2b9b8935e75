"""Rigid boxes and circles in two dimensions, for one world.

`collision` compares two bodies, and `solver` corrects one contact. A CPU goes through them by the
schedule in `sequential`, and a GPU by the one in `simultaneous`.
"""

from games_jax.jumpers.physics.bodies import Bodies, Shapes
from games_jax.jumpers.physics.world import Rules, World, advance, new_world

__all__ = ["Bodies", "Rules", "Shapes", "World", "advance", "new_world"]
