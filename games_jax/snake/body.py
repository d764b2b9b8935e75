"""The snake's body, packed into bits so that a move costs the same at any length.

`lines` has one word for each row, column and diagonal, with a bit set for each covered cell.
The nearest segment along a ray is then a count of leading zeros. `trail` is a ring of the
latest moves, two bits each, which the tail follows.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.indexing import take, toggle
from games_jax.snake.state import Cell

WORD_BITS = 32
_MOVES_PER_WORD = WORD_BITS // 2
# 1/d for a ray's count of leading zeros; the last entry is for a ray with no segment.
_NEARNESS_BELOW = np.append(1 / np.arange(1, WORD_BITS + 1), 0).astype(np.float32)
_NEARNESS_ABOVE = np.append(1 / np.arange(WORD_BITS, 0, -1), 0).astype(np.float32)


def empty_lines(size: int) -> Array:
    """Return the lines of a bare board."""
    return jnp.zeros(6 * size, np.uint32)


def empty_trail(size: int) -> Array:
    """Return a ring with room for a full board. Its length is a power of two, to wrap by a mask."""
    return jnp.zeros(1 << ((size * size - 1) // _MOVES_PER_WORD).bit_length(), np.uint32)


def _board_size(lines: Array) -> int:
    return len(lines) // 6


def _shift(places: Array) -> Array:
    # The mask spares XLA a check for shifts wider than the word.
    return places.astype(np.uint32) & (WORD_BITS - 1)


def _lines_through(size: int, cell: Cell) -> list[tuple[Array, Array]]:
    """Return the word and the bit of `cell` in its rising diagonal, column, falling one and row."""
    x, y = cell
    return [(2 * size + x + y, y), (size + x, y), (5 * size + x - y, y), (y, x)]


def flip(lines: Array, cell: Cell, when: Array) -> Array:
    """Cover a free cell, or free a covered one, if `when` holds."""
    for word, bit in _lines_through(_board_size(lines), cell):
        lines = toggle(lines, word, when.astype(np.uint32) << _shift(bit))
    return lines


def is_blocked(lines: Array, cell: Cell) -> Array:
    """Tell whether `cell` is off the board or covered."""
    outside = jnp.maximum(cell.x.astype(np.uint32), cell.y.astype(np.uint32)) >= _board_size(lines)
    return outside | ((take(lines, cell.y) >> _shift(cell.x)) & 1 == 1)


def nearness(lines: Array, head: Cell) -> list[Array]:
    """Return 1/distance of the nearest segment, or 0, along each ray in `senses.RAYS` order."""
    onward, backward = [], []
    for word, bit in _lines_through(_board_size(lines), head):
        line = take(lines, word)
        above = (line >> _shift(bit)) >> 1
        below = (line << _shift(~bit)) << 1
        onward.append(take(_NEARNESS_ABOVE, lax.clz(above & -above)))
        backward.append(take(_NEARNESS_BELOW, lax.clz(below)))
    return onward + backward


def free_cell(lines: Array, draw: Array) -> Cell:
    """Turn a random word into one of the uncovered cells, each as likely as any other."""
    size = _board_size(lines)
    first_bits = ((2 << np.arange(size)) - 1).astype(np.uint32)
    free = ~lines[:size] & first_bits[-1]
    in_row = lax.population_count(free).astype(np.float32)
    # A running sum as a product with a triangle: exact for such small counts, and vectorised.
    up_to_row = (in_row @ np.tri(size, dtype=np.float32).T).astype(np.uint32)
    rank = lax.rem(draw, jnp.maximum(up_to_row[-1], 1))
    y = jnp.sum(up_to_row <= rank, dtype=np.int32)
    row = take(free, y)
    rank_in_row = rank + lax.population_count(row) - take(up_to_row, y)
    x = jnp.sum(lax.population_count(row & first_bits) <= rank_in_row, dtype=np.int32)
    return Cell(x, y)


def _place_in_trail(trail: Array, move: Array) -> tuple[Array, Array]:
    return (move >> 4) & (len(trail) - 1), _shift(2 * move)


def recall(trail: Array, move: Array) -> Array:
    """Return the direction of move number `move`."""
    word, bit = _place_in_trail(trail, move)
    return ((take(trail, word) >> bit) & 3).astype(np.int32)


def remember(trail: Array, move: Array, direction: Array) -> Array:
    """Store the direction of move number `move`."""
    word, bit = _place_in_trail(trail, move)
    return toggle(trail, word, (recall(trail, move) ^ direction).astype(np.uint32) << bit)
