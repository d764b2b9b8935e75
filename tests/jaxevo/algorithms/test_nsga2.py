import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxevo.algorithms import NSGA2, Vector
from jaxevo.algorithms.archives.pareto import crowding_distance, fronts
from tests.jaxevo.algorithms.searching import search

KEY = jax.random.key(0)
tell = jax.jit(lambda nsga2, *rest: nsga2.tell(*rest))


def after(nsga2, *generations):
    """Tell each generation's traits in turn. A genome is its own traits, and its fitness is 0."""
    count, genes = np.shape(generations[0])
    state = nsga2.init(KEY, Vector(genes), count)
    for traits in map(np.float32, generations):
        state = tell(nsga2, state, traits, np.zeros(count, np.float32), traits)
    return state


def survivors(*generations):
    return sorted(map(tuple, after(NSGA2(("a", "b")), *generations).archive.traits.tolist()))


def fronts_by_peeling(points):
    numbers, left = np.zeros(len(points), int), list(range(len(points)))
    while left:
        rivals = points[left]
        left = [
            i for i in left if ((rivals >= points[i]).all(1) & (rivals > points[i]).any(1)).any()
        ]
        numbers[left] += 1
    return numbers


def test_fronts_agree_with_peeling_them_off_one_by_one():
    points = np.random.default_rng(0).integers(0, 5, (80, 3)).astype("f")
    np.testing.assert_array_equal(jax.jit(fronts)(points), fronts_by_peeling(points))


def test_crowding_distance_is_the_papers_within_each_front():
    points = np.random.default_rng(0).standard_cauchy((80, 3)).astype("f")
    numbers, expected = fronts_by_peeling(points), np.zeros(80)
    for number in range(numbers.max() + 1):
        for values in points.T:
            rows = sorted(np.flatnonzero(numbers == number), key=values.__getitem__)
            if len(rows) > 1:
                expected[[rows[0], rows[-1]]] = np.inf
                expected[rows[1:-1]] += (values[rows[2:]] - values[rows[:-2]]) / np.ptp(
                    values[rows]
                )
    np.testing.assert_allclose(jax.jit(crowding_distance)(points, numbers), expected, rtol=1e-4)


def test_a_dominated_outlier_does_not_change_who_survives():
    front = [(0, 10), (1, 6), (2, 5), (9, 4), (10, 0)]
    without = survivors(front[:4], [front[4], *[(-1, -1)] * 3])
    assert without == [(0, 10), (2, 5), (9, 4), (10, 0)]
    assert survivors(front[:4], [front[4], *[(-1e6, -1)] * 3]) == without


def test_duplicates_do_not_push_out_distinct_points():
    distinct = [(0, 9), (1, 1), (5, 5), (9, 0)]
    assert survivors(distinct, [(0, 9), (0, 9), (9, 0), (9, 0)]) == distinct


def test_a_duplicate_fills_a_spare_place_before_a_failure_does():
    nan = (np.nan, np.nan)
    assert survivors([(1, 2), (1, 2), nan, nan], [(2, 1), (1, 2), nan, nan]) == [
        *[(1, 2)] * 3,
        (2, 1),
    ]


@pytest.mark.parametrize("population", [4, 7])
def test_the_best_of_each_objective_never_gets_worse(population):
    points = np.random.default_rng(0).dirichlet(np.ones(4), (30, population)).round(1).astype("f")
    nsga2 = NSGA2(("a", "b", "c", "d"))
    state = after(nsga2, points[0])
    for count, traits in enumerate(points[1:], 2):
        state = tell(nsga2, state, traits, np.zeros(population, np.float32), traits)
        best = np.max(state.archive.traits, axis=0)
        np.testing.assert_array_equal(best, points[:count].max(axis=(0, 1)))


def test_the_elites_are_the_distinct_front_and_infinity_counts_by_its_direction():
    nsga2 = NSGA2(("gain", "-cost"))
    traits = [(np.inf, 9), (3, 2), (3, 2), (2, 2), (9, np.inf), (0, -np.inf), (np.nan, 0), (4, 5)]
    elites = nsga2.elites(jax.device_get(after(nsga2, traits)))
    assert elites.traits.tolist() == [[0, -np.inf], [3, 2], [4, 5], [np.inf, 9]]
    np.testing.assert_array_equal(elites.genomes, elites.traits)
    assert elites.places.tolist() == [[0], [1], [2], [3]]
    nobody = nsga2.elites(jax.device_get(nsga2.init(KEY, Vector(2), 8)))
    assert (nobody.genomes.shape, nobody.places.shape) == ((0, 2), (0, 1))


def test_a_restart_keeps_the_front_and_makes_one_generation_random():
    nsga2, front = NSGA2(("a", "b")), [(100, 103), (101, 102), (102, 101), (103, 100)]
    ask, state = jax.jit(nsga2.ask), nsga2.restart(KEY, after(nsga2, front))
    fresh = ask(KEY, state)
    assert abs(fresh).max() < 6
    state = tell(nsga2, state, fresh, np.zeros(4, np.float32), fresh)
    np.testing.assert_array_equal(nsga2.elites(jax.device_get(state)).traits, front)
    assert ask(KEY, state).min() > 90


def test_it_finds_the_whole_front_of_zdt1():
    def zdt1(key, x):
        g = 1 + 9 * x[:, 1:].mean(axis=1)
        return -g, jnp.stack([x[:, 0], g * (1 - jnp.sqrt(x[:, 0] / g))], axis=1)

    state, _ = search(NSGA2(("-a", "-b")), zdt1, Vector(30, [(0, 1)]), 100, 250, KEY)
    first = np.linspace(0, 1, 200)
    front = np.stack([first, 1 - np.sqrt(first)], axis=1)
    distances = np.linalg.norm(front[:, None] - np.asarray(state.archive.traits), axis=-1)
    assert distances.min(axis=1).mean() < 0.01


def test_the_sweep_for_two_objectives_finds_the_fronts_that_comparing_all_pairs_does():
    points = np.random.default_rng(0).integers(12, size=(300, 2)).astype("f")
    with_a_constant = np.pad(points, ((0, 0), (0, 1)))
    np.testing.assert_array_equal(jax.jit(fronts)(points), jax.jit(fronts)(with_a_constant))
