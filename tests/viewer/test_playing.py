import jax
import numpy as np
import pygame
import pytest

import jaxevo
from games_jax import CartPole, Flappy, FlappyGL, Jumpers
from jaxevo.interop.from_pgx import PgxGame
from jaxevo.user_code import Reference
from tests.support import DATA
from tests.two_players import PONG
from tests.viewer.screen import Screen
from viewer import theme
from viewer.shows.play import PlayShow

ARROWS = (pygame.K_UP, pygame.K_DOWN, pygame.K_RIGHT, pygame.K_LEFT)


def test_copying_a_champions_moves_gives_the_champions_game():
    champion = jaxevo.load(DATA / "format_1_run")
    show = PlayShow(champion.game, champion, seed=3)
    screen, replay = Screen(show), champion.replay(seed=3)
    screen.wait(5)
    assert show.steps == 0
    for step in range(1, 60):
        screen.press(ARROWS[replay.at(step).state.heading])
        screen.wait(1.001 / 7)
    person, rival = show.sights()
    assert jax.tree.all(jax.tree.map(np.array_equal, person.view, rival.view))
    assert person.state.score == rival.state.score > 3
    apples = [screen.places_of(theme.CORAL, stage).mean(axis=0) for stage in show.stages]
    np.testing.assert_allclose(*apples, atol=1)


def test_a_bird_flaps_once_for_each_press_and_can_try_again(flappy_run):
    show = PlayShow(Flappy(), flappy_run.champion, seed=0)
    screen, start = Screen(show), show.state
    for _ in range(3):  # a held key repeats
        screen.send(pygame.KEYDOWN, key=pygame.K_SPACE)
    screen.wait(10.5 / 60)
    assert round(float(show.state.velocity)) == -400 + 9 * 1300 / 60
    assert len(screen.places_of(theme.VIOLET, show.stages[0]))
    screen.press(pygame.K_p)
    screen.wait(1)
    assert show.steps == 10
    screen.press(pygame.K_p)
    screen.wait(10)
    assert show.state.done
    screen.press(pygame.K_r)
    assert show.state == start
    screen.press(pygame.K_n)
    assert show.state.course != start.course


def test_a_held_arrow_keeps_pushing_the_cart_and_no_key_lets_it_roll():
    show = PlayShow(CartPole(max_angle=0.7), None, seed=0)
    screen = Screen(show)
    screen.send(pygame.KEYDOWN, key=pygame.K_RIGHT)
    screen.wait(4.1 / 12)
    pushed = float(show.state.velocity)
    screen.send(pygame.KEYUP, key=pygame.K_RIGHT)
    screen.wait(4 / 12)
    assert pushed > 0.7
    assert abs(show.state.velocity - pushed) < 0.03


def test_the_slingshot_throws_away_from_the_mouse_and_waits_for_each_bird():
    show = PlayShow(Jumpers(), None, seed=0)
    screen = Screen(show)
    (stage,) = show.stages
    sling = np.array(show.drawing.camera(stage).at(3 + 2j))
    assert screen.colour_at(sling) == theme.CORAL
    screen.send(pygame.MOUSEBUTTONDOWN, button=1, pos=sling)
    screen.send(pygame.MOUSEMOTION, pos=sling + np.array([-400, 100]))
    screen.wait(1)
    assert show.steps == 0
    screen.send(pygame.MOUSEBUTTONUP, button=1, pos=sling + np.array([-400, 100]))
    screen.wait(1.5 / 60)
    vx, vy, _ = (column[-1] for column in show.state.world.bodies.velocity)
    np.testing.assert_allclose(
        [(vy + 10 / 60) / vx, np.hypot(vx, vy + 10 / 60)], [0.25, 110 / 3.927], 1e-3
    )
    screen.wait(8)
    assert show.state.won


def test_a_flap_pressed_during_the_cooldown_happens_when_it_ends():
    show = PlayShow(FlappyGL(), None, seed=0)
    screen = Screen(show)
    screen.press(pygame.K_SPACE)
    screen.wait(20.5 / 60)
    assert (show.state.has_jumped, show.state.arc) == (True, 5)


def test_a_person_flies_against_a_board_in_one_arena():
    board = jaxevo.load("shipped-board")
    show = PlayShow(board.game, board, seed=0)
    screen, start = Screen(show), show.state.ships
    for key in (pygame.K_LEFT, pygame.K_UP, pygame.K_SPACE):
        screen.send(pygame.KEYDOWN, key=key)
    screen.wait(4.5 / 20)
    ships, (stage,) = show.state.ships, show.stages
    assert 6 < (ships.heading[0] - start.heading[0]) % 128 < 9
    assert (show.state.shots.age[0, 0], abs(ships.velocity[1]) > 1) == (4, True)
    for place, colour in zip(ships.position.tolist(), (theme.TEAL, theme.VIOLET), strict=True):
        hull = screen.places_of(colour, stage)
        seen = show.drawing.camera(stage, show.state).at(place) - stage.topleft
        assert (np.linalg.norm(hull - seen, axis=1) < 20).sum() > 20


def test_a_person_plays_pong_on_either_side():
    show = PlayShow(Reference(PONG).load()(), "follower", seed=0)
    screen, sides = Screen(show), set()
    for _ in range(2):
        screen.send(pygame.KEYDOWN, key=pygame.K_UP)
        screen.wait(5.5 / 24)
        (sight,), (stage,) = show.sights(), show.stages
        assert sight.state.paddles[sight.side] == pytest.approx(0.2)
        x, _ = screen.places_of(theme.TEAL, stage).mean(axis=0)
        assert (x > stage.width / 2) == sight.side
        sides.add(int(sight.side))
        screen.send(pygame.KEYUP, key=pygame.K_UP)
        screen.press(pygame.K_n)
    assert sides == {0, 1}


def test_a_board_game_waits_for_a_legal_move():
    pytest.importorskip("pgx")
    with jax.numpy_rank_promotion("allow"):
        show = PlayShow(PgxGame("tic_tac_toe"), None, seed=0)
        screen = Screen(show)
        screen.wait(0.1)
        stage, stones = show.stages[0], []
        for place in (stage.center, stage.center, stage.center):
            screen.send(pygame.MOUSEBUTTONDOWN, pos=place, button=1)
            screen.wait(2)
            stones.append(show.sights()[0].view.sum())
    assert stones[0] == stones[-1] in (1, 2, 3)
    assert show.sights()[0].view[1, 1].any()
