"""JAX's 64-bit mode, and genes of extreme sizes."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxevo.algorithms import CMAES, Vector
from jaxevo.algorithms.algorithm import population_of
from tests.jaxevo.algorithms.searching import final_costs, for_real_genes, told
from tests.jaxevo.built_in import ALGORITHMS

KEY = jax.random.key(0)


def sphere(x):
    return jnp.sum((x - 1 / 3) ** 2)


@pytest.fixture
def in_64_bits():
    with jax.enable_x64():
        yield


def cost_at_convergence(es, cost, space):
    def generation(carry):
        state, count = carry
        genomes = es.ask(jax.random.fold_in(KEY, count), state)
        return es.tell(state, genomes, -jax.vmap(cost)(genomes)), count + 1

    def goes_on(carry):
        return ~es.has_converged(carry[0]) & (carry[1] < 5000)

    state, count = jax.lax.while_loop(goes_on, generation, (es.init(KEY, space, 12), 0))
    assert count < 5000
    return sphere(es.candidate(state))


@pytest.mark.usefixtures("in_64_bits")
@pytest.mark.parametrize("name", ["cma_es", "sep_cma_es"])
@pytest.mark.parametrize("bounds", [[], [(-5, 5)]], ids=["free", "bounded"])
def test_cma_es_goes_on_to_the_limit_of_float64(name, bounds):
    assert cost_at_convergence(ALGORITHMS[name](), sphere, Vector(5, bounds)) < 1e-25


def test_in_float32_cma_es_stops_at_its_limit():
    assert cost_at_convergence(CMAES(), sphere, Vector(5)) < 1e-10


@pytest.mark.usefixtures("in_64_bits")
def test_cma_es_sees_past_a_large_offset():
    assert cost_at_convergence(CMAES(), lambda x: 1e9 + sphere(x), Vector(5)) < 1e-5


@pytest.mark.usefixtures("in_64_bits")
@pytest.mark.parametrize("name", ["snes", "pgpe", "differential_evolution"])
def test_others_get_closer_than_float32_could(name):
    assert np.median(final_costs(ALGORITHMS[name](), sphere, Vector(2), 32, 1500, runs=3)) < 1e-25


@pytest.mark.usefixtures("in_64_bits")
@pytest.mark.parametrize("name", ALGORITHMS)
def test_a_state_is_float64_whatever_it_is_told(name):
    algorithm, space = for_real_genes(name), Vector(3, [(0, 1)])

    def states(dtype):
        start = np.zeros(3, dtype)
        first = algorithm.init(KEY, space, population_of(algorithm, space, 6), start)
        genomes = algorithm.ask(KEY, first)
        second = told(algorithm, first, genomes.astype(dtype), genomes[:, 0].astype(dtype))
        return first, second, genomes, algorithm.candidate(second)

    for dtype in (np.float32, np.float64):
        results = jax.eval_shape(lambda dtype=dtype: states(dtype))
        first, second = ([leaf.dtype for leaf in jax.tree.leaves(state)] for state in results[:2])
        assert first == second
        assert not [leaf for leaf in jax.tree.leaves(results) if leaf.dtype == np.float32]


@pytest.mark.parametrize("name", ALGORITHMS)
def test_tiny_and_huge_genes_are_found_within_matching_bounds(name):
    algorithm, sizes = for_real_genes(name), np.float32([1e-9, 1e9])
    space = Vector(2, [(1e-9, 5e-9), (1e9, 5e9)])

    def cost(x):
        return jnp.sum((x / sizes - 2) ** 2)

    costs = final_costs(algorithm, cost, space, population_of(algorithm, space, 30), 300, runs=3)
    assert np.median(costs) < 0.2  # a random genome's is about 5
