"""Settings that depend on the problem, or that a problem rules out."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from games_jax import CartPole, Dial, SettingError, Snake, component
from jaxevo.algorithms import GA, NSGA2, HillClimbing, MapElites, QueueGA, Vector
from jaxevo.operators import (
    BiasCrossover,
    BlendCrossover,
    FlipMutation,
    GaussianMutation,
    Mating,
    NeuronCrossover,
    SelfAdaptiveMutation,
    TournamentSelection,
)
from jaxevo.policies import MLP, ActionPlan
from tests.jaxevo.built_in import ALGORITHMS

KEY, REALS = jax.random.key(0), Vector(4)


@component
class BoundedBits:
    genes = 4
    gene_widths = (1, 3)
    bounds = ((0, 1),)

    def init(self, key):
        return jax.random.bernoulli(key, shape=(4,))


BITS = BoundedBits()


@component
class ScaledToTheGenes:
    rate: float | None = None

    def suited_to(self, game, space):
        return ScaledToTheGenes(1 / space.genes)

    def __call__(self, key, genomes):
        return genomes


@component
class Unchanged:
    def __call__(self, key, genomes):
        return genomes


def refused_key(algorithm, space, game=None):
    with pytest.raises(SettingError) as refusal:
        algorithm.suited_to(game, space)
    return refusal.value.key


@pytest.mark.parametrize("breeder", [GA, QueueGA, NSGA2])
def test_each_operator_is_asked_whether_it_suits(breeder):
    for mutation, space in (
        (FlipMutation(), REALS),
        (GaussianMutation(), BITS),
        (SelfAdaptiveMutation(), BITS),
    ):
        assert refused_key(breeder(mutation=mutation), space) == "algorithm.mutation.name"
    for crossover in (BiasCrossover(), NeuronCrossover()):
        algorithm = breeder(crossover=crossover, mutation=GaussianMutation())
        assert refused_key(algorithm, REALS) == "algorithm.crossover.name"
        assert algorithm.suited_to(None, MLP(2, 2)).crossover == crossover
    assert breeder(mutation=Unchanged()).suited_to(None, BITS).mutation == Unchanged()
    assert breeder(mutation=ScaledToTheGenes()).suited_to(None, REALS).mutation.rate == 0.25


@pytest.mark.parametrize(
    "name", sorted({*ALGORITHMS} - {"ga", "queue_ga", "nsga2", "random_search"})
)
def test_an_algorithm_for_real_genes_refuses_bits(name):
    assert refused_key(ALGORITHMS[name](), BITS) == "algorithm.name"


def test_bits_stay_bits_even_with_bounds_and_in_an_average():
    ga = GA(elites=0, average=1, mutation=FlipMutation(rate=1))
    state = ga.init(KEY, BITS, 3, jnp.float32([0, 1, 1, 0]))
    assert jax.jit(ga.ask)(KEY, state).tolist() == [[1, 0, 0, 1]] * 3
    state = ga.tell(state, np.float32([[1, 1, 0, 0], [1, 0, 0, 1], [1, 1, 0, 0]]), np.zeros(3))
    assert ga.candidate(state).tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("given", "game", "objectives"),
    [
        ((), None, ("fitness",)),
        ((), CartPole(), ("fitness", "-steps")),
        ((), Snake(), ("score", "-steps")),
        (("turning",), Snake(), ("turning",)),
    ],
)
def test_nsga2_fills_in_its_objectives(given, game, objectives):
    assert NSGA2(given).suited_to(game, REALS).objectives == objectives


def test_map_elites_fills_in_its_grid_or_refuses():
    assert MapElites(("across",)).suited_to(Snake(), REALS) == MapElites(("across",), [(0, 1)])
    assert refused_key(MapElites(), REALS) == "algorithm.ranges"
    assert refused_key(MapElites(("a",), [(1, 1)]), REALS) == "algorithm.ranges"
    assert refused_key(MapElites(tuple("abcd"), [(0, 1)] * 4, 1000), REALS) == "algorithm.cells"


def test_a_setting_that_would_have_no_effect_is_refused():
    only_the_best, only_copies = Mating(best_pair=1, selected=0), Mating(selected=0, copies=1)
    unused_selection = GA(selection=TournamentSelection(), mating=only_the_best)
    assert refused_key(unused_selection, REALS) == "algorithm.selection"
    unused_crossover = GA(crossover=BlendCrossover(), mating=only_copies)
    assert refused_key(unused_crossover, REALS) == "algorithm.crossover"
    assert (
        refused_key(HillClimbing(step=0.1), ActionPlan((Dial("x", 0, 9, 1),))) == "algorithm.step"
    )
    for algorithm in (GA(mating=only_the_best), GA(mating=only_copies), HillClimbing(step=0.1)):
        assert algorithm.suited_to(None, REALS) == algorithm
