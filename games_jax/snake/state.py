"""What a Snake episode remembers, and the board's coordinates."""

from typing import NamedTuple

from jax import Array

UP, DOWN, RIGHT, LEFT = range(4)
START_LENGTH = 3

Lines = tuple[Array, ...]


class Cell(NamedTuple):
    """A place on the board. The origin is at the top left, and y points down."""

    x: Array
    y: Array

    def moved(self, direction: Array) -> "Cell":
        """Return the neighbouring cell."""
        dx, dy = unit_step(direction)
        return Cell(self.x + dx, self.y + dy)


def unit_step(direction: Array) -> tuple[Array, Array]:
    """Return the change in x and in y that one move makes."""
    across = direction >> 1
    sign = 2 * (direction & 1) - 1
    return -sign & -across, sign & (across - 1)


class SnakeState(NamedTuple):
    """One episode. `lines` and `trail` are the body, packed as `body.py` describes."""

    key: Array
    lines: Lines
    trail: Array
    head: Cell
    tail: Cell
    food: Cell
    heading: Array
    score: Array  # apples eaten
    moves: Array  # attempted, a fatal one included
    hunger: Array  # moves since the last apple
    food_distance: Array  # summed over moves; kept only for the fitness that needs it
    dead: Array
    won: Array
    done: Array
