"""Gravity, and the way that it and attractors turn a base."""

import numpy as np
import pytest

from games_jax.xpilot.terrain import terrain_of
from tests.games_jax.xpilot import field_model
from tests.games_jax.xpilot.support import map_of


def headings_by_block(terrain):
    return {
        (int(place.real // 35), int(place.imag // 35)): heading
        for bases in terrain.bases
        for place, heading in zip(bases.position, bases.heading, strict=True)
    }


@pytest.mark.parametrize("wraps", ["yes", "no"])
@pytest.mark.parametrize("is_point", ["yes", "no"])
@pytest.mark.parametrize(("width", "height"), [(24, 31), (33, 12)])
def test_a_random_map_has_the_models_field_and_headings(wraps, is_point, width, height):
    chance = np.random.default_rng(width)
    letters = list("+-<>imjk" + "_1" * 8 + "$" * 30 + "." * 50)
    rows = ["".join(chance.choice(letters, width)) for _ in range(height)]
    options = {"gravityPointSource": is_point, "gravityPoint": "3,9", "gravityAngle": 70}
    arena = map_of(*rows, edgeWrap=wraps, gravity=-0.5, **options)
    terrain, expected = terrain_of(arena), field_model.gravity(arena)
    found = [terrain.gravity[y, x] for x, y in expected]
    np.testing.assert_allclose(found, [complex(*pull) for pull in expected.values()], atol=1e-5)
    assert headings_by_block(terrain) == field_model.base_headings(arena)


@pytest.mark.parametrize(("letter", "pull"), [("-", -1), ("+", 1), (">", -1j), ("<", 1j)])
def test_a_pull_falls_with_the_square_of_the_distance(letter, pull):
    terrain = terrain_of(map_of(letter + "." * 11, gravity=0))
    expected = [0, *(2.7 * pull / np.arange(1, 11) ** 2), 0]
    np.testing.assert_allclose(terrain.gravity[0], expected, atol=1e-6)


@pytest.mark.parametrize(("letter", "push"), [("i", 1j), ("m", -1j), ("j", -1), ("k", 1)])
def test_a_push_acts_in_its_own_block_and_to_its_sides_but_not_in_line(letter, push):
    terrain = terrain_of(map_of("...", f".{letter}.", "...", gravity=0))
    vertical = np.array([[8**-0.5, 0, 8**-0.5], [1, 1, 1], [8**-0.5, 0, 8**-0.5]])
    shares = vertical if letter in "im" else vertical.T
    np.testing.assert_allclose(terrain.gravity, 2.7 * push * shares, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "pull"),
    [
        ({}, -1),
        ({"edgeWrap": "yes"}, 1),
        ({"gravityClockwise": "yes"}, 1j),
        ({"gravityAnticlockwise": "yes"}, -1j),
    ],
)
def test_point_gravity_takes_the_short_way_and_may_swirl(options, pull):
    arena = map_of("." * 9, gravity=-1, gravityPointSource="yes", gravityPoint="1,0", **options)
    assert terrain_of(arena).gravity[0, [1, 8]].tolist() == [0, pull]


@pytest.mark.parametrize(
    ("rows", "options", "heading"),
    [
        ((".$.", "$_$", ".$."), {"gravityAngle": 180}, 64),
        ((".$.", "$_$", ".$."), {"gravityAngle": 270}, 96),
        ((".$.", "._$", ".$."), {"gravityAngle": 180}, 32),
        (("...", "._$", ".$."), {"gravityAngle": 180}, 96),
        (("...", "$_$", "..."), {}, 0),
        (("...", "_.$", "..."), {"edgeWrap": "yes"}, 64),
        (("...", "_.$", "..."), {}, 32),
        (("...", "._.", "..."), {"gravityAngle": 45}, 32),
    ],
)
def test_a_base_faces_the_attractor_that_agrees_with_gravity_or_the_first(rows, options, heading):
    assert list(headings_by_block(terrain_of(map_of(*rows, **options))).values()) == [heading]


@pytest.mark.parametrize(
    ("row", "own", "others"),
    [("2.1.3", [2], [0, 4]), ("_.0.1", [4], [0, 2]), ("00__", [0, 2], [1, 3])],
)
def test_an_unnumbered_base_is_team_0_which_is_left_to_opponents(row, own, others):
    columns = [(bases.position.real // 35).tolist() for bases in terrain_of(map_of(row)).bases]
    assert columns == [own, others]
