"""What a Flappy episode remembers, and the world's measures in pixels."""

from typing import NamedTuple

from jax import Array

from games_jax.course import Course

TICKS_PER_SECOND = 60
# In these parts of a pixel, whole settings keep every position whole, so float32 never rounds.
X_PARTS, Y_PARTS = TICKS_PER_SECOND, TICKS_PER_SECOND**2

WIDTH, GROUND = 910, 610
BIRD_X, BIRD_RADIUS = 150, 18
PIPE_WIDTH = 90


class FlappyState(NamedTuple):
    """One episode, between two ticks. y points down. A crash leaves it as before that tick."""

    course: Course  # heights are the gaps' centres
    bird_index: Array
    fine_y: Array  # in Y_PARTS
    fine_velocity: Array  # in Y_PARTS a tick
    fine_target_x: Array  # in X_PARTS
    ticks: Array
    score: Array  # pipes passed
    won: Array
    done: Array

    @property
    def y(self) -> Array:
        """The bird's centre, in pixels."""
        return self.fine_y * (1 / Y_PARTS)

    @property
    def velocity(self) -> Array:
        """The bird's speed downward, in pixels a second."""
        return self.fine_velocity * (TICKS_PER_SECOND / Y_PARTS)

    @property
    def target_x(self) -> Array:
        """The right edge of the first pipe not yet passed, in pixels."""
        return self.fine_target_x * (1 / X_PARTS)
