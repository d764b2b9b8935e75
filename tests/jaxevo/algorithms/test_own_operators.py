"""Operators of a user's own, plain and adaptive, in each algorithm that breeds."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from games_jax import SettingError, component
from jaxevo.algorithms import GA, NSGA2, QueueGA, Vector
from jaxevo.operators import (
    AdaptiveMutation,
    Crossover,
    GaussianMutation,
    Mating,
    Mutation,
    NoCrossover,
    Selection,
    SelfAdaptiveMutation,
    TournamentSelection,
)
from tests.jaxevo.algorithms.searching import final_costs, of, search, told
from tests.support import keys

KEY, SPACE = jax.random.key(0), Vector(3)
BREEDERS = {
    "ga": functools.partial(GA, elites=2, selection=TournamentSelection(2)),
    "ga_keeping_places": functools.partial(GA, keep_places=True, mating=Mating(twins=True)),
    "queue_ga": functools.partial(QueueGA, offspring=4, selection=TournamentSelection(4)),
    "nsga2": NSGA2,
}
each_breeder = pytest.mark.parametrize("breeder", BREEDERS.values(), ids=BREEDERS)


@component
class Anyone:
    def __call__(self, key, ranked_fitness, count):
        return jax.random.randint(key, (count,), 0, len(ranked_fitness))


@component
class Midpoint:
    def __call__(self, key, mothers, fathers, space):
        return (mothers + fathers) / 2


@component
class AddOne:
    def __call__(self, key, genomes):
        return genomes + 1


@component
class Logbook:
    """A random walk whose parameters record the way walked, its last step and the fitness told."""

    def init(self, genes):
        return {"way": jnp.zeros(genes), "step": jnp.zeros(genes), "age": 0, "told": (0.0, 0.0)}

    def mutate(self, key, genomes, parameters):
        step = jax.random.normal(key, genomes.shape)
        entries = {"way": parameters["way"] + step, "step": step, "age": parameters["age"] + 1}
        return genomes + step, parameters | entries | {"told": (0 * step[:, 0],) * 2}

    def adapt(self, parameters, parent_fitness, fitness):
        return parameters | {"told": (parent_fitness, fitness)}


@component
class OneFifthRule:
    def init(self, genes):
        return 1.0

    def mutate(self, key, genomes, parameters):
        return genomes + parameters[:, None] * jax.random.normal(key, genomes.shape), parameters

    def adapt(self, parameters, parent_fitness, fitness):
        return parameters * jnp.exp(jnp.mean(fitness > parent_fitness) - 0.2)


@component
class Origin:
    genes = 3

    def init(self, key):
        return jnp.zeros(3)


def sphere(x):
    return jnp.sum((x - 5) ** 2)


def test_the_protocols_ask_only_for_a_call():
    assert isinstance(Anyone(), Selection)
    assert isinstance(Midpoint(), Crossover)
    assert isinstance(AddOne(), Mutation)
    assert isinstance(Logbook(), AdaptiveMutation)
    assert not isinstance(AddOne(), AdaptiveMutation)


@pytest.mark.parametrize("breeder", [functools.partial(GA, elites=0), QueueGA])
def test_operators_with_only_a_call_breed_from_everyone_but_failures(breeder):
    ga = breeder(selection=Anyone(), crossover=Midpoint(), mutation=AddOne()).suited_to(None, SPACE)
    genomes = np.tile(np.float32([[0], [10], [100], [5000], [5000]]), (1, 3))
    fitness = np.float32([3, 2, 1, np.nan, -np.inf])
    state = jax.jit(lambda: ga.tell(ga.init(KEY, SPACE, 5), genomes, fitness))()
    assert state.adaptation is None
    children = jax.jit(jax.vmap(ga.ask, (0, None)))(keys(50), state)
    assert np.unique(children).tolist() == [1, 6, 11, 51, 56, 101]


def test_restart_below_refuses_a_mutation_that_cannot_change_every_gene():
    with pytest.raises(SettingError, match=r"restart_below: .*changed.*AddOne lacks"):
        GA(mutation=AddOne(), restart_below=0)


@each_breeder
@pytest.mark.parametrize("start", [None, np.zeros(3)], ids=["random", "start"])
def test_parameters_stay_with_their_genomes_and_hear_of_mother_and_child(breeder, start):
    algorithm = breeder(crossover=NoCrossover(), mutation=Logbook())
    state, _ = search(algorithm, of(sphere), Origin(), 11, 8, KEY, start)
    genomes = state.archive.genomes if isinstance(algorithm, NSGA2) else state.genomes
    log = state.adaptation.parameters
    np.testing.assert_allclose(log["way"], genomes, atol=1e-5)
    assert log["age"].max() > 1
    mothers_and_children = np.stack([genomes - log["step"], genomes])
    expected = -((mothers_and_children - 5) ** 2).sum(axis=2)
    np.testing.assert_allclose(log["told"], expected, rtol=1e-4, atol=1e-4)


def test_elites_keep_their_parameters_and_a_start_is_no_scored_parent():
    ga = GA(elites=2, mating=Mating(anyone=1), mutation=Logbook())

    @jax.jit
    def generation(state):
        return told(ga, state, ga.ask(KEY, state), -jnp.arange(1.0, 7))

    first = generation(ga.init(KEY, SPACE, 6, np.zeros(3)))
    log = first.adaptation.parameters
    assert log["age"].tolist() == [0, 0, 1, 1, 1, 1]
    assert not np.any(log["told"])
    log = generation(first).adaptation.parameters
    assert log["age"][:2].tolist() == [0, 0]
    assert log["told"][1].tolist() == [0, 0, -3, -4, -5, -6]


@pytest.mark.parametrize("name", ["ga", "queue_ga", "nsga2"])
def test_self_adaptation_beats_a_fixed_scale_on_a_sphere(name):
    fixed, adaptive = (
        final_costs(BREEDERS[name](mutation=mutation), sphere, Vector(5), 40, 1000, runs=5)
        for mutation in (GaussianMutation(rate=1), SelfAdaptiveMutation())
    )
    assert np.median(adaptive) < np.median(fixed) / 100


def test_the_one_fifth_rule_closes_in_on_a_sphere():
    ga = GA(elites=0, crossover=NoCrossover(), mutation=OneFifthRule())
    assert np.median(final_costs(ga, sphere, Vector(5), 30, 300, runs=3)) < 1e-6


def test_a_mutation_that_changes_a_shape_is_named():
    @component
    class Shortens:
        def __call__(self, key, genomes):
            return genomes[:, :1]

    ga = GA(mutation=Shortens())
    with pytest.raises(ValueError, match=r"Shortens was given .* \(8, 3\).* not \(8, 1\)"):
        jax.eval_shape(ga.ask, KEY, ga.init(KEY, SPACE, 8))
