import jax
import numpy as np
import pytest
from scipy import stats

from jaxevo import MLP, operators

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


@pytest.mark.parametrize("kind", operators.CROSSOVERS.values())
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
    mutate = jax.vmap(lambda rate: operators.MUTATIONS[name](rate, 0.5)(KEY, genomes))
    none, some, every = np.asarray(mutate(np.float32([0, 0.3, 1])))
    assert (none == 3).all()
    assert np.mean(some != 3) == pytest.approx(0.3, abs=0.005)
    assert fits(some[some != 3], changed_gene.cdf)
    assert fits(every, changed_gene.cdf)
