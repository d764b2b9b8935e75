import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxevo.algorithms import GA
from jaxevo.operators import GaussianMutation
from jaxevo.policies import MLP
from tests.jaxevo.built_in import CROSSOVERS, MUTATIONS, SELECTIONS
from tests.support import keys

SPACE = MLP(3, 2, start="uniform")  # eight genes
KEY = jax.random.key(0)


def closeness(genomes):
    return -jnp.sum((genomes - 0.2) ** 2, axis=-1)


def climb(ga, population, generations):
    def generation(state, key):
        genomes = ga.ask(key, state)
        return ga.tell(state, genomes, closeness(genomes)), closeness(genomes).max()

    state, bests = jax.lax.scan(generation, ga.init(KEY, SPACE, population), keys(generations))
    return closeness(ga.candidate(state)), bests


REAL_MUTATIONS = [name for name in MUTATIONS if name != "flip"]
# Every pair of choices occurs, in a quarter of the full product.
COMBINATIONS = [
    (selection, crossover, REAL_MUTATIONS[(s + c) % len(REAL_MUTATIONS)])
    for (s, selection), (c, crossover) in itertools.product(
        enumerate(SELECTIONS), enumerate(CROSSOVERS)
    )
]


@pytest.mark.parametrize(("selection", "crossover", "mutation"), COMBINATIONS)
def test_any_operators_maximise_and_elites_never_lose_ground(selection, crossover, mutation):
    ga = GA(2, 0, SELECTIONS[selection](), CROSSOVERS[crossover](), MUTATIONS[mutation]())
    found, bests = jax.jit(climb, static_argnums=(1, 2))(ga, 51, 200)
    assert (np.diff(bests) >= 0).all()
    np.testing.assert_allclose(found, bests[-1], rtol=1e-5)
    assert found > bests[0] / 10


@pytest.mark.parametrize("population", [1, 2, 3])
def test_tiny_populations_still_breed(population):
    _, bests = climb(GA(mutation=GaussianMutation(rate=1)), population, 20)
    assert len(np.unique(bests)) > 1


def test_a_lucky_elite_is_scored_again_and_dropped():
    ga = GA(elites=1)
    state = ga.init(KEY, SPACE, 10)
    first = ga.ask(KEY, state)
    state = ga.tell(state, first, jnp.zeros(10).at[7].set(1e9))
    second = ga.ask(KEY, state)
    np.testing.assert_array_equal(second[0], first[7])
    np.testing.assert_array_equal(ga.candidate(ga.tell(state, second, jnp.arange(10))), second[9])


def test_candidate_is_the_mean_of_the_valid_top():
    ga = GA(average=0.5)
    genomes = jnp.broadcast_to(jnp.float32([1, 2, 4, 8, 16, 32])[:, None], (6, 8))
    state = ga.init(KEY, SPACE, 6)
    for fitness, mean in (
        ([0, 5, 1, 6, 0, 7], 14),
        ([np.nan, np.inf, np.nan, 6, -np.inf, np.nan], 5),
        ([np.nan] * 6, 1),
    ):
        np.testing.assert_allclose(ga.candidate(ga.tell(state, genomes, jnp.array(fitness))), mean)


def test_a_generation_with_no_finite_fitness_has_no_children():
    ga = GA()
    state = ga.tell(ga.init(KEY, SPACE, 10), jnp.full((10, 8), jnp.nan), jnp.full(10, jnp.nan))
    assert np.isfinite(ga.ask(KEY, state)).all()


def test_a_sweep_can_map_over_mutation_settings():
    sweep = jax.vmap(lambda scale: climb(GA(mutation=GaussianMutation(0.3, scale)), 20, 40)[0])
    frozen, moving = sweep(jnp.float32([0, 0.1]))
    assert moving > frozen / 10
