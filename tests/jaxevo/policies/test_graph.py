"""A graph's forward pass, against plain Python."""

import jax
import numpy as np
import pytest

import jaxevo
from games_jax import CartPole, SettingError
from jaxevo import NEATNetwork
from jaxevo.evaluation import Layout
from jaxevo.policies import GraphSettings
from tests.graphs import grown, outputs_of, walked, walked_in_time
from tests.support import keys
from tests.two_players import Nim

MIXED = NEATNetwork(3, 2, activations=("tanh", "relu", "sigmoid"))
RECURRENT = NEATNetwork(4, 1, recurrent=True)
ROWS = np.random.default_rng(0).normal(size=(6, 4)).astype("f")


@pytest.mark.usefixtures("either_schedule")
def test_the_forward_pass_is_a_plain_walk_of_the_graph():
    genomes, rows = grown(MIXED)[[0, 5, -1]].reshape(-1, MIXED.genes), ROWS[:, :3]
    assert MIXED.graph_shape.unpack(genomes).hidden_count.max() > 5
    expected = [[walked(MIXED, genome, row) for row in rows] for genome in genomes]
    np.testing.assert_allclose(outputs_of(MIXED, genomes, rows), expected, atol=2e-5)
    np.testing.assert_allclose(MIXED(genomes[-1], rows[0]), expected[-1][0], atol=2e-5)


@pytest.mark.usefixtures("either_schedule")
def test_a_recurrent_graph_remembers_between_steps():
    genomes = grown(RECURRENT)[-1]
    outputs = outputs_of(RECURRENT, genomes, ROWS)
    expected = [walked_in_time(RECURRENT, genome, ROWS) for genome in genomes]
    np.testing.assert_allclose(outputs, expected, atol=1e-4)
    assert abs(outputs[:, -1] - outputs_of(RECURRENT, genomes, ROWS[-1])).max() > 0.1


def test_every_layout_plays_the_same_games():
    genomes, game = grown(RECURRENT)[-1], CartPole(max_steps=30)
    layouts = Layout(), Layout(lanes=16), Layout(jaxevo.claim_devices(), 16, burst=4)
    first, *others = (jaxevo.evaluate(game, RECURRENT, genomes, keys(2), one) for one in layouts)
    assert len(np.unique(first.steps)) > 3
    for other in others:
        np.testing.assert_array_equal(other.steps, first.steps)


def test_scales_fold_into_its_weights():
    genome, centres, scales = grown(RECURRENT)[-1, 0], ROWS[0], 1 + abs(ROWS[1])
    folded = jax.jit(RECURRENT.for_raw_observations)(genome, centres, scales)
    normalised = (ROWS - centres[None]) / scales[None]
    np.testing.assert_allclose(RECURRENT(folded, ROWS), RECURRENT(genome, normalised), atol=1e-4)


def test_what_does_not_fit_is_refused():
    with pytest.raises(SettingError, match="max_connections: 5 is less than the 6 that join"):
        NEATNetwork(3, 2, max_connections=5)
    for inputs in (ROWS, ROWS[:0], 1.0):
        with pytest.raises(ValueError, match="rows of 3 inputs"):
            MIXED(MIXED.init(keys()), inputs)


def test_a_genome_may_be_a_list():
    network = NEATNetwork(2, 1, max_hidden=0, max_connections=2)
    genome = network.init(keys())
    assert network(genome.tolist(), [1, 2]) == network(genome, [1, 2])


def test_only_a_game_for_one_gets_one_output_for_two_actions():
    plain = type("Plain", (Nim,), {"action_count": 2})
    shaped = type("Shaped", (plain,), {"fitness_of": lambda self, state, side: 0.0})
    games = plain(), shaped(), CartPole()
    assert [GraphSettings().build(game).outputs for game in games] == [2, 2, 1]
