"""A map's gravity: one acceleration for each block, worked out once."""

import numpy as np

from games_jax.xpilot.maps import Options

# A factor that turns the direction toward the block into the direction of its pull.
_PULLS = {"-": 1, "+": -1, ">": 1j, "<": -1j}
_PUSHES = {"i": 1j, "m": -1j, "j": -1, "k": 1}
_STRENGTH = 2.7  # pixels per frame squared, at a distance of one block
_REACH = 10  # blocks, on each axis


def gravity_field(options: Options, letters: np.ndarray) -> np.ndarray:
    """Return the acceleration in each block. Both tables are [y, x], from the bottom left."""
    return (_background(options) + _from_blocks(options, letters)).astype(np.complex64)


def _background(options: Options) -> np.ndarray:
    """Return the gravity that the options set: uniform, or about one point."""
    width, height = options.map_width, options.map_height
    if not options.gravity_point_source:
        direction = np.exp(1j * np.radians(options.gravity_angle))
        return np.full((height, width), options.gravity * direction)
    point_x, point_y = options.gravity_point
    y, x = np.indices((height, width), float)
    x, y = x - point_x, y - point_y
    if options.edge_wrap:
        x, y = x - width * np.round(x / width), y - height * np.round(y / height)
    outward = np.sign(x + 1j * y)
    if options.gravity_clockwise:
        return options.gravity * outward * -1j
    if options.gravity_anticlockwise:
        return options.gravity * outward * 1j
    return options.gravity * outward


def _from_blocks(options: Options, letters: np.ndarray) -> np.ndarray:
    """Return the sum of the fields of all gravity blocks."""
    height, width = letters.shape
    pulls, pushes = _values_of(letters, _PULLS), _values_of(letters, _PUSHES)
    field = pushes.copy()  # a push has its full strength in its own block, and a pull has none
    if not (pulls.any() or pushes.any()):
        return field
    pulls = with_margin(options, pulls, _REACH)
    pushes = with_margin(options, pushes, _REACH)
    for row, column in np.ndindex(2 * _REACH + 1, 2 * _REACH + 1):
        toward = complex(column - _REACH, row - _REACH)
        if not toward:
            continue
        window = np.s_[row : row + height, column : column + width]
        # A push is felt most to its sides, and not at all in line with its direction.
        push = pushes[window].real * abs(toward.imag) + 1j * pushes[window].imag * abs(toward.real)
        field += (pulls[window] * toward + push) / abs(toward) ** 3
    return _STRENGTH * field


def _values_of(letters: np.ndarray, values: dict[str, complex]) -> np.ndarray:
    table = np.zeros(letters.shape, complex)
    for letter, value in values.items():
        table[letters == letter] = value
    return table


def with_margin(options: Options, table: np.ndarray, blocks: int) -> np.ndarray:
    """Surround a table with what lies beyond the edges: the far side if it wraps, or zeros."""
    return np.pad(table, blocks, mode="wrap") if options.edge_wrap else np.pad(table, blocks)
