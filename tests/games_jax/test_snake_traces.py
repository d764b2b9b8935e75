"""Replays of the original program's episodes."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from games_jax import Snake, component
from games_jax.snake import Cell
from jaxevo.evaluation import Layout, evaluate, gpu_layout, record_episode
from jaxevo.policies import MLP
from tests.support import SNAKE_TRACES, keys


@component
class ScriptedSnake(Snake):
    """Takes its random draws from a trace: the start, then each food."""

    cells: list | None = None

    def _cell(self, index):
        return Cell(*jnp.array(self.cells, jnp.int32)[index])

    def draw_start(self, key):
        return self._cell(0)

    def draw_food(self, key, lines, eaten, **_):
        return self._cell(eaten + 1)


def scripted(trace, fitness):
    cells = [trace["start"], *trace["foods"]]
    return ScriptedSnake(20, "rays", fitness, cells + cells[-1:] * (16 - len(cells)))


reset, step, observe = map(jax.jit, (Snake.reset, Snake.step, Snake.observe))


@pytest.mark.parametrize("trace", SNAKE_TRACES["episodes"], ids=lambda trace: trace["name"])
def test_episode_replays_move_for_move(trace):
    game = scripted(trace, "original-5")
    state = reset(game, jax.random.key(0))
    for distances, action, *after in trace["rows"]:
        assert not state.done
        expected = np.float32([1 / distance if distance else 0 for distance in distances])
        np.testing.assert_array_equal(observe(game, state), expected)
        state = step(game, state, action)
        assert [*state.head, *state.tail, state.score, state.dead] == after
    assert state.done
    assert game.fitness_of(state) == np.float32(trace["fitness"])


@pytest.mark.parametrize("trace", SNAKE_TRACES["fitness_variants"], ids=lambda t: t["variant"])
def test_other_fitness_functions_end_and_rate_as_the_original(trace):
    game = scripted(trace, f"original-{trace['variant']}")
    state = reset(game, jax.random.key(0))
    for action in trace["actions"]:
        assert not state.done
        state = step(game, state, action)
    assert state.done
    sign = -1 if trace["variant"] == 2 else 1  # the original minimises this one
    assert float(game.fitness_of(state)) == pytest.approx(sign * trace["fitness"], rel=1e-6)


NETWORK = SNAKE_TRACES["network"]
POLICY = MLP(24, 16, 4, activation="sigmoid")
GENOME = np.concatenate(
    [np.transpose(NETWORK[name]).ravel() for name in ("w1", "b1", "w2", "b2")], dtype=np.float32
)


def test_network_gives_the_original_outputs():
    outputs = jax.vmap(POLICY.outputs, (None, 0))(
        POLICY.decode(GENOME), np.float32(NETWORK["inputs"])
    )
    np.testing.assert_allclose(jax.nn.sigmoid(outputs), NETWORK["outputs"], atol=1e-5)


def test_network_plays_the_original_episode_in_every_layout():
    trace = next(trace for trace in SNAKE_TRACES["episodes"] if trace["name"] == "net")
    game = scripted(trace, "original-5")
    _, actions = record_episode(game, POLICY, GENOME, jax.random.key(0))
    assert actions.tolist() == [row[1] for row in trace["rows"]]
    for layout in (Layout(), gpu_layout(POLICY)):
        played = evaluate(game, POLICY, GENOME[None], keys(2), layout)
        assert played.fitness.tolist() == [[np.float32(trace["fitness"])] * 2]
