"""What a CartPole episode remembers."""

from typing import NamedTuple

from jax import Array


class CartPoleState(NamedTuple):
    """One episode, in metres, radians and seconds."""

    position: Array
    velocity: Array
    angle: Array
    spin: Array
    score: Array  # steps played, the last one included
    won: Array
    done: Array
