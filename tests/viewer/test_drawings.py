"""A drawing's optional abilities, as a user's own drawing declares them."""

import pytest

import jaxevo
from games_jax import CartPole
from tests.viewer.screen import Screen
from viewer.games import Drawing
from viewer.shows.population import PopulationShow


class Plain(Drawing):
    together = 0

    def draw(self, canvas, area, sight, colour):
        canvas.disc(area.center, 4, colour)


class Together(Plain):
    def draw_together(self, canvas, area, sights, colours):
        self.together = len(colours)


class Flagged(Together):
    shares_stage = True


class Overlaid(Together):
    most_overlaid = 5


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    options = {"generations": 1, "overrides": {"population": 30}, "progress": False}
    return jaxevo.train("cartpole", out=tmp_path_factory.mktemp("cartpole"), **options)


@pytest.mark.parametrize(
    ("drawing", "stages", "together"),
    [(Plain, 24, 0), (Together, 1, 30), (Flagged, 1, 30), (Overlaid, 1, 5)],
)
def test_a_drawings_members_decide_how_a_population_is_shown(
    run, drawing, stages, together, monkeypatch
):
    monkeypatch.setattr(CartPole, "drawing", drawing)
    show = PopulationShow(run.folder)
    Screen(show)
    assert (len(show.tiles), show.drawing.together) == (stages, together)
