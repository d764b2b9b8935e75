import functools

import jax
import numpy as np
import pytest

from games_jax.snake.body import free_cell


@pytest.mark.parametrize("in_scalars", [False, True])
@pytest.mark.parametrize("size", [4, 11, 32])
def test_a_draw_picks_the_free_cell_of_its_rank(size, in_scalars):
    chance = np.random.default_rng(size)
    covered = chance.random((300, size, size)) < chance.random((300, 1, 1))
    covered[:, -1, -1] = False
    rows = (covered << np.arange(size)).sum(axis=-1).astype(np.uint32)
    draws = chance.integers(2**32, size=300, dtype=np.uint32)
    free = [np.flatnonzero(~board) for board in covered]
    expected = [cells[draw % len(cells)] for cells, draw in zip(free, draws, strict=True)]
    x, y = jax.jit(jax.vmap(functools.partial(free_cell, in_scalars=in_scalars)))(rows, draws)
    np.testing.assert_array_equal(y * size + x, expected)
