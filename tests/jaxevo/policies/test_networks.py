"""The CNN and the GRU beside Equinox's, and actions that are drawn."""

import equinox
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit, softmax

import jaxevo
from games_jax import CartPole
from jaxevo import MLP, JaxevoError, evaluate
from jaxevo.evaluation import Layout
from jaxevo.policies import CNNSettings, GRUSettings
from jaxevo.policies.actions import seeded
from jaxevo.policies.cnn import CNN
from tests.support import Countdown, Spot, assert_same_run, keys


@pytest.mark.parametrize(("channels", "stride"), [((4,), 2), ((13, 3), 1)])
def test_a_cnn_convolves_as_xla_does(channels, stride):
    network = CNN((9, 8, 2), channels, 3, stride, (5,), 3)
    genome = jax.random.normal(keys(), (network.genes,)) / 3
    grids = jax.random.normal(keys(seed=1), (7, 9, 8, 2))
    *convolutions, head = zip(network.blocks, network.parts(genome), strict=True)
    expected = grids
    for block, genes in convolutions:
        ((weights, biases),) = block.split(genes)
        filters, form = weights.reshape(3, 3, -1, len(biases)), ("NHWC", "HWIO", "NHWC")
        sums = jax.lax.conv_general_dilated(
            expected, filters, (stride,) * 2, "VALID", None, None, form
        )
        expected = np.maximum(np.asarray(sums) + np.asarray(biases), 0)
    forward = jax.jit(jax.vmap(network.forward, (None, None, 0)))
    ours, _ = forward(network.decode(genome), (), grids.reshape(7, -1))
    np.testing.assert_allclose(ours, head[0](head[1], expected.reshape(7, -1)), atol=1e-4)


def test_a_gru_is_equinoxs_cell():
    network, cell = GRUSettings(size=6).build(CartPole()), equinox.nn.GRUCell(4, 6, key=keys())
    parts = [cell.weight_ih.T, cell.bias, cell.weight_hh.T, jnp.zeros(12), cell.bias_n]
    genome = jnp.concatenate([*map(jnp.ravel, parts), jnp.ones(14)])
    ours = theirs = network.blank_memory()
    for observation in jax.random.normal(keys(), (4, 4)):
        outputs, ours = jax.jit(network.forward)(network.decode(genome), ours, observation)
        theirs = cell(observation, theirs)
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    np.testing.assert_allclose(outputs, theirs.sum() + 1, atol=1e-5)


@pytest.mark.parametrize(
    ("game", "policy"), [(Spot(), CNNSettings()), (Spot(unseen_for=3), GRUSettings(size=4))]
)
def test_each_learns_what_it_is_for_and_resumes(tmp_path, game, policy):
    config = jaxevo.Config(game, policy, population=64, episodes=32, devices=1)
    whole = jaxevo.train(config, out=tmp_path / "whole", generations=150, progress=False)
    assert jaxevo.load(whole.folder, game=game).evaluate(200).score_mean > 0.85
    jaxevo.train(config, out=tmp_path / "parts", generations=7, progress=False)
    jaxevo.train(config, out=tmp_path / "parts", generations=150, resume=True, progress=False)
    assert_same_run(tmp_path / "parts", whole.folder)


@pytest.mark.parametrize(
    ("settings", "cure"),
    [
        ({"game": CartPole()}, 'needs a grid.*Choose "mlp"'),
        ({"policy.channels": [2, 2, 2]}, "nothing of a 5 by 6 grid is left.*fewer policy.channels"),
    ],
)
def test_a_cnn_that_does_not_fit_its_game_names_the_cure(settings, cure):
    with pytest.raises(JaxevoError, match=cure):
        jaxevo.load_config("cartpole", {"game": Spot(), "policy.name": "cnn"} | settings)


def drawn_actions(network, biases, count=20_000):
    weights = network.decode(np.float32([*np.zeros(len(biases)), *biases]))

    def act(key):
        return network.act(weights, seeded(network.blank_memory(), key), jnp.zeros(1))[0]

    return np.asarray(jax.jit(jax.vmap(act))(keys(count)))


def test_actions_are_drawn_from_the_softmax_the_sigmoid_or_a_normal():
    shares = np.bincount(drawn_actions(MLP(1, 3, temperature=2), [1, 0, -2])) / 20_000
    np.testing.assert_allclose(shares, softmax([0.5, 0, -1]), atol=0.012)
    assert drawn_actions(MLP(1, 1, temperature=0.5), [0.4]).mean() == pytest.approx(
        expit(0.8), abs=0.012
    )
    sums = np.arctanh(drawn_actions(MLP(1, 1, ranges=[(-1, 1)], temperature=0.3), [0.2]))
    assert (sums.mean(), sums.std()) == pytest.approx((0.2, 0.3), abs=0.01)


def test_an_episodes_key_decides_its_draws_in_any_layout():
    network = MLP(1, 2, temperature=1)
    job = Countdown(400), network, np.zeros((1, network.genes), "f"), keys(40)
    played = evaluate(*job, Layout())
    assert played.score.sum() / played.steps.sum() == pytest.approx(0.5, abs=0.02)
    np.testing.assert_array_equal(evaluate(*job, Layout(lanes=16)).score, played.score)
    first, second = seeded([network.blank_memory()] * 2, keys())
    assert (first.chance.words != second.chance.words).all()


def test_a_champion_that_draws_needs_an_agent_whose_seed_decides(tmp_path):
    settings = {"policy.temperature": 50, "policy.memory": 1, "population": 4}
    run = jaxevo.train("cartpole", out=tmp_path, generations=1, overrides=settings, progress=False)

    def moves(seed):
        agent = run.champion.agent(seed)
        return [agent.act(np.zeros(4)) for _ in range(30)]

    assert moves(0) == moves(0) != moves(1)
    with pytest.raises(JaxevoError, match="draws its actions"):
        run.champion.export(tmp_path / "a.onnx")
