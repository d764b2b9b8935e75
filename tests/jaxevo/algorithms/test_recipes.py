"""The original programs' breeding rules, as the presets compose them."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxevo
from tests.support import keys

FITNESS = np.float32([3, 9, 1, 8, 0, 2, 7, 4, 6, 5])
WINNERS, LOSERS = [1, 3, 6, 8], [9, 7, 0, 5, 2, 4]


def offspring(preset, *generations, draws=400, overrides=None):
    """Tell each fitness in turn, for genomes full of their place plus 1, and ask many times."""
    config = jaxevo.load_config(preset, overrides)
    ga, network = config.algorithm, config.policy.build(config.game)
    state = ga.init(jax.random.key(0), network, config.population)
    genomes = jnp.tile(jnp.arange(1.0, config.population + 1)[:, None], (1, network.genes))
    for fitness in generations:
        state = ga.tell(state, genomes, fitness)
    return np.asarray(jax.vmap(ga.ask, (0, None))(keys(draws), state)) - 1


def test_flappy_winners_keep_their_places_and_six_children_take_the_others():
    birds = offspring("flappy-original", FITNESS, overrides={"algorithm.mutation.rate": 0})
    assert (birds[:, WINNERS] == np.array(WINNERS)[:, None]).all()
    weights = np.delete(birds, [*range(12, 18), 24], axis=-1)
    assert not np.ptp(weights, axis=-1).any()
    assert set(birds[:, LOSERS[0]].ravel()) == set(WINNERS[:2])
    assert set(birds[:, LOSERS[1:]].ravel()) == set(WINNERS)
    assert np.ptp(birds[:, LOSERS], axis=-1).any(axis=0).tolist() == [True] * 4 + [False] * 2


def test_flappy_restarts_until_a_bird_gets_anywhere_and_never_again():
    def mutated(birds):
        return np.mean(birds != np.round(birds))

    stuck = offspring("flappy-original", FITNESS - 20, FITNESS - 10)
    assert stats.kstest(stuck[:, :4].ravel() + 1, stats.uniform(-0.1, 0.2).cdf).pvalue > 1e-3
    assert mutated(stuck[:, 4:]) > 0.999
    going = offspring("flappy-original", FITNESS - 20, FITNESS - 9, FITNESS - 20)
    assert mutated(going[:, WINNERS]) == 0
    assert mutated(going[:, LOSERS]) == pytest.approx(0.2, abs=0.01)


def test_flappy_mutation_multiplies_by_the_sum_of_two_uniform_draws():
    mutation = jaxevo.load_config("flappy-original").algorithm.mutation
    factors = mutation.changed(jax.random.key(0), np.ones(50_000, "f"))
    assert stats.kstest(factors, stats.trapezoid(0.25, 0.75, -1, 4).cdf).pvalue > 1e-3


def test_flappy_gl_draws_parents_from_the_winners_and_from_everyone():
    birds = offspring("flappy-gl-original", FITNESS, overrides={"algorithm.mutation.rate": 0})
    assert (birds[:, :4] == np.array(WINNERS)[:, None]).all()
    found = [set(birds[:, places].ravel()) for places in ([4], [5, 6, 7], [8, 9])]
    assert found == [set(WINNERS[:2]), {*WINNERS, 9}, set(range(10))]


@pytest.mark.parametrize("population", [400, 7])
def test_snake_children_are_complementary_mixes_of_the_two_best(population):
    changes = {"algorithm.mutation.rate": 0, "population": population}
    (snakes,) = offspring("snake-original", np.arange(population), draws=1, overrides=changes)
    assert set(snakes.ravel()) == {population - 1, population - 2}
    assert (snakes[:-1:2] + snakes[1::2] == 2 * population - 3).all()
    from_best = np.mean(snakes == population - 1, axis=1)
    assert abs(from_best - 0.5).mean() == pytest.approx(0.1, abs=0.02)


def test_flappy_original_learns_as_fast_as_the_original_program(tmp_path):
    runs = [
        jaxevo.train("flappy-original", out=tmp_path / str(seed), seed=seed, progress=False)
        for seed in range(20)
    ]
    for run in runs:
        assert np.flatnonzero(run.metrics()["best_score"] == 100).tolist() == [run.generations - 1]
    assert 4 <= np.median([run.generations for run in runs]) <= 22
