import jax
import numpy as np
import onnxruntime
import pytest

import jaxevo
from games_jax import CartPole, FlappyGL, XPilot
from games_jax.random import with_keys
from jaxevo.champions import Blueprint
from jaxevo.cli import main
from jaxevo.config import Encoding
from jaxevo.evaluation import record_episode
from jaxevo.policies import CNNSettings, GRUSettings, MLPSettings
from tests.graphs import grown
from tests.support import DATA, Spot


def played_and_exported(champion, path):
    """Return an episode's observations and actions, and a session of the exported model."""
    champion.save(path.with_suffix(".safetensors"))
    assert main(["export", str(path.with_suffix(".safetensors")), "--out", str(path)]) == 0
    game, key = champion.game, jax.random.key(0)
    states, actions = record_episode(game, champion.policy, champion.genome, key)
    observations = jax.jit(jax.vmap(game.observe))(
        with_keys(states, jax.eval_shape(game.reset, key))
    )
    return np.asarray(observations[:-1]), actions, onnxruntime.InferenceSession(path)


def untrained(game, **settings):
    player = Encoding(game, MLPSettings(start="normal", **settings))
    genome = np.asarray(player.policy.build(game).init(jax.random.key(3)))
    return jaxevo.Champion(Blueprint.of(player), genome, 1, 0, 0)


def test_onnxruntime_plays_a_whole_game_of_snake_as_the_champion(tmp_path):
    observations, actions, model = played_and_exported(
        jaxevo.load(DATA / "format_1_run"), tmp_path / "a.onnx"
    )
    assert len(actions) > 100
    np.testing.assert_array_equal(model.run(["action"], {"observation": observations})[0], actions)


@pytest.mark.parametrize("activation", ["sigmoid", "stepwise_sigmoid"])
def test_a_single_output_and_every_activation_carry_over(activation, tmp_path):
    champion = untrained(FlappyGL(), activation=activation, single_output=True, hidden=(6, 3))
    _, _, model = played_and_exported(champion, tmp_path / "a.onnx")
    observations = 3 * np.random.default_rng(0).normal(size=(300, 7)).astype("f")
    actions, outputs = model.run(None, {"observation": observations})
    np.testing.assert_allclose(outputs, champion.policy(champion.genome, observations), atol=1e-5)
    np.testing.assert_array_equal(actions, outputs[:, 0] > 0)


def test_memory_and_continuous_actions_carry_over(tmp_path):
    observations, actions, model = played_and_exported(
        untrained(XPilot(), memory=3, start_scale=0.3), tmp_path / "a.onnx"
    )
    memory = np.zeros((1, 3), "f")
    for observation, expected in zip(observations[:50], actions, strict=False):
        action, _, memory = model.run(None, {"observation": observation[None], "memory": memory})
        np.testing.assert_allclose(action[0], expected, atol=2e-3)


def test_normalisation_is_measured_kept_in_the_champion_and_exported(tmp_path):
    overrides = {"policy.normalise": True, "game.observation": "original", "population": 16}
    champion = jaxevo.train(
        "flappy-gl", out=tmp_path, generations=2, overrides=overrides, progress=False
    ).champion
    observations, actions, model = played_and_exported(champion, tmp_path / "a.onnx")
    settings, plain = champion.encoding.policy, jaxevo.MLP(2, 8, 1, activation="relu")
    assert min(settings.scales) > 30
    expected = plain(
        champion.genome, np.float32((observations - settings.centres) / settings.scales)
    )
    np.testing.assert_allclose(
        model.run(["outputs"], {"observation": observations})[0], expected, atol=1e-4
    )
    assert len(actions) > 20


@pytest.mark.parametrize(
    "settings", [CNNSettings((3, 4), kernel=2, stride=2, hidden=(5,)), GRUSettings(size=5)]
)
def test_a_cnn_and_a_gru_carry_over(settings, tmp_path):
    network, chance = settings.build(Spot()), np.random.default_rng(0)
    genome = chance.normal(0, 0.5, network.genes).astype("f")
    jaxevo.Champion(Blueprint.of(Encoding(Spot(), settings)), genome).export(tmp_path / "a.onnx")
    model, hidden = onnxruntime.InferenceSession(tmp_path / "a.onnx"), network.blank_hidden()
    for observation in chance.normal(size=(3, 1, 60)).astype("f"):
        memory = {"memory": np.float32(hidden)[None]} if len(hidden) else {}
        action, outputs, *after = model.run(None, {"observation": observation} | memory)
        expected, hidden = jax.jit(network.forward)(network.decode(genome), hidden, observation[0])
        np.testing.assert_allclose(outputs[0], expected, atol=1e-5)
        np.testing.assert_allclose(np.ravel(after), hidden, atol=1e-5)
        assert action[0] == np.argmax(expected)


@pytest.mark.parametrize("recurrent", [False, True])
def test_a_graph_carries_over(recurrent, tmp_path):
    network = jaxevo.NEATNetwork(4, 2, recurrent=recurrent, activations=("tanh", "relu"))
    genome, rows = grown(network)[-1, 7], np.random.default_rng(0).normal(size=(8, 4)).astype("f")
    jaxevo.Champion(Blueprint.of(Encoding(CartPole(), network)), genome).export(tmp_path / "a.onnx")
    model = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    memory = {one.name: np.zeros((1, one.shape[1]), "f") for one in model.get_inputs()[1:]}
    for row, expected in zip(rows, network(genome, rows), strict=True):
        _, outputs, *kept = model.run(None, {"observation": row[None]} | memory)
        memory = dict(zip(memory, kept, strict=True))
        np.testing.assert_allclose(outputs[0], expected, atol=1e-4)
