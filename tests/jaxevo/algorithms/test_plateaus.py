"""Fitness that is flat, or has many ties."""

import cma
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxevo.algorithms import DifferentialEvolution, Vector
from jaxevo.algorithms.strategies.utilities import centred_ranks
from tests.jaxevo.algorithms.searching import final_costs, search
from tests.jaxevo.built_in import ALGORITHMS
from tests.support import keys

KEY, SPACE = jax.random.key(0), Vector(10)


def flat(key, genomes):
    return jnp.ones(len(genomes))


@pytest.mark.filterwarnings("ignore:flat fitness")
@pytest.mark.parametrize("name", ["cma_es", "sep_cma_es"])
def test_on_a_plateau_the_step_size_holds_as_pycmas_does_until_it_gives_up(name):
    es = ALGORITHMS[name]()
    states, _ = jax.vmap(lambda key: search(es, flat, SPACE, 20, 19, key))(keys(100))
    theirs = []
    for seed in range(1, 16):
        options = {"popsize": 20, "seed": seed, "verbose": -9, "CMA_diagonal": es.is_diagonal}
        peer = cma.CMAEvolutionStrategy(np.zeros(10), 1, options)
        for _ in range(19):
            peer.tell(peer.ask(), [1.0] * 20)
        theirs.append(peer.sigma)
    assert stats.gmean(states.sigma) == pytest.approx(stats.gmean(theirs), rel=0.4)

    def one_more(state):
        after = es.tell(state, es.ask(KEY, state), jnp.ones(20))
        return es.has_converged(state), es.has_converged(after)

    before, after = jax.jit(jax.vmap(one_more))(states)
    assert not before.any()
    assert after.all()


@pytest.mark.parametrize("name", ["open_es", "ars", "pgpe", "snes"])
def test_on_a_plateau_a_gradient_strategy_stays_where_it_is(name):
    es, start = ALGORITHMS[name](), np.linspace(-1, 1, 10)
    state, _ = search(es, flat, SPACE, 31, 50, KEY, start)
    np.testing.assert_allclose(es.candidate(state), start, atol=1e-4)
    assert np.std(es.ask(KEY, state) - start[None]) > 0.5


@pytest.mark.parametrize("name", ["cma_es", "sep_cma_es", "snes", "pgpe", "open_es"])
def test_a_staircase_is_descended_to_its_lowest_step(name):
    def staircase(x):
        return jnp.sum(jnp.floor(abs(x - 3) / 0.5))

    assert np.median(final_costs(ALGORITHMS[name](), staircase, SPACE, 32, 400, runs=9)) <= 1


def test_centred_ranks_are_scipys_average_ranks():
    fitness = np.random.default_rng(0).choice([np.inf, 2, 1, 0, -np.inf, np.nan], 41)
    ranks = stats.rankdata(np.where(np.isnan(fitness), -np.inf, fitness))
    np.testing.assert_allclose(jax.jit(centred_ranks)(fitness), (ranks - 21) / 20 / 41, atol=1e-8)


def test_differential_evolution_stays_finite_on_an_endless_plateau():
    state, _ = search(DifferentialEvolution(weight=2), flat, SPACE, 20, 1000, KEY)
    assert np.isfinite(state.genomes).all()
