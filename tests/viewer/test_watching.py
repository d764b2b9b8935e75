import json
import shutil

import numpy as np
import pygame
import pytest

import jaxevo
from games_jax import GAMES
from jaxevo.champions import Blueprint
from jaxevo.config import Encoding
from jaxevo.policies import MLPSettings
from tests.support import DATA
from tests.viewer.screen import Screen
from viewer import theme
from viewer.games import drawing_of
from viewer.shows.champion import ChampionShow
from viewer.shows.population import PopulationShow

SNAKE = DATA / "format_1_run"
STEPS = {0: (0, -1), 1: (0, 1), 2: (1, 0), 3: (-1, 0)}


def cell_centre(stage, cell, size=6):
    return np.array(stage.topleft) + (np.array(cell) + 0.5) * stage.width / size


def test_the_snake_and_food_are_where_evals_record_has_them(tmp_path):
    champion = jaxevo.load(SNAKE)
    champion.evaluate(2, seed=7, record=tmp_path / "r.json")
    record = json.loads((tmp_path / "r.json").read_text())["episodes"][1]
    show = ChampionShow([champion], seed=7)
    screen = Screen(show)
    screen.press(pygame.K_n)
    body, eaten = [tuple(record["start"])] * 3, 0
    for action in record["actions"][:90]:
        screen.press(pygame.K_RIGHT)
        head = tuple(np.add(body[0], STEPS[action]).tolist())
        ate = list(head) == record["foods"][eaten]
        body, eaten = [head, *body[: len(body) - (not ate)]], eaten + ate
        seen = {cell: screen.colour_at(cell_centre(show.stage, cell)) for cell in np.ndindex(6, 6)}
        assert seen.pop(tuple(record["foods"][eaten])) == theme.CORAL
        assert seen[head] == theme.TEAL
        assert {cell for cell, colour in seen.items() if colour[2] > 100} == set(body)
    screen.press(pygame.K_END)
    assert (show.playback.step, show.playback.sight().state.score) == (
        len(record["actions"]),
        record["score"],
    )


def test_pause_speed_steps_and_the_seek_bar():
    show = ChampionShow([jaxevo.load(SNAKE)])
    screen, playback = Screen(show), show.playback
    screen.wait(1)
    assert playback.step == 15
    screen.press(pygame.K_SPACE)
    screen.wait(1)
    assert playback.step == 15
    screen.press(pygame.K_LEFT, pygame.K_SPACE, pygame.K_UP, pygame.K_UP)
    screen.wait(1)
    assert playback.step == 14 + 60
    screen.press(pygame.K_HOME, *[pygame.K_DOWN] * 20)
    screen.wait(16)
    assert playback.step == 15
    screen.send(pygame.MOUSEBUTTONDOWN, button=1, pos=playback.bar.center)
    assert playback.step == pytest.approx(playback.replay.length / 2, abs=1)
    screen.send(pygame.MOUSEMOTION, pos=(5000, 0))
    assert playback.has_ended
    screen.send(pygame.MOUSEBUTTONUP, button=1, pos=(5000, 0))
    screen.send(pygame.MOUSEMOTION, pos=(0, 0))
    assert playback.has_ended


def test_help_holds_the_game_and_escape_closes_first_help_then_the_window():
    show = ChampionShow([jaxevo.load(SNAKE)])
    screen = Screen(show)
    screen.press(pygame.K_h)
    screen.wait(1)
    assert show.playback.step == 0
    assert screen.colour_at((2, 2)) < theme.BACKGROUND
    screen.press(pygame.K_ESCAPE)
    assert screen.window.is_open
    screen.press(pygame.K_ESCAPE)
    assert not screen.window.is_open


def test_brackets_step_through_earlier_champions(flappy_run):
    history = flappy_run.history()
    show = ChampionShow(history)
    screen = Screen(show)
    screen.press(*[pygame.K_LEFTBRACKET] * 70)
    assert "generation 1 " in show.caption
    screen.press(pygame.K_RIGHTBRACKET)
    np.testing.assert_array_equal(show.playback.replay.genomes, history[1].genome)


def untrained(game, **policy):
    player = Encoding(game, MLPSettings(**policy))
    genes = player.policy.build(game).genes
    return jaxevo.Champion(
        Blueprint.of(player), np.random.default_rng(0).normal(size=genes).astype("f"), 1, 0, 0
    )


@pytest.mark.parametrize(
    "champion",
    [
        *(untrained(game()) for game in GAMES.values()),
        untrained(GAMES["snake"](32, "rays"), hidden=(100, 3)),
        untrained(GAMES["flappy-gl"](observation="original"), hidden=(), single_output=True),
    ],
    ids=lambda champion: champion.game.name,
)
def test_every_game_is_drawn_at_any_size_from_start_to_end(champion):
    show = ChampionShow([champion])
    assert len(show.drawing.sense_names()) == champion.game.observation_size
    assert len(show.drawing.action_names()) == champion.game.action_count
    for size in ((1, 1), (200, 900), (2000, 190), (1280, 720)):
        screen = Screen(show, size=size)
        screen.press(pygame.K_END, pygame.K_HOME)
    assert len(screen.places_of(drawing_of(champion.game).colour, show.stage)) > 10


@pytest.mark.parametrize(
    ("name", "bird", "pipe"),
    [
        ("flappy", lambda s: (150, s.y), lambda s: (s.target_x - 45, s.course.height, 130)),
        (
            "flappy-gl",
            lambda s: (250, 500 - s.y),
            lambda s: (s.pipe_x + 30, 437.5 - s.course.height, 125),
        ),
    ],
)
def test_the_bird_and_its_gap_are_at_the_states_places(name, bird, pipe):
    show = ChampionShow([untrained(GAMES[name]())])
    screen = Screen(show)
    screen.press(*[pygame.K_RIGHT] * 9)
    state, window = show.playback.sight().state, show.drawing.world.window
    scale = show.stage.width / window.width
    middle = screen.places_of(theme.AMBER, show.stage).mean(axis=0) / scale + window.topleft
    np.testing.assert_allclose(middle, bird(state), atol=4)
    x, y, gap = pipe(state)
    for offset, is_pipe in ((-3, True), (3, False), (gap - 3, False), (gap + 3, True)):
        point = show.stage.topleft + scale * (np.array([x, y - gap / 2 + offset]) - window.topleft)
        assert (screen.colour_at(point)[1] > 150) == is_pipe


def test_all_birds_fly_one_course_to_their_fitness_in_training(flappy_run):
    show = PopulationShow(flappy_run.folder)
    screen = Screen(show)
    (stage,) = show.tiles
    heights = [screen.places_of(theme.series(bird), stage)[:, 1].mean() for bird in range(7)]
    assert (np.diff(heights) > 10).all()
    screen.press(pygame.K_END)
    sights = show.playback.sight()
    np.testing.assert_allclose(sights.fitness, flappy_run.last_generation().fitness, rtol=1e-6)
    assert sights.state.score.max() == 100


def test_a_wall_of_tiles_follows_its_run(tmp_path):
    folder = shutil.copytree(SNAKE, tmp_path / "run")
    show = PopulationShow(folder)
    screen = Screen(show, ChampionShow([jaxevo.load(folder)]))
    screen.wait(3)
    food = np.stack(show.playback.sight().state.food, axis=1)
    assert len(show.tiles) == 24
    assert {
        screen.colour_at(cell_centre(*pair)) for pair in zip(show.tiles, food, strict=True)
    } == {theme.CORAL}
    jaxevo.resume(folder, generations=203, progress=False)
    screen.wait(1)
    assert show.caption.startswith("generation 200")
    screen.wait(5)
    assert show.caption.startswith("generation 203")
    screen.press(pygame.K_TAB)
    assert screen.window.show.caption.startswith("champion")


def test_a_held_tab_counts_once():
    first, second = (ChampionShow([jaxevo.load(SNAKE)]) for _ in range(2))
    screen = Screen(first, second)
    for _ in range(2):
        screen.send(pygame.KEYDOWN, key=pygame.K_TAB)
    assert screen.window.show is second
    screen.send(pygame.KEYUP, key=pygame.K_TAB)
    screen.press(pygame.K_TAB)
    assert screen.window.show is first
