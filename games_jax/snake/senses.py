"""Snake's named observations, each with the controls that go with it."""

import functools
from collections.abc import Callable
from typing import Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.indexing import put, take
from games_jax.native import cpu_barrier, default_platform
from games_jax.snake import body
from games_jax.snake.state import DOWN, LEFT, RIGHT, UP, Cell, SnakeState, unit_step

RAYS = np.array([(-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0)])
_SENSES_PER_RAY = 3
_FOOD, _BODY, _WALL = range(_SENSES_PER_RAY)
# Rows follow the headings up, down, right, left. Columns: turn left, go on, turn right.
_TURNS = np.array(
    [(LEFT, UP, RIGHT), (RIGHT, DOWN, LEFT), (UP, RIGHT, DOWN), (DOWN, LEFT, UP)], np.int32
)
# Louder than the other senses, so that dodging also works where training seldom goes.
_DANGER = 3
_RAY_OF_DIRECTION = np.array([5, 1, 3, 7])


@functools.cache
def _wall_distances(size: int) -> np.ndarray:
    """Return the steps to the first cell off the board, by cell number and ray."""
    y, x = np.divmod(np.arange(size * size), size)
    place = np.stack([x, y], axis=-1)[:, None, :]
    return np.select([RAYS > 0, RAYS < 0], [size - place, place + 1], size).min(axis=-1)


@functools.cache
def _ray_at_offset(size: int) -> np.ndarray:
    """Return the ray that reaches each offset from the head, or 8 for none, flattened by rows."""
    table = np.full((2 * size, 2 * size), len(RAYS), np.uint8)
    distances = np.arange(1, size)
    for ray, (dx, dy) in enumerate(RAYS):
        table[size + dy * distances, size + dx * distances] = ray
    return table.ravel()


def rays(state: SnakeState, size: int) -> Array:
    """The original's senses: food, body and wall along eight rays that are fixed to the board."""
    head, food = state.head, state.food
    offset = (size + food.y - head.y) * 2 * size + size + food.x - head.x
    foods = take(_by_ray(np.eye(9, 8), _FOOD), take(_ray_at_offset(size), offset))
    walls = take(_by_ray(1 / _wall_distances(size), _WALL), head.y * size + head.x)
    bodies = body.nearness(state.lines, head)
    if default_platform() != "cpu":  # there a stack needs fewer kernels than writing in place
        senses = foods[_FOOD::_SENSES_PER_RAY], bodies, walls[_WALL::_SENSES_PER_RAY]
        return jnp.stack([sense[ray] for ray in range(len(RAYS)) for sense in senses])
    seen = foods + walls
    for ray, nearness in enumerate(bodies):
        seen = put(cpu_barrier(seen), jnp.int32(_SENSES_PER_RAY * ray + _BODY), nearness)
    return seen


def _by_ray(table: np.ndarray, sense: int) -> np.ndarray:
    """Widen each row, of a value for each ray, to an observation with only that sense."""
    observations = np.zeros((len(table), _SENSES_PER_RAY * len(RAYS)), np.float32)
    observations[:, sense::_SENSES_PER_RAY] = table
    return observations


@functools.cache
def _fixed_view(size: int) -> np.ndarray:
    """Return the relative senses that depend on cell and heading alone, a row for each pair."""
    walls = _wall_distances(size)[:, _RAY_OF_DIRECTION[_TURNS]]
    parities = 2 * (walls[..., :2] % 2) - 1
    across = np.broadcast_to([[-1], [-1], [1], [1]], (size * size, 4, 1))
    return np.concatenate([walls == 1, parities, across], axis=-1, dtype=np.float32).reshape(-1, 6)


def relative(state: SnakeState, size: int) -> Array:
    """Our senses, which turn with the snake. docs/snake.md lists them in order."""
    head, heading = state.head, state.heading
    fixed = take(_fixed_view(size), (head.y * size + head.x) * 4 + heading)
    blocked = [_DANGER * body.is_blocked(state.lines, cell) for cell in _next_cells(state)]
    dx, dy = unit_step(heading)
    east, south = jnp.sign(state.food.x - head.x), jnp.sign(state.food.y - head.y)
    food = [east * dx + south * dy, south * dx - east * dy]
    return _vector([*fixed, *blocked, *food, _length(state, size)])


def streets(state: SnakeState, size: int) -> Array:
    """Four senses for each move, on a board of one-way streets. docs/snake.md has them in order."""
    head, food, cells = state.head, state.food, _next_cells(state)
    blocked = [_DANGER * body.is_blocked(state.lines, cell) for cell in cells]
    wrong_way = [_DANGER * _is_wrong_way(head, cell) for cell in cells]
    roomy = [body.is_square_empty(state.lines, _square_entered(head, cell)) for cell in cells]
    nearer = [_distance(cell, food) < _distance(head, food) for cell in cells]
    return _vector([*blocked, *wrong_way, *roomy, *nearer, _length(state, size)])


def _next_cells(state: SnakeState) -> list[Cell]:
    """Return the cells to the left of the head, ahead of it and to its right."""
    (x, y), (dx, dy) = state.head, unit_step(state.heading)
    return [Cell(x + dy, y - dx), Cell(x + dx, y + dy), Cell(x - dy, y + dx)]


def _is_wrong_way(head: Cell, cell: Cell) -> Array:
    """Even rows run right and odd ones left. Even columns run up and odd ones down."""
    return (cell.x - head.x == 2 * (head.y & 1) - 1) | (head.y - cell.y == 2 * (head.x & 1) - 1)


def _square_entered(head: Cell, cell: Cell) -> Cell:
    """Return the top left of the 2x2 square that holds `cell` and not its neighbour `head`.

    Each cell is in two squares: one whose corner has even coordinates, and one whose are odd.
    """
    shares_even_square = (head.x >> 1 == cell.x >> 1) & (head.y >> 1 == cell.y >> 1)
    parity = shares_even_square.astype(np.int32)
    return Cell(cell.x - ((cell.x ^ parity) & 1), cell.y - ((cell.y ^ parity) & 1))


def _distance(cell: Cell, other: Cell) -> Array:
    return abs(cell.x - other.x) + abs(cell.y - other.y)


def _length(state: SnakeState, size: int) -> Array:
    return state.score.astype(np.float32) * (4 / size**2) - 1


def _vector(values: list[Array]) -> Array:
    # Fused with its inputs, the stacking would become a loop that branches for each entry.
    return jnp.stack(cpu_barrier([value.astype(np.float32) for value in values]))


class Senses(NamedTuple):
    """An observation, and how its actions map to directions on the board."""

    observe: Callable[[SnakeState, int], Array]
    size: int
    casts_rays: bool
    turns: np.ndarray | None  # direction by heading and action; None if actions are directions


SensesName = Literal["rays", "relative", "streets"]
SENSES: dict[SensesName, Senses] = {
    "rays": Senses(rays, 24, casts_rays=True, turns=None),
    "relative": Senses(relative, 12, casts_rays=False, turns=_TURNS),
    "streets": Senses(streets, 13, casts_rays=False, turns=_TURNS),
}
