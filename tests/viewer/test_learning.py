"""What the window shows of a run's progress: its curve, its choice of players and its search."""

import shutil
from types import SimpleNamespace

import jax
import numpy as np
import pygame
import pytest
from PIL import Image

import jaxevo
from games_jax import Jumpers
from games_jax.jumpers.tables import rows_of_bodies
from jaxevo.champions import Blueprint
from jaxevo.cli import main
from jaxevo.config import Encoding
from jaxevo.policies import PlanSettings
from tests.support import DATA
from tests.viewer.screen import Screen
from viewer import theme
from viewer.canvas import Canvas
from viewer.shows import casting
from viewer.shows.champion import ChampionShow
from viewer.shows.landscape import surveyed
from viewer.shows.logs import sampled_columns
from viewer.shows.population import PopulationShow
from viewer.shows.search_map import SearchMap
from viewer.sight import sight_at

SNAKE = DATA / "format_1_run"


def test_the_curve_is_the_runs_metrics_and_follows_them(tmp_path, finished_run):
    folder = shutil.copytree(finished_run.folder, tmp_path / "run")
    show = PopulationShow(folder)
    screen = Screen(show)
    jaxevo.resume(folder, generations=33, progress=False)
    assert show.curve.rows[-1, 0] == 30
    screen.wait(1)
    metrics = np.genfromtxt(folder / "metrics.csv", delimiter=",", names=True)
    columns = ["generation", "best_score", "mean_score", "champion_score"]
    np.testing.assert_array_equal(show.curve.rows, metrics[columns].tolist())


def test_a_long_log_is_sampled_evenly_and_its_unfinished_row_is_left_out(tmp_path):
    rows = "".join(f"{n},{2 * n}\r\n" for n in range(100_000, 200_000))
    (tmp_path / "log.csv").write_text(f"\ufeffa,b\r\n{rows}200000,4", "utf-8", newline="")
    b, a = sampled_columns(tmp_path / "log.csv", ["b", "a"], most=64).T
    assert (a[0], a[-1]) == (100_000, 199_999)
    assert 32 <= len(a) <= 66
    assert np.ptp(np.diff(a[:-1])) <= 1
    np.testing.assert_array_equal(b, 2 * a)
    assert sampled_columns(tmp_path / "missing.csv", ["a"], most=64).shape == (0, 1)


@pytest.mark.parametrize("different", [3, 24, 60])
def test_tiles_show_different_genomes_from_the_fittest_down_on_different_episodes(different):
    genomes = np.arange(100.0)[:, None] % different
    keys = np.zeros((100, 2), np.uint32)
    cast = casting.spread(SimpleNamespace(genomes=genomes, fitness=genomes[:, 0], keys=keys), 24)
    shown = genomes[cast.places, 0]
    assert (shown[0], shown[-1], cast.ranks[0]) == (different - 1, 0, 1)
    assert len(set(shown)) == min(different, 24)
    assert len(np.unique(jax.random.key_data(cast.keys), axis=0)) == 24


def test_a_key_and_an_option_give_the_light_theme(tmp_path):
    screen, white = Screen(ChampionShow([jaxevo.load(SNAKE)])), (255, 255, 255)
    screen.press(pygame.K_t)
    assert screen.colour_at((2, 2)) == white != theme.BACKGROUND
    screen.press(pygame.K_t)
    assert screen.colour_at((2, 2)) == theme.BACKGROUND
    assert main(["watch", str(SNAKE), "--theme", "light", "--out", str(tmp_path / "a.png")]) == 0
    with Image.open(tmp_path / "a.png") as picture:
        assert picture.getpixel((2, 2))[:3] == white


def test_jumpers_throws_share_a_stage_beside_every_try_of_the_search(tmp_path):
    run = jaxevo.train("jumpers-original", out=tmp_path, generations=2, progress=False)
    show = PopulationShow(run.folder)
    screen = Screen(show)
    screen.wait(0.5)
    tries = np.genfromtxt(tmp_path / "tries.csv", delimiter=",", names=True)
    throws = np.float32(tries[["angle", "force"]].tolist())
    assert {*map(tuple, show.search.tries[:, :2])} == {*map(tuple, throws)}
    (stage,) = show.tiles
    flights = show.playback.sight().trail.place
    assert len(np.unique(flights[:, -1])) > 1
    assert all(len(screen.places_of(colour, stage)) for colour in show.roll().colours)


def champion_throwing(angle, force):
    blueprint = Blueprint.of(Encoding(Jumpers(), PlanSettings()))
    return jaxevo.Champion(blueprint, np.float32([angle, force]))


@pytest.fixture(scope="module")
def thrown():
    """A champion's show, with no run, whose throw scatters the tower to the right."""
    return ChampionShow([champion_throwing(0.12, 108)])


def test_a_cell_of_the_landscape_has_the_fitness_of_the_throw_at_its_middle(thrown):
    assert thrown.search.landscape.shape == (32, 32)
    for angle, force in ((4, 28), (28, 4)):
        champion = champion_throwing(1.15 * (angle + 0.5) / 32, 35 + 75 * (force + 0.5) / 32)
        fitness = sight_at(thrown.drawing.view, champion.replay(0), 420).fitness
        assert thrown.search.landscape[angle, force] == pytest.approx(fitness, abs=0.3)
    assert thrown.search.landscape[4, 28] > thrown.search.landscape[28, 4] + 2
    two_birds = Jumpers(birds=2)
    assert surveyed(two_birds, PlanSettings().build(two_birds)) is None


def test_the_landscape_lies_under_the_axes_and_leaves_out_a_failed_throw():
    search = SearchMap(*Jumpers().dials, np.array([[0, 1], [0, np.nan]]))
    canvas = Canvas(pygame.Surface((400, 400)), 1)
    search.draw(canvas, canvas.area, np.zeros((0, 2)), [])
    axes = search.axes(canvas, canvas.area)
    low, best, also_low, failed = (
        tuple(canvas.surface.get_at(axes.at(angle, force).astype(int).tolist()))[:3]
        for angle in (0.2, 0.9)
        for force in (50, 90)
    )
    assert failed == theme.PANEL != low == also_low
    assert best[0] > best[2]  # amber
    assert low[0] < low[2]  # blue


def test_the_camera_follows_a_throw_and_its_trail_starts_at_the_slingshot(thrown):
    screen, drawing = Screen(thrown), thrown.drawing
    home = drawing.camera(thrown.stage)
    thrown.playback.seek(30)
    screen.wait(0)
    assert screen.colour_at(home.at(3 + 2j)) == theme.mix(theme.CORAL, theme.PANEL, 0.25)
    thrown.playback.seek(200)
    state = thrown.playback.sight().state
    camera, bodies = drawing.camera(thrown.stage, state), state.world.bodies
    xs = bodies.x[rows_of_bodies(drawing.game.scene)]
    assert home.at(xs.max())[0] > thrown.stage.right
    assert thrown.stage.left < camera.at(xs.min())[0] < home.at(xs.min())[0]
