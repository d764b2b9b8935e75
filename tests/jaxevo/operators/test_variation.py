import jax
import numpy as np
import pytest
from scipy import stats

from jaxevo import MLP, operators
from tests.jaxevo.built_in import CROSSOVERS, MUTATIONS

KEY = jax.random.key(0)


def children_of_zeros_and_ones(crossover, genes=10, count=6000):
    return np.asarray(crossover(KEY, np.zeros((count, genes), "f"), np.ones((count, genes), "f")))


def fits(values, distribution):
    return stats.kstest(np.ravel(values), distribution).pvalue > 1e-3


def test_uniform_crossover_takes_genes_independently_at_its_rate():
    from_father = children_of_zeros_and_ones(operators.UniformCrossover(0.6), genes=4).sum(axis=1)
    expected = 6000 * stats.binom(4, 0.6).pmf(range(5))
    assert stats.chisquare(np.bincount(from_father.astype(int)), expected).pvalue > 1e-3


@pytest.mark.parametrize(
    ("points", "genes", "patterns"), [(1, 6, 5), (3, 7, 20), (5, 3, 1), (2, 1, 1)]
)
def test_k_point_crossover_makes_every_set_of_k_cuts_equally_often(points, genes, patterns):
    children = children_of_zeros_and_ones(operators.KPointCrossover(points), genes)
    assert not children[:, 0].any()
    assert (abs(np.diff(children)).sum(axis=1) == min(points, genes - 1)).all()
    counts = np.unique(children, axis=0, return_counts=True)[1]
    assert len(counts) == patterns
    assert patterns == 1 or stats.chisquare(counts).pvalue > 1e-3


def test_blend_crossover_is_uniform_over_the_widened_gap():
    children = children_of_zeros_and_ones(operators.BlendCrossover(0.5))
    assert fits(children, stats.uniform(-0.5, 2).cdf)


def test_simulated_binary_crossover_has_the_textbook_spread():
    offsets = 2 * children_of_zeros_and_ones(operators.SimulatedBinaryCrossover(2)) - 1
    assert fits(abs(offsets), lambda spread: np.where(spread < 1, spread**3, 2 - spread**-3.0) / 2)
    assert np.mean(offsets > 0) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("kind", CROSSOVERS.values())
def test_equal_parents_have_an_equal_child(kind):
    parents = np.random.default_rng(0).normal(size=(7, 9)).astype("f")
    np.testing.assert_array_equal(kind()(KEY, parents, parents, MLP(2, 2, 1)), parents)


@pytest.mark.parametrize(
    ("name", "changed_gene"),
    [
        ("gaussian", stats.norm(3, 0.5)),
        ("uniform", stats.uniform(2.5, 1)),
        ("reset", stats.uniform(-0.5, 1)),
        ("multiplicative", stats.uniform(1.5, 3)),
    ],
)
def test_mutation_changes_its_share_of_genes_as_stated(name, changed_gene):
    genomes = np.full((400, 468), 3, "f")
    mutate = jax.vmap(lambda rate: MUTATIONS[name](rate, 0.5)(KEY, genomes))
    none, some, every = np.asarray(mutate(np.float32([0, 0.3, 1])))
    assert (none == 3).all()
    assert np.mean(some != 3) == pytest.approx(0.3, abs=0.005)
    some, every = some[::8], every[::8]  # children that share no draw
    assert fits(some[some != 3], changed_gene.cdf)
    assert fits(every, changed_gene.cdf)


@pytest.mark.parametrize(("per_gene", "shared", "own"), [(False, 1 / 16, 0), (True, 1 / 32, 1 / 8)])
def test_self_adaptation_has_schwefels_rates_and_uses_the_new_step_size(per_gene, shared, own):
    mutation = operators.SelfAdaptiveMutation(scale=0.5, per_gene=per_gene)
    first = np.tile(mutation.init(16), (4000, 1))
    genomes, sigma = jax.jit(mutation.mutate)(KEY, np.full((4000, 16), 3, "f"), first)
    change = np.log(sigma / 0.5)
    assert fits(change[:, 0], stats.norm(0, np.sqrt(shared + own)).cdf)
    assert fits(change.mean(axis=1), stats.norm(0, np.sqrt(shared + own / 16)).cdf)
    assert fits((genomes - 3) / sigma, stats.norm.cdf)


def test_in_64_bit_mode_arithmetic_on_genes_is_not_rounded_to_float32():
    with jax.enable_x64():
        zeros, ones = np.zeros((20, 20)), np.ones((20, 20))
        results = [
            operators.GaussianMutation(1, 0.1)(KEY, zeros),
            operators.UniformMutation(1, 0.1)(KEY, zeros),
            operators.ResetMutation(1, 0.1)(KEY, zeros),
            operators.MultiplicativeMutation(1, 0.1)(KEY, ones),
            operators.BlendCrossover()(KEY, zeros, ones),
            operators.SimulatedBinaryCrossover()(KEY, ones, -ones),
        ]
    for result in map(np.asarray, results):
        assert np.mean(result == result.astype(np.float32)) < 0.5


@pytest.mark.parametrize("rate", [0.1, 1])
def test_children_that_share_sizes_are_each_mutated_normally_and_are_uncorrelated(rate):
    changes = np.asarray(operators.GaussianMutation(rate, 2)(KEY, np.zeros((11, 40_000), "f")))
    for child in changes:
        assert np.mean(child != 0) == pytest.approx(rate, abs=0.006)
        assert fits(child[child != 0], stats.norm(0, 2).cdf)
    assert abs(np.corrcoef(changes) - np.eye(11)).max() < 0.04


def test_a_subclasss_own_change_holds_in_long_genomes():
    mine = type("Mine", (operators.GaussianMutation,), {"changed": lambda self, key, x: x + 1})
    assert (mine(rate=1)(KEY, np.zeros((3, 500), "f")) == 1).all()
