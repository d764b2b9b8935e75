"""The solver against closed forms."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from games_jax.jumpers import read_scene, tower
from games_jax.jumpers.physics import advance, new_world
from games_jax.jumpers.physics.bodies import Velocities
from games_jax.jumpers.settling import rules_of, settled
from games_jax.jumpers.tables import rows_of_bodies, tables
from games_jax.native import call_natively

pytestmark = pytest.mark.usefixtures("either_schedule")

DT = 1 / 60


def box(x, y, width, height, **more):
    return {"shape": "box", "position": [x, y], "size": [width, height], **more}


def ball(x, y, radius=0.5, **more):
    return {"shape": "circle", "position": [x, y], "radius": radius, **more}


def simulate(bodies, speeds, steps, **settings):
    """Return the bodies' table at each step, with a column for each of `bodies`."""
    scene = read_scene({"bodies": bodies, **settings})
    rules, rows, start = rules_of(scene, False), rows_of_bodies(scene), tables(scene)[1]
    velocity = np.zeros((3, len(start.x)), np.float32)
    velocity[:, rows[: len(speeds)]] = np.reshape(speeds, (-1, 3)).T

    rules = rules._replace(top_speeds=abs(velocity).max() if speeds else rules.top_speeds)

    def play(world):
        return jax.lax.scan(
            lambda now, _: (after := advance(rules, now), after.bodies), world, length=steps
        )[1]

    world = new_world(start._replace(velocity=Velocities(*velocity)), 40)
    played = jax.jit(lambda world: call_natively(play, world))(world)
    return jax.tree.map(lambda column: np.asarray(column)[:, rows], played)


def test_free_flight_is_a_parabola_and_spin_is_steady():
    flown = simulate([box(10, 5, 1, 0.2)], [(4, 9, 3)], 90)
    time = DT * np.arange(1, 91)
    np.testing.assert_allclose(flown.x[:, 0], 10 + 4 * time, atol=1e-3)
    # Each step moves at the speed at its end, which is half a step's lead.
    np.testing.assert_allclose(flown.y[:, 0], 5 + 9 * time - 5 * time * (time + DT), atol=1e-3)
    np.testing.assert_allclose(
        flown.cosine[:, 0] + 1j * flown.sine[:, 0], np.exp(3j * time), atol=1e-3
    )


def test_bounces_keep_their_share_of_speed_unless_they_are_slow():
    balls = [
        ball(10, 5.5, restitution=0.6),
        ball(20, 5.5, restitution=0.9),
        ball(30, 0.52, restitution=0.9),
    ]
    flown = simulate(balls, [], 130)
    np.testing.assert_allclose(
        flown.y[65:, :2].max(axis=0) - 0.5, 5 * np.array([0.6, 0.9]) ** 2, rtol=0.05
    )
    assert flown.velocity.y[:, 2].max() < 0.01


def test_a_slope_holds_a_rough_box_lets_a_smooth_one_slide_and_rolls_a_ball():
    tilt, frictions = 0.4, (0.8, 0.1, 0.8)
    gravity = [10 * math.sin(tilt), -10 * math.cos(tilt)]
    bodies = [
        box(10, 0.25, 1, 0.5, friction=frictions[0]),
        box(20, 0.25, 1, 0.5, friction=frictions[1]),
        ball(40, 0.5, friction=frictions[2]),
    ]
    slid = simulate(bodies, [], 60, gravity=gravity, walls={"friction": 0.4})
    expected = [0, gravity[0] + math.sqrt(0.1 * 0.4) * gravity[1], gravity[0] * 2 / 3]
    np.testing.assert_allclose(slid.velocity.x[-1], expected, atol=0.01)
    assert slid.velocity.spin[-1, 2] == pytest.approx(-slid.velocity.x[-1, 2] / 0.5, abs=0.01)


@pytest.mark.parametrize("restitution", [0, 1])
def test_collisions_keep_momentum_and_elastic_ones_keep_energy(restitution):
    surface = {"restitution": restitution, "friction": 0}
    bodies = [
        ball(10, 10, density=3, **surface),
        box(12, 10.6, 0.5, 3, angle=0.3, **surface),
        box(13.2, 11, 1, 1, **surface),
    ]
    mass = np.array([3 * math.pi / 4, 3, 2])
    inertia = mass * [1 / 8, 9.25 / 12, 2 / 12]
    flown = simulate(bodies, [(6, 0, 0)], 60, gravity=[0, 0])
    vx, vy, spin = flown.velocity
    assert (abs(vx[-1]) > 0.1).all()
    np.testing.assert_allclose([vx @ mass, vy @ mass], [[6 * mass[0]] * 60, [0] * 60], atol=1e-3)
    turning = ((flown.x - 12) * vy - (flown.y - 11) * vx) @ mass + spin @ inertia
    np.testing.assert_allclose(turning, turning[0], rtol=0.03)
    energy = (vx**2 + vy**2) @ mass + spin**2 @ inertia
    assert energy[-1] / energy[0] == (
        pytest.approx(1, abs=0.02) if restitution else pytest.approx(0.5, abs=0.3)
    )


def test_no_fast_or_small_ball_passes_through_a_thin_board():
    speeds, radii = (30, 77, 150, 290), (0.5, 0.1, 0.05, 0.04)
    balls = [ball(10 + 0.37 * n, 2 + 4 * n, radius) for n, radius in enumerate(radii)]
    boards = [box(30, 2 + 4 * n, 0.02, 3, density=100_000) for n in range(4)]
    flown = simulate(balls + boards, [(speed, 0, 0) for speed in speeds], 60, gravity=[0, 0])
    assert (flown.x[-1, :4] > 28).all()
    assert (flown.x[:, :4] < flown.x[:, 4:]).all()


def test_a_tower_stands_without_sleeping():
    bodies = jax.tree.map(np.asarray, tables(scene := tower(5))[1])
    rules = rules_of(scene, False)._replace(lets_sleep=False, ends_sweeps_early=False)

    def wait(world):
        return jax.lax.fori_loop(0, 420, lambda _, now: advance(rules, now), world)

    after = jax.jit(lambda world: call_natively(wait, world))(
        settled(scene, False, 60).start
    ).bodies
    assert jnp.hypot(after.x - bodies.x, after.y - bodies.y).max() < 0.06


def test_sixty_bodies_settle_as_built_and_the_floor_carries_their_weight():
    scene = tower(20)
    start, end, warning = settled(scene, False, 200)
    shapes, built = tables(scene)
    assert (start is end, warning) == (True, None)
    assert np.hypot(end.bodies.x - built.x, end.bodies.y - built.y).max() < 0.001
    pairs, forces = end.memory
    on_floor = (pairs.packed & 0xFFFF == 0) & (np.arange(200) < pairs.length)
    weight = 10 * np.sum(1 / shapes.inverse_mass[4:-1])
    assert (forces.first + forces.second)[on_floor].sum() == pytest.approx(weight, rel=1e-3)


def test_a_ball_driven_deep_into_a_box_comes_out_by_the_nearest_face():
    scene = read_scene(
        {"bodies": [box(10, 1, 2, 2, density=1000), ball(20, 1, 0.1)], "gravity": [0, 0]}
    )
    start = tables(scene)[1]
    start = start._replace(x=np.where(start.x == 20, np.float32(10.7), start.x))
    step, world = (
        jax.jit(lambda world: advance(rules_of(scene, False), world)),
        new_world(start, 20),
    )
    for _ in range(30):
        world = step(world)
    assert world.bodies.x[5] == pytest.approx(11.1, abs=0.02)
