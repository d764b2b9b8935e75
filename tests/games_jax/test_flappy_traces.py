"""Replays of the two original programs' flights."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from games_jax import Flappy, FlappyGL, component
from jaxevo.policies import MLP
from tests.support import DATA

FLAPPY = json.loads((DATA / "flappy_traces.json").read_text())
FLAPPY_GL = json.loads((DATA / "flappy_gl_traces.json").read_text())


def scripted(kind):
    @component
    class Scripted(kind):
        heights: list | None = None

        def height_of(self, draws, pipe):
            return jnp.float32(self.heights)[pipe]

    return Scripted


def replay(game, actions):
    """Return the state, observation and fitness before each action, and the last state."""

    def tick(state, action):
        return game.step(state, action), (state, game.observe(state), game.fitness_of(state))

    last, before = jax.lax.scan(tick, jax.jit(game.reset)(jax.random.key(0)), np.int32(actions))
    assert not before[0].done.any()
    return *before, last


def columns(traces, trace):
    return dict(zip(traces["columns"], np.array(trace["rows"], float).T, strict=True))


@pytest.mark.parametrize("trace", FLAPPY["episodes"], ids=lambda trace: trace["name"])
def test_flappy_replays_tick_for_tick(trace):
    expected = columns(FLAPPY, trace)
    game = scripted(Flappy)(
        bird_index=trace["bird_index"],
        observation="original",
        fitness="original",
        heights=trace["gap_centres"],
    )
    states, observations, fitness, last = replay(game, expected["action"])
    ours = {
        "y": states.y,
        "vy": states.velocity + 1300 / 60,
        "target_x": states.target_x,
        "target_y": states.course.height,
        "fitness": fitness,
        "score": states.score,
        "obs0": observations[:, 0],
        "obs1": observations[:, 1],
    }
    for name, values in ours.items():
        known = ~np.isnan(expected[name])
        np.testing.assert_allclose(values[known], expected[name][known], 2e-7, 1e-4, err_msg=name)
    assert last.done == expected["dead"][-1]
    if last.done:
        assert last.score == expected["score"][-1]
        assert float(game.fitness_of(last)) == pytest.approx(trace["final_fitness"], abs=1e-4)


@pytest.mark.parametrize("trace", FLAPPY_GL["episodes"], ids=lambda trace: trace["name"])
def test_flappy_gl_replays_exactly(trace):
    expected = columns(FLAPPY_GL, trace)
    cooldown = 15 if trace["name"] == "net" else 0  # the scripted flights ignore it
    game = scripted(FlappyGL)(cooldown=cooldown, observation="original", heights=trace["openings"])
    states, observations, _, last = replay(game, expected.pop("action"))
    ours = states._asdict() | {"obs0": observations[:, 0], "obs1": observations[:, 1]}
    for name, values in expected.items():
        np.testing.assert_array_equal(ours[name], values, err_msg=name)
    assert (last.done, last.score) == (expected["dead"][-1], expected["score"][-1])


@pytest.mark.parametrize("network", FLAPPY["networks"])
def test_a_single_output_flaps_when_the_original_network_does(network):
    policy = MLP(2, 6, 1, activation="sigmoid")
    names = ("w_hidden", "b_hidden", "w_out", "b_out")
    genome = np.concatenate([np.transpose(network[name]).ravel() for name in names], dtype="f")
    weights, inputs = policy.decode(genome), np.float32(network["inputs"])
    outputs = jax.vmap(policy.outputs, (None, 0))(weights, inputs)[:, 0]
    np.testing.assert_allclose(jax.nn.sigmoid(outputs), network["outputs"], atol=1e-5)
    actions = [policy.act(weights, (), observation)[0] for observation in inputs]
    np.testing.assert_array_equal(actions, np.array(network["outputs"]) > 0.5)
