"""The side panel of a player that sees a grid."""

import numpy as np
import pytest

import jaxevo
from jaxevo.champions import Blueprint
from jaxevo.config import Encoding
from jaxevo.policies import CNNSettings, MLPSettings
from tests.support import Spot
from tests.viewer.screen import Screen
from viewer import theme
from viewer.shows.champion import ChampionShow
from viewer.shows.network import strongest_outputs


@pytest.mark.parametrize("settings", [CNNSettings(), MLPSettings()], ids=["cnn", "mlp"])
def test_each_channel_is_a_plane_beside_the_networks_outputs(settings):
    encoding = Encoding(Spot(), settings)
    policy = encoding.space
    genome = np.random.default_rng(0).normal(size=policy.genes).astype("f")
    show = ChampionShow([jaxevo.Champion(Blueprint.of(encoding), genome)])
    screen, sight = Screen(show), show.playback.sight()
    assert sight.state.board.any()
    for (row, column, channel), value in np.ndenumerate(sight.state.board):
        plane = show.planes[channel]
        middle = plane.topleft + np.array([column + 0.5, row + 0.5]) * plane.width / 6
        assert screen.colour_at(middle) == (theme.TEAL if value else theme.RAISED)
    outputs = policy.forward(policy.decode(genome), (), sight.observation)[0]
    np.testing.assert_allclose(sight.activations[-1], outputs, rtol=1e-4)


def test_of_many_actions_the_strongest_and_the_chosen_one_are_shown():
    assert strongest_outputs(np.arange(82.0), 81) == [*range(50, 82)]
    assert strongest_outputs(np.arange(82.0), 3) == [3, *range(51, 82)]
