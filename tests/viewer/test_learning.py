"""What the window shows of a run's progress: its curve, its choice of players and its search."""

import shutil
from types import SimpleNamespace

import jax
import numpy as np
import pygame
import pytest
from PIL import Image

import jaxevo
from jaxevo.cli import main
from tests.support import DATA
from tests.viewer.screen import Screen
from viewer import theme
from viewer.shows import casting
from viewer.shows.champion import ChampionShow
from viewer.shows.logs import sampled_columns
from viewer.shows.population import PopulationShow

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
