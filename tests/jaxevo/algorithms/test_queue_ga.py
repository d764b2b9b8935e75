import jax
import jax.numpy as jnp
import numpy as np
from scipy import stats

from jaxevo.algorithms import QueueGA
from jaxevo.operators import FlipMutation, ScaledRouletteSelection, WholeGeneCrossover
from jaxevo.recipes.xpilot.advisors import Advisor
from tests.support import keys

SPACE, KEY = Advisor("attack", 1), jax.random.key(0)


def test_children_replace_the_oldest_even_when_that_is_the_best():
    ga = QueueGA(offspring=2)
    ask, tell, state = jax.jit(ga.ask), jax.jit(ga.tell), ga.init(KEY, SPACE, 5)
    assert ga.asked(state) == 5
    first = ask(KEY, state)
    state = tell(state, first, jnp.float32([9, 1, 2, 3, 4]))
    np.testing.assert_array_equal(ga.candidate(state), first[0])
    assert ga.asked(state) == 2
    second = ask(KEY, state)
    state = tell(state, second, jnp.float32([0, 1, np.nan, np.nan, np.nan]))
    assert state.fitness.tolist() == [2, 3, 4, 0, 1]
    np.testing.assert_array_equal(state.genomes, [*first[2:], *second[:2]])


def test_it_counts_ones():
    ga = QueueGA(selection=ScaledRouletteSelection())

    def step(state, key):
        genomes = ga.ask(key, state)
        return ga.tell(state, genomes, 1000 + genomes.sum(axis=1)), None

    state, _ = jax.lax.scan(step, ga.init(KEY, SPACE, 50), keys(60))
    assert set(np.unique(state.genomes)) == {0, 1}
    assert state.genomes.mean() > 0.9


def test_crossover_never_cuts_a_gene_and_flips_come_at_their_rate():
    zeros = np.zeros((4000, 13), "f")
    children = np.asarray(WholeGeneCrossover()(KEY, zeros, zeros + 1, SPACE))
    assert np.flatnonzero(np.diff(children).any(axis=0)).tolist() == [3, 8]
    assert len(np.unique(children, axis=0)) == 8
    flips = int(np.sum(FlipMutation()(KEY, children) != children))
    assert stats.binomtest(flips, children.size, 0.02).pvalue > 1e-3


def test_scaled_roulette_has_the_originals_odds_and_survives_equal_fitness():
    for fitness, odds in (
        ([54, 52, 50, np.nan], [100, (0.5 + 100**0.1 / 2) ** 10, 1]),
        ([7] * 3, [1] * 3),
    ):
        drawn = np.bincount(ScaledRouletteSelection()(KEY, jnp.float32(fitness), 20_000))
        assert stats.chisquare(drawn, 20_000 * np.array(odds) / sum(odds)).pvalue > 1e-3
