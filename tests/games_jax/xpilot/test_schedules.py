"""A GPU's schedule has no loops, and gives what a CPU's gives."""

import functools

import jax
import numpy as np
import pytest

from games_jax import XPilot
from games_jax.xpilot.flight import fly
from games_jax.xpilot.maps import read_map
from games_jax.xpilot.rays import cast
from games_jax.xpilot.state import Command
from games_jax.xpilot.terrain import terrain_of
from tests.games_jax.xpilot.support import CAVERN, map_of
from tests.support import keys


def on_both(request, function, *arguments):
    on_cpu = jax.jit(function)(*arguments)
    request.getfixturevalue("pretend_gpu")
    assert "while" not in str(jax.make_jaxpr(function)(*arguments))
    return jax.device_get((on_cpu, jax.jit(function)(*arguments)))


@pytest.mark.parametrize("wraps", ["yes", "no"])
def test_a_ray_through_corners_meets_the_block_that_lies_across_them(request, wraps):
    terrain = terrain_of(map_of("x   x", "     ", "     ", "     ", "x   x", edgeWrap=wraps))
    start = np.full(4, 87.5 + 87.5j, np.complex64)
    move = np.complex64([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j]) * 350
    for hits in on_both(request, functools.partial(cast, terrain), start, move):
        np.testing.assert_allclose(hits.share, 52.5 / 350, atol=2e-5)


def test_frames_among_walls_are_the_same(request):
    game, chance, count = XPilot(map=read_map(str(CAVERN))), np.random.default_rng(0), 3000
    states, size = jax.vmap(game.reset)(keys(count)), game.terrain.size

    def anywhere(shape):
        return np.complex64(
            size.real * chance.random(shape) + 1j * size.imag * chance.random(shape)
        )

    def velocities(shape):
        return np.complex64(chance.normal(0, 15, shape) + 1j * chance.normal(0, 15, shape))

    ships, shots = states.ships.position.shape, states.shots.position.shape
    fleet = states.ships._replace(position=anywhere(ships), velocity=velocities(ships) / 4)
    volley = states.shots._make((anywhere(shots), velocities(shots), np.zeros(shots, np.int32)))
    no, turns = np.zeros(ships, bool), np.float32(chance.uniform(-500, 500, ships))
    frames = jax.vmap(lambda *parts: fly(game.terrain, *parts, 2))
    cpu, gpu = on_both(request, frames, fleet, volley, Command(turns, no, 0 * turns, no))
    assert 100 < (~cpu.ships.alive).sum() < 5000
    for ours, theirs in zip(jax.tree.leaves(gpu), jax.tree.leaves(cpu), strict=True):
        assert np.isclose(ours, theirs, atol=0.01).mean() > 0.999  # the rest graze a corner
