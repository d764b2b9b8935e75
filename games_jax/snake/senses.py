"""Snake's named observations, each with the controls that go with it."""

import functools
from collections.abc import Callable
from typing import Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.indexing import take
from games_jax.snake import body
from games_jax.snake.state import DOWN, LEFT, RIGHT, UP, Cell, SnakeState, unit_step

RAYS = np.array([(-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0)])
# Rows follow the headings up, down, right, left. Columns sweep from the snake's left to its right.
_TURNS = np.array(
    [(LEFT, UP, RIGHT), (RIGHT, DOWN, LEFT), (UP, RIGHT, DOWN), (DOWN, LEFT, UP)], np.int32
)
_RAYS_AROUND = (np.array([[5], [1], [3], [7]]) + np.arange(3, -4, -1)).astype(np.int32) % 8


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
    foods = take(np.eye(9, 8, dtype=np.float32), take(_ray_at_offset(size), offset))
    walls = take((1 / _wall_distances(size)).astype(np.float32), head.y * size + head.x)
    bodies = body.nearness(state.lines, head)
    return _vector([seen[ray] for ray in range(8) for seen in (foods, bodies, walls)])


def relative(state: SnakeState, size: int) -> Array:
    """Our senses, which turn with the snake. docs/snake.md lists them in order."""
    head = state.head
    dx, dy = unit_step(state.heading)

    def ahead_and_right(cell: Cell) -> list[Array]:
        east, south = cell.x - head.x, cell.y - head.y
        return [east * dx + south * dy, south * dx - east * dy]

    around = take(_RAYS_AROUND, state.heading)
    all_bodies = _vector(body.nearness(state.lines, head))
    bodies = [take(all_bodies, around[ray]) for ray in range(7)]
    seen = take(_fixed_view(size), (head.y * size + head.x) * 4 + state.heading)
    walls, parities = [seen[ray] for ray in range(7)], [seen[7], seen[8]]
    blocked = [jnp.maximum(walls[ray], bodies[ray]) == 1 for ray in (1, 3, 5)]
    food = [jnp.sign(offset) for offset in ahead_and_right(state.food)]
    tail = [offset * (1 / size) for offset in ahead_and_right(state.tail)]
    return _vector([*walls, *parities, *bodies, *blocked, *food, *tail, state.score / size**2])


@functools.cache
def _fixed_view(size: int) -> np.ndarray:
    """Return the relative senses that depend on cell and heading alone: walls and parities."""
    walls = _wall_distances(size)[:, _RAYS_AROUND]
    parities = 2 * (walls[..., [1, 3]] % 2) - 1
    return np.concatenate([1 / walls, parities], axis=-1).astype(np.float32).reshape(-1, 9)


def _vector(values: list[Array]) -> Array:
    return lax.optimization_barrier(jnp.stack([value.astype(np.float32) for value in values]))


class Senses(NamedTuple):
    """An observation, and how its actions map to directions on the board."""

    observe: Callable[[SnakeState, int], Array]
    size: int
    turns: np.ndarray | None  # direction by heading and action; None if actions are directions


SensesName = Literal["rays", "relative"]
SENSES: dict[SensesName, Senses] = {
    "rays": Senses(rays, 24, None),
    "relative": Senses(relative, 24, _TURNS),
}
