"""Snake's named observations, each with the controls that go with it."""

import functools
from collections.abc import Callable
from typing import Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.indexing import take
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
    seen = foods + walls
    for ray, nearness in enumerate(body.nearness(state.lines, head)):
        seen = _with_entry(seen, _SENSES_PER_RAY * ray + _BODY, nearness)
    return seen


def _by_ray(table: np.ndarray, sense: int) -> np.ndarray:
    """Widen each row, of a value for each ray, to a whole observation with only that sense."""
    observations = np.zeros((len(table), _SENSES_PER_RAY * len(RAYS)), np.float32)
    observations[:, sense::_SENSES_PER_RAY] = table
    return observations


def _with_entry(vector: Array, place: int, value: Array) -> Array:
    """Set one entry: in place on a CPU, and on a GPU by a mask, which needs no new kernel."""
    if default_platform() == "cpu":
        return lax.dynamic_update_index_in_dim(cpu_barrier(vector), value, place, 0)
    return jnp.where(np.arange(len(vector)) == place, value, vector)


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
    dx, dy = unit_step(heading)
    blocked = [
        _DANGER * body.is_blocked(state.lines, Cell(head.x + x, head.y + y))
        for x, y in ((dy, -dx), (dx, dy), (-dy, dx))
    ]
    east, south = jnp.sign(state.food.x - head.x), jnp.sign(state.food.y - head.y)
    food = [east * dx + south * dy, south * dx - east * dy]
    length = state.score.astype(np.float32) * (4 / size**2) - 1
    return _vector([*fixed, *blocked, *food, length])


def _vector(values: list[Array]) -> Array:
    # Fused with its inputs, the stacking would become a loop that branches for each entry.
    return jnp.stack(cpu_barrier([value.astype(np.float32) for value in values]))


class Senses(NamedTuple):
    """An observation, and how its actions map to directions on the board."""

    observe: Callable[[SnakeState, int], Array]
    size: int
    casts_rays: bool
    turns: np.ndarray | None  # direction by heading and action; None if actions are directions


SensesName = Literal["rays", "relative"]
SENSES: dict[SensesName, Senses] = {
    "rays": Senses(rays, 24, casts_rays=True, turns=None),
    "relative": Senses(relative, 12, casts_rays=False, turns=_TURNS),
}
