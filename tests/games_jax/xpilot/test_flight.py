"""XPilot's constants and frame order, against values worked out from its source."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from games_jax import XPilot
from games_jax.xpilot import senses
from games_jax.xpilot.flight import fly
from games_jax.xpilot.maps import ARENAS
from games_jax.xpilot.rays import cast
from games_jax.xpilot.senses import Readings
from games_jax.xpilot.state import Command, Ships, Shots, turn_toward
from games_jax.xpilot.terrain import terrain_of
from tests.games_jax.xpilot.support import map_of

BOX, WRAPPED, WELL = (terrain_of(ARENAS[name]) for name in ("box", "wrapped", "well"))
frame = jax.jit(fly, static_argnums=(0, 4))


def ships(position, velocity=(0, 0), heading=(0, 0)):
    columns = np.complex64(position), np.complex64(velocity), np.float32(heading)
    return Ships(*columns, np.zeros(2, "f"), np.zeros(2, "i"), np.ones(2, bool))


def play(terrain, fleet, frames=1, turn=0, thrust=False, fire=False, shot=None):
    """Give the first ship one command for some frames. `shot` is the second's: place, velocity."""
    shots = Shots(
        np.zeros((2, 5), np.complex64), np.zeros((2, 5), np.complex64), np.full((2, 5), 60, "i")
    )
    if shot:
        shots.position[1, 0], shots.velocity[1, 0], shots.age[1, 0] = *shot, 5
    command = Command(
        np.float32([turn, 0]),
        np.array([thrust, False]),
        np.float32([45, 45]),
        np.array([fire, False]),
    )
    for _ in range(frames):
        fleet, shots, _ = frame(terrain, fleet, shots, command, 2)
    return jax.device_get((fleet, shots))


FAR_APART = [200 + 500j, 900 + 900j]


def test_power_45_accelerates_by_1_8_and_a_shot_recoils_by_0_672():
    fleet, _ = play(BOX, ships(FAR_APART, heading=(32, 0)), 3, thrust=True)
    np.testing.assert_allclose(
        [fleet.velocity[0], fleet.position[0]], [5.4j, 200 + 510.8j], atol=1e-4
    )
    fleet, shots = play(BOX, ships(FAR_APART, (2j, 0)), fire=True, turn=100)
    np.testing.assert_allclose(
        [fleet.velocity[0], shots.position[0, 0]], [-0.672 + 2j, 236 + 502j], atol=1e-4
    )


def test_a_gun_fires_every_13_frames_and_a_shot_lasts_60():
    _, shots = play(WELL, ships([1767 + 1942j, 1767 + 1500j]), 54, fire=True)
    assert shots.age[0].tolist() == [54, 41, 28, 15, 2]
    _, shots = play(WELL, ships([1767 + 1942j, 1767 + 1500j]), 66, fire=True)
    assert shots.age[0].tolist() == [1, 53, 40, 27, 14]


@pytest.mark.parametrize(
    ("impulse", "degrees"),
    [
        (35, 13.4),
        (3 * turn_toward(0, 90, 64), 25.3),
        (3 * turn_toward(10, 0, 64), -4.6),
        (turn_toward(0, 359, 64), 0),
    ],
    ids=range(4),
)
def test_turns_settle_at_their_rates(impulse, degrees):
    fleet, _ = play(BOX, ships(FAR_APART), 9, turn=impulse)
    assert fleet.spin[0] * 360 / 128 == pytest.approx(degrees, abs=0.05)


def test_the_wells_gravity():
    assert np.sum(WELL.letters == "+") == 304
    found = [WELL.gravity[y, x] for x, y in ((50, 55), (70, 55), (80, 55), (65, 70))]
    np.testing.assert_allclose(found, [0, -0.1452, -1.322, -0.8278 - 0.8278j], atol=5e-4)


@pytest.mark.parametrize("terrain", [BOX, WRAPPED], ids=["box", "across the edge"])
def test_hits_are_swept_at_16_for_a_shot_and_26_for_a_ship(terrain):
    y = 500 if terrain is BOX else 1115
    for miss, survives in ((15.9, False), (16.1, True)):
        shot = complex(150, (y + miss) % 1120), 100
        assert play(terrain, ships([200 + y * 1j, 900 + 800j]), shot=shot)[0].alive.tolist() == [
            survives,
            True,
        ]
    for miss, survives in ((25.9, False), (26.1, True)):
        fleet = ships([200 + y * 1j, complex(150, (y + miss) % 1120)], (0, 100))
        assert play(terrain, fleet)[0].alive.tolist() == [survives] * 2


def test_a_ships_own_shot_is_harmless_at_first_but_comes_round_a_wrapped_map():
    fleet = ships([200 + 500j, 900 + 900j])
    assert play(WRAPPED, fleet, 40, fire=True)[0].alive[0]
    assert not play(WRAPPED, fleet, 60, fire=True)[0].alive[0]


@pytest.mark.parametrize(
    ("speed", "heading", "survives"),
    [(5, 0, True), (5.1, 0, False), (4, 10, True), (4, 11, False), (1, 64, False)],
)
@pytest.mark.usefixtures("either_schedule")
def test_only_backing_gently_into_a_wall_is_a_bounce(speed, heading, survives):
    fleet, _ = play(BOX, ships([55 + 500j, 900 + 900j], (-speed, 0), (heading, 0)), 6)
    assert fleet.alive[0] == survives
    assert not survives or fleet.velocity[0] == pytest.approx(0.89 * speed)


@pytest.mark.usefixtures("either_schedule")
def test_a_turn_stops_short_of_a_wall():
    fleet, _ = play(BOX, ships([48 + 500j, 900 + 900j]), 12, turn=60)
    assert fleet.alive[0]
    assert 15 * np.cos(fleet.heading[0] * np.pi / 64) == pytest.approx(-13, abs=0.5)


@pytest.mark.parametrize(("bounces", "kept"), [("no", 0), ("yes", -1)])
@pytest.mark.parametrize("outward", [1, 1j, -1, -1j])
@pytest.mark.parametrize("speed", [12, 5000])
def test_an_edge_takes_or_reverses_only_the_velocity_across_it(bounces, kept, outward, speed):
    terrain = terrain_of(map_of(*["." * 10] * 10, gravity=0, edgeBounce=bounces))
    middle, along = 175 + 175j, 1j * outward
    start = ships([middle + 165 * outward, middle], (speed * outward + 3 * along, 0))
    fleet, _ = play(terrain, start)
    assert fleet.alive[0]
    assert terrain.contains(fleet.position[0])
    assert fleet.velocity[0] == kept * speed * outward + 3 * along
    assert fleet.position[0] == pytest.approx(middle + 175 * outward + 3 * along, abs=0.02)


def test_a_ship_that_gravity_holds_to_an_edge_slides_into_the_corner_and_rests():
    terrain = terrain_of(map_of(*["." * 10] * 10, edgeBounce="no"))
    start = ships([100 + 20j, 300 + 300j], (-2, 0))
    sliding, _ = play(terrain, start, 30)
    assert (sliding.position[0], sliding.velocity[0]) == (40, -2)
    resting, _ = play(terrain, start, 100)
    assert (resting.position[0], resting.velocity[0], resting.alive[0]) == (0, 0, True)


def test_a_ship_cannot_slide_along_an_edge_through_a_wall():
    terrain = terrain_of(map_of("      ", "      ", "  x   ", gravity=0, edgeBounce="no"))
    fleet, _ = play(terrain, ships([40 + 1j, 180 + 90j], (100 - 100j, 0)))
    assert not fleet.alive[0]


@pytest.mark.usefixtures("either_schedule")
def test_a_slope_turns_a_fall_aside_and_a_bouncing_edge_turns_a_ship_back():
    terrain = terrain_of(map_of("     ", "     ", " w   ", " xw  ", gravity=0))
    fleet, _ = play(terrain, ships([52 + 90j, 170 + 100j], (-3j, 4), (16, 0)), 12)
    assert fleet.alive.all()
    np.testing.assert_allclose(fleet.velocity, [0.89 * 3, -4], atol=1e-3)


@pytest.mark.parametrize("wraps", ["yes", "no"])
@pytest.mark.parametrize("feels", [True, False])
@pytest.mark.usefixtures("either_schedule")
def test_rays_end_where_small_steps_first_meet_a_wall(wraps, feels):
    chance = np.random.default_rng(0)
    rows = ["".join(chance.choice(list("xsawq" + " " * 45), 17)) for _ in range(13)]
    terrain = terrain_of(map_of(*rows, edgeWrap=wraps))
    start = np.complex64(chance.uniform(0, 595, 300) + 1j * chance.uniform(0, 455, 300))
    angles = np.concatenate([np.arange(40) * np.pi / 4, chance.uniform(0, 7, 260)])
    move = np.complex64(500 * np.exp(1j * angles))
    hits = jax.jit(functools.partial(cast, terrain, feels=feels))(start, move)
    points = start[:, None] + move[:, None] * np.linspace(0, 1, 10_001)[None]
    (column, x), (row, y) = np.divmod(points.real, 35), np.divmod(points.imag, 35)
    letters = np.array([list(text) for text in rows])[
        12 - row.astype(int) % 13, column.astype(int) % 17
    ]
    halves = {"x": True, "s": y > x, "a": x + y > 35, "w": x + y < 35, "q": y < x}
    solid = np.any(
        [(letters == letter) & (half | feels) for letter, half in halves.items()], axis=0
    )
    solid &= (wraps == "yes") | ((row % 13 == row) & (column % 17 == column))
    expected = np.where(solid.any(axis=1), solid.argmax(axis=1) / 10_000, 1)
    assert np.mean(abs(hits.share - expected) < 3e-4) > 0.99  # the rest graze a corner


def test_readings_are_rounded_as_xpilot_ai_rounds_them():
    state = XPilot("attack", "box", "advisors").reset(jax.random.key(0))
    places = jnp.complex64(
        [[0, 0, 0, 0, 0], [400 + 510j, 260 + 600j, 150 + 500j, 900 + 500j, 230 + 500j]]
    )
    speeds = jnp.complex64([[0] * 5, [-20, -20j, -20, -20, -20]])
    state = state._replace(
        ships=ships([200 + 500j, 500 + 810j], (0.9 + 3.7j, -2.5), (1, 0)),
        shots=Shots(places, speeds, jnp.int32([[60] * 5, [9, 9, 9, 9, 1]])),
    )
    seen = jax.device_get(jax.jit(lambda s: Readings.of(senses.for_advisors(BOX, s, 0)))(state))
    assert seen[:9] == (2, 3, 90, 500, 500, 165, 431, 45, 2)
    assert seen.walls.tolist() == [500, 440, 179, 177, 422, 500, 500, 500]
    assert seen.shot_rank[5:].tolist() == [0, 1, 2, senses.UNSEEN, senses.UNSEEN]


@pytest.mark.parametrize(
    ("task", "score"), [("maneuver", 1680), ("attack", 0), ("defend", 50_400), ("duel", 0)]
)
def test_sitting_still_alone_earns_the_tasks_points_and_deaths_cost_theirs(task, score):
    game = XPilot(task, opponents=None if task == "duel" else 0)
    step, state = jax.jit(game.step), jax.jit(game.reset)(jax.random.key(0))
    too_fast = state.ships._replace(velocity=state.ships.velocity.at[0].set(5000))
    crashed = step(state._replace(ships=too_fast), np.zeros(4, "f"))
    # Only the box has walls to crash into.
    expected = {"maneuver": (-280, 91), "attack": (0, 1), "defend": (10, 1), "duel": (-1, 1)}
    assert (crashed.score, crashed.frame) == expected[task]
    if task != "duel":
        end = jax.lax.while_loop(
            lambda now: ~now.done, lambda now: game.step(now, jnp.zeros(4)), state
        )
        assert end.score == score


def test_a_death_in_the_defend_task_costs_its_points_and_the_wait():
    game = XPilot("defend", "box", opponents=0)
    state = game.reset(jax.random.key(0))
    too_fast = state.ships._replace(velocity=jnp.complex64([5000]))
    crashed = jax.jit(game.step)(state._replace(ships=too_fast), np.zeros(4, "f"))
    assert (crashed.score, crashed.frame) == (-280, 91)


def test_the_enemy_distance_is_to_the_nearest_in_view_and_the_lock_is_on_the_nearest():
    game = XPilot("attack", "well", "advisors", opponents=2)
    state = game.reset(jax.random.key(0))
    fleet = state.ships._replace(
        position=jnp.complex64([1000 + 1000j, 1400 + 1000j, 1300 + 1300j]),
        velocity=jnp.complex64([0, 2, 5]),
    )
    seen = Readings.of(jax.jit(game.observe)(state._replace(ships=fleet)))
    assert (seen.enemy_distance, seen.enemy_speed, seen.enemy_bearing) == (424, 5, 0)
