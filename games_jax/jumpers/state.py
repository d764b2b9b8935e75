"""The state of a game of Jumpers."""

from typing import NamedTuple

from jax import Array

from games_jax.jumpers.physics import World


class JumpersState(NamedTuple):
    """One level under attack."""

    world: World
    ticks: Array
    force: Array  # of all throws so far
    score: Array
    won: Array
    done: Array
