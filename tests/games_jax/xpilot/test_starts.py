"""Starts are varied, survivable and fair."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from games_jax import XPilot
from games_jax.xpilot.flight import SHIP_HIT, fly
from games_jax.xpilot.state import Command
from tests.games_jax.xpilot.support import CAVERN, map_of
from tests.support import keys

# As on real maps: bases on the floor, in a pocket, beside a slope and side by side.
LEDGES = map_of(
    "xxxxxxxxxxxxxxxx",
    "x              x",
    "x              x",
    "x              x",
    "x              x",
    "x 1  #2#  21qxxx",
    "xxxxxxxxxxxxxxxx",
)
# With no gravity, and one base a side with its back to a wall.
HANGAR = map_of("xxxxxxxxxx", "x        x", "#1$    $2#", "x        x", "xxxxxxxxxx", gravity=0)
# The attractors turn the bases so that XPilot's own start would fall on its side.
SIDEWAYS = map_of("         ", "         ", "         ", " 1$   $2 ", "xxxxxxxxx", edgeWrap="yes")
# Ships fall some way, and land on a floor or on a slope.
DROP = map_of(
    "  1    2   ",
    *["           "] * 2,
    "       w   ",
    "xxxxxxxxxxx",
    edgeBounce="no",
    gravity=-0.04,
)
MAPS = {"ledges": LEDGES, "hangar": HANGAR, "sideways": SIDEWAYS, "drop": DROP, "cavern": CAVERN}


def starts_of(game, count=1000):
    return jax.jit(jax.vmap(game.reset))(keys(count))


def distinct(ships):
    """Count the pilot's starts that differ in whole pixels or in heading."""
    position = np.asarray(ships.position[:, 0])
    columns = np.floor(position.real), np.floor(position.imag), ships.heading[:, 0]
    return len(np.unique(np.stack(columns, axis=1), axis=0))


def survivors(game, frames, thrust=False):
    """Return the share of ships that are alive after holding their controls still."""
    ships = game.ship_count
    command = Command(
        jnp.zeros(ships), jnp.full(ships, thrust), jnp.full(ships, 45.0), jnp.zeros(ships, bool)
    )

    def play(state):
        def frame(_, things):
            return fly(game.terrain, *things, command, ships)[:2]

        return lax.fori_loop(0, frames, frame, (state.ships, state.shots))[0].alive

    return jax.jit(jax.vmap(play))(starts_of(game, 300)).mean()


@pytest.mark.parametrize(
    ("task", "arena"),
    [
        *((task, None) for task in ("maneuver", "attack", "defend", "duel")),
        *((task, arena) for task in ("maneuver", "duel") for arena in ("ledges", "sideways")),
        ("duel", "hangar"),
        ("duel", "cavern"),
    ],
)
def test_there_are_hundreds_of_starts_by_default_and_none_comes_twice(task, arena):
    ships = starts_of(XPilot(task, MAPS.get(arena))).ships
    assert distinct(ships) > 300
    assert len(np.unique(ships.position[:, 0])) == 1000


@pytest.mark.parametrize("arena", MAPS)
def test_a_ship_that_is_left_alone_survives_its_start(arena):
    assert survivors(XPilot(map=MAPS[arena]), 90) == 1


def test_a_ship_has_room_to_thrust_though_most_headings_have_none():
    assert survivors(XPilot("maneuver", HANGAR), 7, thrust=True) > 0.95
    assert survivors(XPilot("maneuver", HANGAR, random_headings=True), 7, thrust=True) < 0.5


def test_ships_on_neighbouring_bases_start_apart():
    position = starts_of(XPilot(map=map_of("....", ".12.", "....", gravity=0))).ships.position
    assert abs(position[:, 0] - position[:, 1]).min() > SHIP_HIT


@pytest.mark.parametrize(
    "arena",
    [map_of("1.2", "xxx", maxUnshieldedBounceSpeed=0), map_of(*["12" * 10] * 20)],
    ids=["no heading is safe", "too many bases to try"],
)
def test_otherwise_a_ship_faces_about_as_its_base_does(arena):
    headings = np.unique(starts_of(XPilot(map=arena)).ships.heading)
    assert headings.tolist() == list(range(22, 43))


@pytest.mark.parametrize(("random_headings", "headings"), [(False, [32]), (True, range(128))])
def test_the_setting_gives_the_bases_heading_or_any_from_the_middle_of_the_base(
    random_headings, headings
):
    game = XPilot("maneuver", LEDGES, random_headings=random_headings)
    ships = starts_of(game, 2000).ships
    assert np.unique(ships.heading).tolist() == list(headings)
    assert set(ships.position.ravel().tolist()) == set(game.terrain.bases[0].position.tolist())


def test_each_round_has_a_start_of_its_own():
    game = XPilot("maneuver")

    def crash(state, _):
        too_fast = state.ships._replace(velocity=jnp.complex64([5000]))
        state = game.step(state._replace(ships=too_fast), jnp.zeros(4))
        return state, state.ships.position[0]

    _, places = lax.scan(crash, game.reset(jax.random.key(0)), length=15)
    assert len(np.unique(places)) == 15


@pytest.mark.parametrize("arena", [None, LEDGES], ids=["box", "ledges"])
@pytest.mark.parametrize("random_headings", [None, True, False])
def test_a_swapped_duel_has_the_same_starts_the_other_way_round(arena, random_headings):
    game = XPilot(map=arena, random_headings=random_headings)
    reset = jax.jit(jax.vmap(game.reset))
    one, other = reset(keys(50)).ships, reset(game.swapped(keys(50))).ships
    np.testing.assert_array_equal(one.position, other.position[:, ::-1])
    np.testing.assert_array_equal(one.heading, other.heading[:, ::-1])
