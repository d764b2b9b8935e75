"""Optima on a bound, or just inside one."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from cma.transformations import BoxConstraintsLinQuadTransformation

from jaxevo.algorithms import CMAES, GA, DifferentialEvolution, SepCMAES, Vector
from jaxevo.algorithms.spread import spread_of
from jaxevo.algorithms.strategies.folding import folded, unfolded
from jaxevo.operators import GaussianMutation, NoCrossover
from tests.jaxevo.algorithms.searching import final_costs, of, search
from tests.jaxevo.built_in import ALGORITHMS
from tests.support import keys

GENES, KEY = 12, jax.random.key(0)
BOX = Vector(GENES, [(0, 10)])
IS_ON_BOUND = np.arange(GENES) % 3 == 2
BEST = np.where(IS_ON_BOUND, 0, np.linspace(2, 8, GENES))
ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(GENES, GENES)))[0]


def tilted_bowl(x):
    """Its least value is 0, where a slope pushes every third gene against its bound."""
    scaled = (x - BEST) @ ROTATION * np.logspace(0, 1, GENES)
    return jnp.sum(scaled**2) + 100 * jnp.sum(x * IS_ON_BOUND)


def test_folding_is_pycmas_transformation_and_unfolding_undoes_it():
    points = np.linspace(-9, 9, 1801)
    space = Vector(len(points), [(-1, 1)])
    theirs = BoxConstraintsLinQuadTransformation([[-1, 1]])(points)
    np.testing.assert_allclose(folded(space, jnp.float32(points)), theirs, atol=2e-6)
    genomes = jnp.linspace(-1, 1, len(points))
    np.testing.assert_allclose(folded(space, unfolded(space, genomes)), genomes, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "population", "generations", "goal"),
    [
        ("cma_es", 12, 700, 1e-3),
        ("sep_cma_es", 12, 2000, 1e-3),
        ("snes", 32, 2000, 1e-3),
        ("pgpe", 32, 2000, 1e-3),
        ("open_es", 64, 3000, 0.1),
        ("differential_evolution", 64, 1000, 1e-3),
    ],
)
def test_an_optimum_on_a_bound_is_found(name, population, generations, goal):
    costs = final_costs(ALGORITHMS[name](), tilted_bowl, BOX, population, generations, runs=5)
    assert np.median(costs) < goal


@pytest.mark.parametrize("name", ["cma_es", "sep_cma_es"])
def test_a_corner_is_found_when_the_slopes_differ_a_thousandfold(name):
    def slope(x):
        return jnp.sum(x * np.logspace(0, 3, GENES))

    assert np.median(final_costs(ALGORITHMS[name](), slope, BOX, 20, 300, runs=5)) < 1e-3


def test_sep_cma_es_follows_a_narrow_valley_along_a_bound():
    rng = np.random.default_rng(6)
    shape = np.linalg.qr(rng.normal(size=(6, 6)))[0] * np.logspace(0, 2, 6)
    best = np.where(IS_ON_BOUND[:6], 0, rng.uniform(2, 8, 6))

    def valley(x):
        return jnp.sum(((x - best) @ shape) ** 2) + 100 * jnp.sum(x * IS_ON_BOUND[:6])

    assert np.median(final_costs(SepCMAES(), valley, Vector(6, [(0, 10)]), 32, 3000, runs=5)) < 1e-3


def test_differential_evolution_does_not_lose_a_gene_to_its_bound():
    def near_the_bounds(x):
        return jnp.sum((x - np.tile([0.05, 9.95], 10)) ** 2)

    space, lost_gene = Vector(20, [(0, 10)]), 0.05**2
    costs = final_costs(DifferentialEvolution(), near_the_bounds, space, 16, 1000, runs=41)
    assert np.mean(costs > lost_gene / 2) < 0.25


def test_cma_es_keeps_each_deviation_within_a_third_of_the_range():
    state, _ = search(CMAES(sigma=50), of(tilted_bowl), BOX, 12, 1, KEY)
    np.testing.assert_allclose(state.sigma * np.sqrt(np.diag(state.covariance)), 2 / 3, rtol=1e-5)


def test_cma_es_goes_on_from_a_mean_that_clipping_left_on_the_bound():
    # The first release clipped, so its checkpoints hold means of exactly -1, with small steps.
    es = CMAES()
    state = dataclasses.replace(
        es.init(KEY, BOX, 12), mean=jnp.float32(BEST / 5 - 1), sigma=jnp.float32(1e-4)
    )

    def generation(state, key):
        genomes = es.ask(key, state)
        return es.tell(state, genomes, -jax.vmap(tilted_bowl)(genomes)), None

    assert tilted_bowl(es.candidate(jax.lax.scan(generation, state, keys(700))[0])) < 1e-3


def test_genes_that_their_bounds_fix_do_not_shrink_the_spread_of_the_others():
    space = Vector(1000, [(0, 4)] * 250 + [(7, 7)] * 750)
    assert spread_of(KEY, space) == pytest.approx(1 / np.sqrt(3), rel=0.05)


def test_the_spread_holds_few_genomes_at_once():
    space = Vector(1_000_000)
    memory = jax.jit(spread_of).lower(KEY, space).compile().memory_analysis()
    assert memory.temp_size_in_bytes < 5 * 4 * space.genes


def test_a_gene_that_does_not_mutate_keeps_its_exact_value():
    ga, start = GA(crossover=NoCrossover(), mutation=GaussianMutation(rate=0)), np.full(GENES, 1e-9)
    genomes = jax.jit(ga.ask)(KEY, ga.init(KEY, BOX, 10, start))
    assert (genomes == np.float32(1e-9)).all()
