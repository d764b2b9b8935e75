"""What a Flappy-GL episode remembers, and the world's measures in pixels."""

from typing import NamedTuple

from jax import Array

from games_jax.course import Course

WIDTH, HEIGHT = 1000, 500
FLOOR, CEILING = 50, 450
BIRD_X, BIRD_RADIUS = 250, 5
PIPE_WIDTH = 60


class FlappyGLState(NamedTuple):
    """One episode, in mid-tick: all has moved, and the bird has yet to decide. y points up."""

    course: Course  # heights are the gaps' lower edges
    y: Array
    pipe_x: Array  # the left edge of the first pipe not yet passed
    arc: Array  # moves since the last jump, or since the start
    has_jumped: Array
    distance: Array  # moves in all
    score: Array  # pipes passed
    dead: Array
    won: Array
    done: Array
