import jax
import numpy as np
import pytest

from jaxevo.algorithms import MapElites, Vector
from jaxevo.algorithms.archives.grid import inner_edges
from tests.jaxevo.algorithms.searching import search

KEY = jax.random.key(0)
WHOLE_RANGES = [(0, 0), (0, -1), (-7, 0), (-0.5, 0), (1_000_000, -1)]  # (low, high - low - n)


def after(grid, traits, fitness):
    """Tell one generation, in which each genome is its own traits."""
    traits = np.float32(traits)

    def run(traits, fitness):
        state = grid.init(KEY, Vector(traits.shape[1]), len(traits))
        return grid.tell(state, traits, fitness, traits)

    return jax.device_get(jax.jit(run)(traits, np.float32(fitness)))


@pytest.mark.parametrize(("low", "extra"), WHOLE_RANGES)
def test_the_edges_part_whole_numbers_for_every_count_of_cells(low, extra):
    for cells in range(2, 1001):
        values = np.float32(np.ceil(low) + np.arange(cells))
        edges = inner_edges(low, low + cells + extra, cells)
        np.testing.assert_array_equal(np.searchsorted(edges, values, "right"), np.arange(cells))


@pytest.mark.parametrize(
    ("cells", "low", "high", "first", "step"),
    [(1, 0, 1, 0, 1), (41, 0, 41, 0, 1), (55, 3, 58, 3, 1), (97, 0, 96, 0, 1), (10, 0, 1, 0, 0.1)],
)
def test_each_value_has_its_own_cell(cells, low, high, first, step):
    grid, values = MapElites(("a",), [(low, high)], cells), first + step * np.arange(cells)
    elites = grid.elites(after(grid, values[:, None], np.zeros(cells)))
    np.testing.assert_array_equal(elites.places[:, 0], np.arange(cells))
    np.testing.assert_array_equal(elites.traits[:, 0], np.float32(values))


def test_the_elites_are_each_cells_fittest_and_infinity_is_the_fittest():
    grid = MapElites(("a", "b"), [(0, 2), (0, 2)], cells=2)
    traits = [(0, 1), (0.5, 9), (0.2, 1), (np.inf, 0), (1, 1), (1, 1), (np.nan, 0)]
    elites = grid.elites(after(grid, traits, [1, np.inf, 3, 4, np.nan, -np.inf, 5]))
    assert elites.places.tolist() == [[0, 1], [1, 0]]
    assert elites.fitness.tolist() == [np.inf, 4]
    assert elites.genomes.tolist() == elites.traits.tolist() == [[0.5, 9], [np.inf, 0]]
    assert (elites.ranges, elites.cells) == (((0, 2), (0, 2)), 2)


def test_a_restart_keeps_the_archive_and_makes_one_generation_random():
    grid, kept = MapElites(("a",), [(100, 104)], cells=4), [[100], [101], [102], [103]]
    ask, state = jax.jit(grid.ask), grid.restart(KEY, after(grid, kept, [1] * 4))
    fresh = ask(KEY, state)
    assert abs(fresh).max() < 6
    state = jax.jit(grid.tell)(state, fresh, np.zeros(4), fresh)
    assert grid.elites(jax.device_get(state)).genomes.tolist() == kept
    assert ask(KEY, state).min() > 90


def test_it_fills_every_cell_with_its_best():
    grid = MapElites(("a", "b"), [(0, 1), (0, 1)], cells=8)

    def fitness(key, x):
        return x.sum(axis=1), x[:, :2]

    genomes, found, traits = search(grid, fitness, Vector(5, [(0, 1)]), 200, 1000, KEY)[0].archive
    cells = np.stack(np.divmod(np.arange(64), 8), axis=1)
    np.testing.assert_array_equal(np.minimum(traits * 8 // 1, 7), cells)
    np.testing.assert_allclose(
        [found, genomes.sum(axis=1)], [3 + (cells.sum(axis=1) + 2) / 8] * 2, atol=0.04
    )
