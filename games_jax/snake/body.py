"""The snake's body, packed into bits so that a move costs the same at any length.

`lines` has one word for each row, with a bit set for each covered cell. Senses that cast rays
add a word for each column and diagonal, so that the nearest segment is a count of leading zeros.
`trail` is a ring of the latest moves, two bits each, which the tail follows.
"""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.indexing import take, take_among_few, toggle
from games_jax.snake.state import Cell, Lines

WORD_BITS = 32
_MOVES_PER_WORD = WORD_BITS // 2
# 1/d for a ray's count of leading zeros; the last entry is for a ray with no segment.
_NEARNESS_BELOW = np.append(1 / np.arange(1, WORD_BITS + 1), 0).astype(np.float32)
_NEARNESS_ABOVE = np.append(1 / np.arange(WORD_BITS, 0, -1), 0).astype(np.float32)


def empty_lines(size: int, *, for_rays: bool) -> Lines:
    """Return the rows of a bare board, then its columns, rising and falling diagonals if wanted."""
    counts = (size, size, 2 * size - 1, 2 * size - 1) if for_rays else (size,)
    return tuple(jnp.zeros(count, np.uint32) for count in counts)


def empty_trail(size: int) -> Array:
    """Return a ring with room for a full board. Its length is a power of two, to wrap by a mask."""
    return jnp.zeros(1 << ((size * size - 1) // _MOVES_PER_WORD).bit_length(), np.uint32)


def _shift(places: Array) -> Array:
    # The mask spares XLA a check for shifts wider than the word.
    return places.astype(np.uint32) & (WORD_BITS - 1)


def _crossing(lines: Lines, cell: Cell) -> list[tuple[Array, Array, Array]]:
    """Return each kind of line, with the word and the bit that stand for `cell` in it."""
    x, y = cell
    places = [(y, x), (x, y), (x + y, y), (len(lines[0]) - 1 + x - y, y)]
    return [(words, *place) for words, place in zip(lines, places, strict=False)]


def _toggled_in_scalars(words: Array, index: Array, mask: Array) -> Array:
    return jnp.stack(
        [lax.select(index == place, word ^ mask, word) for place, word in enumerate(words)]
    )


def flip(lines: Lines, cell: Cell, when: Array, *, in_scalars: bool = False) -> Lines:
    """Cover a free cell, or free a covered one, if `when` holds.

    `in_scalars` lets a GPU keep the rows in registers, unless rays have to index them.
    """
    flipped = _toggled_in_scalars if in_scalars and len(lines) == 1 else toggle
    return tuple(
        flipped(words, word, when.astype(np.uint32) << _shift(bit))
        for words, word, bit in _crossing(lines, cell)
    )


def is_blocked(lines: Lines, cell: Cell) -> Array:
    """Tell whether `cell` is off the board or covered."""
    rows = lines[0]
    return _is_beyond(cell, len(rows)) | ((take_among_few(rows, cell.y) >> _shift(cell.x)) & 1 == 1)


def is_square_empty(lines: Lines, corner: Cell) -> Array:
    """Tell whether the 2x2 cells with `corner` at their top left are on the board and free."""
    rows = lines[0]
    both_rows = take_among_few(rows, corner.y) | take_among_few(rows, corner.y + 1)
    return ~_is_beyond(corner, len(rows) - 1) & ((both_rows >> _shift(corner.x)) & 3 == 0)


def _is_beyond(cell: Cell, size: int) -> Array:
    return jnp.maximum(cell.x.astype(np.uint32), cell.y.astype(np.uint32)) >= size


def nearness(lines: Lines, head: Cell) -> list[Array]:
    """Return 1/distance of the nearest segment, or 0, along each ray in `senses.RAYS` order."""
    row, column, rising, falling = _crossing(lines, head)
    onward, backward = [], []
    for words, word, bit in (rising, column, falling, row):
        line = take(words, word)
        above = (line >> _shift(bit)) >> 1
        below = (line << _shift(~bit)) << 1
        onward.append(take(_NEARNESS_ABOVE, lax.clz(above & -above)))
        backward.append(take(_NEARNESS_BELOW, lax.clz(below)))
    return onward + backward


def free_cell(rows: Array, draw: Array, *, in_scalars: bool = False) -> Cell:
    """Turn a random word into one of the uncovered cells, each as likely as any other.

    `in_scalars` finds the same cell without sums over arrays, each of which is a kernel on a GPU.
    """
    free = ~rows & np.uint32(2 ** len(rows) - 1)
    return _found_in_scalars(free, draw) if in_scalars else _found_by_sums(free, draw)


def _found_by_sums(free: Array, draw: Array) -> Cell:
    size = len(free)
    first_bits = ((2 << np.arange(size)) - 1).astype(np.uint32)
    in_row = lax.population_count(free).astype(np.float32)
    # A running sum as a product with a triangle: exact for such small counts, and vectorised.
    up_to_row = (in_row @ np.tri(size, dtype=np.float32).T).astype(np.uint32)
    rank = lax.rem(draw, jnp.maximum(up_to_row[-1], 1))
    y = jnp.sum(up_to_row <= rank, dtype=np.int32)
    row = take(free, y)
    rank_in_row = rank + lax.population_count(row) - take(up_to_row, y)
    x = jnp.sum(lax.population_count(row & first_bits) <= rank_in_row, dtype=np.int32)
    return Cell(x, y)


@jax.jit
def _found_in_scalars(rows: Array, draw: Array) -> Cell:
    size, free = len(rows), list(rows)
    counts = [lax.population_count(row) for row in free]
    before = list(itertools.accumulate(counts, initial=jnp.uint32(0)))
    rank = lax.rem(draw, jnp.maximum(before[-1], 1))
    y, row, skipped = jnp.int32(0), free[0], before[0]
    for later in range(1, size):
        is_reached = before[later] <= rank
        y = lax.select(is_reached, np.int32(later), y)
        row = lax.select(is_reached, free[later], row)
        skipped = lax.select(is_reached, before[later], skipped)
    return Cell(_place_of_set_bit(row, rank - skipped), y)


def _place_of_set_bit(word: Array, rank: Array) -> Array:
    """Find the set bit that has `rank` others below it, by bisection."""
    place = jnp.uint32(0)
    for stride in (16, 8, 4, 2, 1):
        below = lax.population_count(word << _shift(WORD_BITS - place - stride))
        place = lax.select(below <= rank, place + stride, place)
    return place.astype(np.int32)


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


def habits(trail: Array, moves: Array) -> tuple[Array, Array]:
    """Return about what shares of the remembered moves were turns, and went left or right."""
    across = trail & np.uint32(0xAAAAAAAA)  # each direction's high bit
    turns = (across ^ (across >> 2)) & np.uint32(0x2AAAAAAA)
    remembered = jnp.clip(moves, 1, len(trail) * _MOVES_PER_WORD).astype(np.float32)
    return lax.population_count(turns).sum() / remembered, lax.population_count(
        across
    ).sum() / remembered
