"""The pictures of NEAT."""

import numpy as np
import pygame

import jaxevo
from games_jax import CartPole
from jaxevo.champions import Blueprint
from jaxevo.config import Encoding
from jaxevo.runs import Row
from jaxevo.runs.metrics import append_rows
from tests.graphs import grown, walked_in_time
from tests.viewer.screen import Screen
from viewer import theme
from viewer.shows.champion import ChampionShow

NETWORK = jaxevo.NEATNetwork(4, 1, recurrent=True)


def test_the_graph_is_lit_by_its_own_values_and_grows_with_later_champions():
    blueprint = Blueprint.of(Encoding(CartPole(), NETWORK))
    genomes = grown(NETWORK)[[0, -1], 0]
    show = ChampionShow([jaxevo.Champion(blueprint, genome, 1) for genome in genomes])
    screen, sight = Screen(show), show.playback.sight()
    expected = walked_in_time(NETWORK, genomes[1], sight.observation[None])[0][0]
    np.testing.assert_allclose(sight.activations[0][:5], [*sight.observation, expected], atol=1e-5)

    def rims():
        return len(screen.places_of(theme.MUTED, pygame.Rect(show.stage.right, 0, 380, 720)))

    later = rims()
    screen.press(pygame.K_LEFTBRACKET)
    assert rims() < later


def test_the_plot_adds_species_and_sizes(tmp_path):
    figures = [(1, 0, 4, 10, 0), (2, 0.5, 5, 6, 4), (1, 1.5, 7, 0, 10)]
    names = "species", "nodes", "connections", "species_1", "species_2"
    rows = [
        Row(number, 0, 0, 0, 0, number, number, 0, 0, 0, dict(zip(names, own, strict=True)))
        for number, own in enumerate(figures, 1)
    ]
    append_rows(tmp_path / "metrics.csv", rows)
    (tmp_path / "config.toml").write_text("format = 2\n[end]")
    *_, species, nodes, connections = jaxevo.plot(tmp_path).axes
    assert species.get_ylim() == (0, 10)
    assert nodes.lines[0].get_ydata().tolist() == [0, 0.5, 1.5]
    assert connections.lines[0].get_ydata().tolist() == [4, 5, 7]
