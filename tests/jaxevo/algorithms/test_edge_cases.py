"""Infinite and failed fitness, starts, and the smallest problems, for every algorithm."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from games_jax import SettingError
from jaxevo.algorithms import CMAES, GA, DifferentialEvolution, Vector
from jaxevo.algorithms.algorithm import Converges, population_of
from jaxevo.algorithms.strategies.strategy import Strategy
from tests.jaxevo.algorithms.searching import final_costs, for_real_genes, told
from tests.jaxevo.built_in import ALGORITHMS

KEY, SPACE, START = jax.random.key(0), Vector(4), np.float32([30, -30, 30, -30])
STRATEGIES = [name for name, kind in ALGORITHMS.items() if issubclass(kind, Strategy)]
SELECTING = [name for name in ALGORITHMS if name not in STRATEGIES]


@functools.cache
def programs(name):
    """Return an algorithm's population, and its compiled `init`, `ask`, `tell` and `candidate`."""
    algorithm = for_real_genes(name)
    population = population_of(algorithm, SPACE, 8)

    @jax.jit
    def first_states():
        return [algorithm.init(KEY, SPACE, population, start) for start in (None, START)]

    methods = algorithm.ask, functools.partial(told, algorithm), algorithm.candidate
    return population, first_states(), *map(jax.jit, methods)


@pytest.mark.parametrize("name", SELECTING)
def test_an_infinite_fitness_makes_the_candidate(name):
    population, (state, _), ask, tell, candidate = programs(name)
    genomes = ask(KEY, state)
    row = 0 if name == "hill_climbing" else 3  # a climb first scores just one genome
    fitness = np.resize(np.float32([5, np.nan, -np.inf, 1]), population)
    fitness[row] = np.inf
    state = tell(state, genomes, fitness)
    np.testing.assert_allclose(candidate(state), genomes[row], atol=1e-6)
    if isinstance(algorithm := for_real_genes(name), Converges):
        assert not jax.jit(algorithm.has_converged)(state)


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_strategy_ranks_infinity_first_and_both_kinds_of_failure_last(name):
    _, (state, _), ask, tell, candidate = programs(name)
    genomes = ask(KEY, state)
    extreme = tell(state, genomes, np.float32([1, np.inf, np.nan, 2, 3, -np.inf, 4, 5]))
    plain = tell(state, genomes, np.float32([1, 7, -1, 2, 3, -1, 4, 5]))
    np.testing.assert_array_equal(candidate(extreme), candidate(plain))


@pytest.mark.parametrize("name", ["cma_es", "sep_cma_es"])
def test_cma_es_recombines_no_failure(name):
    _, (state, _), ask, tell, candidate = programs(name)
    genomes, fitness = ask(KEY, state), np.float32([np.nan] * 3 + [-np.inf] * 4 + [2])
    np.testing.assert_allclose(candidate(tell(state, genomes, fitness)), genomes[7], atol=1e-5)


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_strategy_learns_nothing_from_a_generation_of_failures(name):
    _, (state, _), ask, tell, _ = programs(name)
    genomes = ask(KEY, state)
    after = tell(state, genomes, np.float32([np.nan, -np.inf] * 4))
    np.testing.assert_allclose(ask(KEY, after), genomes, atol=0.02)  # OpenES's schedule goes on


@pytest.mark.parametrize("name", SELECTING)
@pytest.mark.parametrize("failure", [np.nan, -np.inf])
def test_after_a_generation_of_failures_comes_a_random_one_or_a_restart(name, failure):
    population, (_, state), ask, tell, candidate = programs(name)
    failed = ask(KEY, state)
    state = tell(state, failed, np.full(population, failure, np.float32))
    assert np.isfinite(candidate(state)).all()
    if isinstance(algorithm := for_real_genes(name), Converges):
        assert jax.jit(algorithm.has_converged)(state)
    else:
        genomes = np.asarray(ask(jax.random.key(1), state))
        assert abs(genomes).max() < 6  # which is nowhere near the start
        assert not (genomes[:, None] == np.asarray(failed)).all(axis=2).any()


@pytest.mark.parametrize("name", ALGORITHMS)
def test_a_start_is_the_candidate_and_stays_so_if_it_is_the_best(name):
    _, (_, state), ask, tell, candidate = programs(name)
    np.testing.assert_array_equal(candidate(state), START)
    if name in SELECTING:
        genomes = np.asarray(ask(KEY, state))
        state = tell(state, genomes, -abs(genomes - START).sum(axis=1))
        np.testing.assert_array_equal(candidate(state), START)


def test_in_differential_evolution_failures_do_not_breed():
    _, (state, _), ask, tell, _ = programs("differential_evolution")
    state = state._replace(genomes=state.genomes.at[1:].set(1e6))
    state = tell(state, state.genomes, np.float32([1] + [np.nan] * 7))
    assert abs(ask(KEY, state)).max() < 100


def parabola(x):
    return jnp.sum((x - 0.5) ** 2)


@pytest.mark.parametrize("population", [1, 2, 3])
def test_differential_evolution_searches_with_fewer_than_four(population):
    costs = final_costs(DifferentialEvolution(), parabola, Vector(1), population, 300, runs=9)
    assert np.max(costs) < 1e-3


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_strategy_keeps_to_bounds_that_fix_every_gene(name):
    costs = final_costs(ALGORITHMS[name](), parabola, Vector(1, [(2, 2)]), 3, 30, runs=1)
    assert costs.tolist() == [1.5**2]


def test_a_strategy_with_nothing_to_rank_is_refused():
    assert population_of(CMAES(), SPACE, 1) == 2
    with pytest.raises(SettingError, match="population: cma_es needs at least 2"):
        CMAES().init(KEY, SPACE, 1)


def test_a_start_of_the_wrong_length_is_refused():
    with pytest.raises(ValueError, match=r"start must have shape \(4,\), not \(1,\)"):
        GA().init(KEY, SPACE, 8, np.zeros(1))
