import jax
import numpy as np
import pytest
from scipy import stats

from games_jax import SettingError
from jaxevo.operators import BiasCrossover, NeuronCrossover
from jaxevo.operators.network_crossover import aligned
from jaxevo.policies import MLP
from tests.support import keys

KEY = jax.random.key(0)


@jax.jit
def cross(crossover, mothers, fathers, network):
    return crossover(KEY, mothers, fathers, network)


def children_of_zeros_and_ones(crossover, network, count=4000):
    zeros = np.zeros((count, network.genes), "f")
    return jax.tree.map(
        np.asarray, jax.vmap(network.split)(cross(crossover, zeros, zeros + 1, network))
    )


def shuffled(network, genome, seed):
    """Return the same network with its hidden neurons in another order."""
    layers = [list(map(np.asarray, layer)) for layer in network.split(genome)]
    for depth, width in enumerate(network.sizes[1:-1]):
        order = np.random.default_rng(seed + depth).permutation(width)
        layers[depth] = [layers[depth][0][:, order], layers[depth][1][order]]
        layers[depth + 1][0] = layers[depth + 1][0][order]
    return network.join(layers)


def test_bias_crossover_cuts_among_nine_neurons_and_leaves_the_weights():
    hidden, output = children_of_zeros_and_ones(BiasCrossover(), MLP(2, 6, 1))
    assert not hidden[0].any()
    assert not output[0].any()
    biases = np.hstack([hidden[1], output[1]])
    assert (np.diff(biases) >= 0).all()
    counts = np.bincount(biases.sum(axis=1).astype(int))
    assert stats.chisquare(counts[1:], 4000 / 9 * np.array([1, 1, 1, 1, 1, 1, 3])).pvalue > 1e-3


def test_neuron_crossover_keeps_each_neurons_genes_together():
    first, second, output = children_of_zeros_and_ones(NeuronCrossover(0.3), MLP(3, 5, 4, 2))
    for weights, biases in (first, second):
        assert (weights == biases[:, None]).all()
        assert biases.mean() == pytest.approx(0.3, abs=0.02)
    assert (output[0] == second[1][..., None]).all()


@pytest.mark.parametrize("sizes", [(3, 2), (2, 6, 1), (4, 9, 5, 3)])
def test_aligned_crossover_with_a_shuffled_self_changes_nothing(sizes):
    network = MLP(*sizes, start="uniform")
    mothers = jax.vmap(network.init)(keys(6))
    fathers = np.stack([shuffled(network, genome, seed) for seed, genome in enumerate(mothers)])
    np.testing.assert_array_equal(cross(NeuronCrossover(), mothers, fathers, network), mothers)
    near = cross(NeuronCrossover(), mothers, fathers + 0.01, network)
    np.testing.assert_allclose(near, mothers, atol=0.011)
    unaligned = cross(NeuronCrossover(align=False), mothers, fathers, network)
    assert (unaligned != mothers).any() == (len(sizes) > 2)


@pytest.mark.parametrize("model_gene", [None, np.nan, 1e30])
def test_aligning_keeps_what_a_network_computes(model_gene):
    network = MLP(4, 7, 6, 3, start="uniform")
    genome, model = jax.vmap(network.init)(keys(2))
    model = model if model_gene is None else np.full(network.genes, model_gene, "f")
    moved = network.join(jax.jit(aligned)(network.split(genome), network.split(model)))
    before, after = (network(g, np.arange(4.0, dtype="f")) for g in (genome, moved))
    np.testing.assert_allclose(after, before, atol=1e-5)


def test_without_a_network_the_error_says_so():
    with pytest.raises(SettingError, match="neuron needs a network"):
        NeuronCrossover()(KEY, np.zeros((2, 3)), np.zeros((2, 3)))
