"""Every algorithm on standard functions, and CMA-ES beside its author's package."""

import functools

import cma
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from games_jax import CartPole
from jaxevo import MLP, evaluate
from jaxevo.algorithms import CMAES, Vector
from tests.jaxevo.algorithms.searching import of, search
from tests.jaxevo.built_in import ALGORITHMS
from tests.support import keys

GENES = 10
SCALES = np.float32(1000 ** np.linspace(0, 1, GENES))
ROTATION = np.float32(np.linalg.qr(np.random.default_rng(0).normal(size=(GENES, GENES)))[0])
COSTS = {
    "sphere": lambda x: ((x - 1) ** 2).sum(),
    "ellipsoid": lambda x: ((SCALES * (x - 1)) ** 2).sum(),
    "rotated": lambda x: ((SCALES * (ROTATION @ x)) ** 2).sum(),
    "rosenbrock": lambda x: (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum(),
    "rastrigin": lambda x: (x**2 + 10 - 10 * jnp.cos(2 * np.pi * x)).sum(),
}
GENERAL = ["open_es", "ars", "pgpe", "snes", "sep_cma_es", "cma_es", "differential_evolution"]


@pytest.mark.parametrize(
    ("name", "function", "population", "generations", "goal"),
    [
        ("open_es", "sphere", 64, 2000, 1e-3),
        ("ars", "sphere", 64, 2000, 1e-3),
        ("pgpe", "sphere", 64, 1000, 1e-6),
        ("pgpe", "ellipsoid", 64, 2000, 1e-4),
        ("snes", "ellipsoid", 20, 600, 1e-4),
        ("sep_cma_es", "ellipsoid", 10, 500, 1e-4),
        ("cma_es", "rastrigin", 1000, 150, 1e-3),
        ("differential_evolution", "rastrigin", 100, 3000, 1e-3),
        ("differential_evolution", "rosenbrock", 100, 2000, 1e-3),
        ("random_search", "sphere", 1000, 100, 2),
    ],
)
def test_each_solves_functions_that_suit_it(name, function, population, generations, goal):
    algorithm, cost = ALGORITHMS[name](), COSTS[function]
    space = Vector(GENES, spread=3 if function == "rastrigin" else 1)
    state, _ = search(algorithm, of(cost), space, population, generations, jax.random.key(0))
    assert cost(algorithm.candidate(state)) < goal


@pytest.mark.parametrize("function", ["rosenbrock", "rotated"])
def test_cma_es_needs_no_more_than_1_3_times_the_evaluations_of_the_cma_package(function):
    cost, starts = COSTS[function], np.random.default_rng(1).normal(size=(11, GENES)).astype("f")
    run = functools.partial(search, CMAES(), of(cost), Vector(GENES), 10, 1500)
    bests = jax.vmap(run)(keys(11), starts)[1]
    ours = 10 * np.where((bests > -1e-6).any(axis=1), np.argmax(bests > -1e-6, axis=1) + 1, np.inf)
    options = {"popsize": 10, "ftarget": 1e-6, "verbose": -9}
    theirs = [
        cma.CMAEvolutionStrategy(start, 1, options | {"seed": seed}).optimize(cost).result
        for seed, start in enumerate(starts, 1)
    ]
    assert np.median(ours) <= 1.3 * np.median(
        [r.evaluations if r.fbest < 1e-6 else np.inf for r in theirs]
    )


@pytest.mark.parametrize("name", ["cma_es", "sep_cma_es"])
def test_a_thousand_genes_go_as_in_the_cma_package_with_the_same_step_size_rule(name):
    cost, start, algorithm = COSTS["sphere"], np.zeros(1000, "f"), ALGORITHMS[name](sigma=1)
    _, bests = search(algorithm, of(cost), Vector(1000), 64, 80, jax.random.key(0), start)
    options = {"popsize": 64, "seed": 1, "verbose": -9, "CMA_diagonal": True}
    # From 300 genes on, the package's default is another rule for the step size than ours.
    options["AdaptSigma"] = cma.sigma_adaptation.CMAAdaptSigmaCSA
    peer = cma.CMAEvolutionStrategy(start, 1, options).optimize(cost, iterations=80)
    assert -bests[-1] < 1.3 * peer.fit.fit[0]


@pytest.mark.parametrize("name", [*GENERAL, "random_search"])
def test_bounds_hold_and_long_runs_with_nan_stay_finite(name):
    algorithm, space = ALGORITHMS[name](), Vector(3, [(-1, 0), (100, 900), (5, 5)])

    def fitness(key, genomes):
        value = genomes[:, 0] - ((genomes[:, 1] - 300) / 400) ** 2
        inside = (
            (genomes >= np.float32([[-1, 100, 5]])) & (genomes <= np.float32([[0, 900, 5]]))
        ).all()
        luck = jax.random.uniform(key, (len(genomes) + 1,))
        return jnp.where((luck[1:] < 0.1) | (luck[0] < 0.02), np.nan, jnp.where(inside, value, 1))

    state, bests = search(algorithm, fitness, space, 31, 5000, jax.random.key(0))
    assert np.nanmax(bests) <= 0
    np.testing.assert_allclose(
        algorithm.candidate(state) / np.float32([1, 400, 1]), [0, 0.75, 5], atol=0.03
    )


@pytest.mark.parametrize("name", [*GENERAL, "random_search", "map_elites", "nsga2"])
def test_each_learns_cartpole_untuned(name):
    settings = {
        "map_elites": {"descriptors": ("x",), "ranges": [(-1, 1)]},
        "nsga2": {"objectives": ("x",)},
    }
    algorithm, policy = ALGORITHMS[name](**settings.get(name, {})), MLP(4, 16, 2)

    def fitness(key, genomes):
        value = evaluate(CartPole(), policy, genomes, jax.random.split(key, 3)).fitness.mean(axis=1)
        trait = genomes[:, :1] if name == "map_elites" else value[:, None]
        return (value, trait) if name in settings else value

    def score(key):
        state, _ = search(algorithm, fitness, policy, 100, 40, key)
        champion = algorithm.candidate(state)[None]
        return evaluate(CartPole(), policy, champion, keys(50, seed=1)).score.mean()

    assert np.median(jax.lax.map(score, keys(5))) > 400
