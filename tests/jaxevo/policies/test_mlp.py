import itertools

import jax
import numpy as np
import pytest
from scipy import special, stats

from jaxevo.policies import MLP
from jaxevo.policies.activations import ACTIVATIONS
from tests.support import keys

EXACT = {"sigmoid": special.expit, "tanh": np.tanh, "relu": lambda x: np.maximum(x, 0)}


@pytest.mark.parametrize("name", EXACT)
def test_activations_are_exact_to_float32_everywhere(name):
    values = np.float32([*np.linspace(-25, 25, 400_001), -1e30, 1e30, -np.inf])
    found = jax.jit(ACTIVATIONS[name])(values)
    np.testing.assert_allclose(found, EXACT[name](values.astype(np.float64)), rtol=0, atol=4e-7)


def reference_outputs(sizes, activation, genome, values):
    genes = iter(np.float64(genome))
    for inputs, outputs in itertools.pairwise(sizes):
        weights = np.fromiter(genes, float, inputs * outputs).reshape(inputs, outputs)
        summed = values @ weights + np.fromiter(genes, float, outputs)
        values = EXACT[activation](summed)
    assert next(genes, None) is None
    return summed


@pytest.mark.parametrize(
    ("sizes", "activation"),
    [
        ((3, 2), "tanh"),
        ((24, 16, 4), "sigmoid"),
        ((4, 7, 1, 5, 3), "tanh"),
        ((5, 80, 70, 2), "relu"),
    ],
)
def test_alone_and_batched_agree_with_numpy(sizes, activation):
    policy = MLP(*sizes, activation=activation, start="uniform")
    genomes = jax.vmap(policy.init)(keys(5))
    seen = np.random.default_rng(0).normal(size=(5, sizes[0])).astype(np.float32)
    expected = [
        reference_outputs(sizes, activation, *pair) for pair in zip(genomes, seen, strict=True)
    ]

    def run(genome, observation):
        weights = policy.decode(genome)
        return policy.outputs(weights, observation), policy.act(weights, (), observation)[0]

    alone = jax.jit(lambda *both: jax.lax.map(lambda pair: run(*pair), both))(genomes, seen)
    for outputs, actions in (alone, jax.jit(jax.vmap(run))(genomes, seen)):
        np.testing.assert_allclose(outputs, expected, rtol=1e-5, atol=1e-5)
        np.testing.assert_array_equal(actions, np.argmax(expected, axis=1))
    grid = jax.jit(jax.vmap(jax.vmap(run, (None, 0)), (0, None)))(genomes, seen)[0]
    np.testing.assert_allclose(np.diagonal(grid).T, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("biases", "action"), [([1, 1, 1], 0), ([0, 2, 2], 1), ([40, 50, 45], 1)])
def test_first_of_equals_wins_and_large_outputs_do_not_tie(biases, action):
    policy = MLP(1, 3, activation="sigmoid")
    assert (
        policy.act(policy.decode(np.float32([0, 0, 0, *biases])), (), np.ones(1, "f"))[0] == action
    )


def test_glorot_start_scales_each_layer_by_its_own_sizes():
    policy = MLP(24, 16, 4)
    layers = jax.vmap(lambda key: policy.decode(policy.init(key)))(keys(300))
    for layer, variance in zip(layers, (2 / 40, 2 / 20), strict=True):
        assert (
            stats.kstest(
                np.ravel(jax.vmap(lambda one: one.weights)(layer)), stats.norm(0, variance**0.5).cdf
            ).pvalue
            > 1e-3
        )
        assert not layer.biases.any()


def test_uniform_start_fills_its_range():
    genes = jax.vmap(MLP(24, 16, 4, start="uniform", start_scale=0.1).init)(keys(50))
    assert stats.kstest(np.ravel(genes), stats.uniform(-0.1, 0.2).cdf).pvalue > 1e-3


def test_a_genome_of_the_wrong_length_is_refused():
    with pytest.raises(ValueError, match="468 genes"):
        MLP(24, 16, 4).decode(np.zeros(469))


def test_the_stepwise_sigmoid_joins_fanns_knots_and_jumps_at_the_ends():
    knots = [-5.293305, -2.944439, -1.098612, 1.098612, 2.944439, 5.293306]
    values = np.linspace(-8, 8, 1001, dtype=np.float32)
    expected = np.interp(values, knots, [0.005, 0.05, 0.25, 0.75, 0.95, 0.995], left=0, right=1)
    np.testing.assert_allclose(ACTIVATIONS["stepwise_sigmoid"](values), expected, atol=1e-6)


def test_a_normal_start_draws_every_gene_alike():
    genomes = jax.vmap(MLP(24, 16, 4, start="normal", start_scale=0.25).init)(keys(50))
    assert stats.kstest(genomes.ravel(), stats.norm(0, 0.25).cdf).pvalue > 1e-3


@pytest.mark.parametrize("share", [0, 0.05, 0.6])
def test_a_long_layer_gives_the_same_sums_whether_or_not_it_skips_zeros(share):
    network, draws = MLP(150, 5), np.random.default_rng(0)
    genome = draws.normal(size=network.genes).astype("f")
    inputs = (draws.normal(size=150) * (draws.random(150) < share)).astype("f")
    inputs[[31, -1]] = share
    expected = inputs @ genome[:-5].reshape(150, 5) + genome[-5:]
    np.testing.assert_allclose(network(genome, inputs), expected, atol=1e-5)
