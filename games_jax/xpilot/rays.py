"""Casting rays at a map's walls. What a block does to a ray is written once, for two schedules."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.native import cpu_barrier, default_platform
from games_jax.xpilot.state import BLOCK, dot
from games_jax.xpilot.terrain import Terrain, middle_of_block

LONGEST_RAY = 500  # pixels that a GPU looks along: a feeler, and far more than a frame's move
_NUDGE = 0.01  # pixels past an edge, to be sure of being in the next block
_PAST_A_CORNER = 0.001  # pixels


class Hits(NamedTuple):
    """Where rays met a wall, as a share of their length: 1 for none. And its outward normal."""

    share: Array
    normal: Array


class _Rays(NamedTuple):
    start: Array
    move: Array
    way: Array  # the sign of each part of the move
    per_x: Array  # the share of a ray that one pixel across takes
    per_y: Array

    @staticmethod
    def of(start: Array, move: Array) -> "_Rays":
        one = np.float32(1)
        way = lax.complex(*(jnp.where(part >= 0, one, -one) for part in (move.real, move.imag)))
        per_x, per_y = (1 / jnp.maximum(abs(part), 1e-9) for part in (move.real, move.imag))
        return _Rays(start, move, way, per_x, per_y)

    def just_past(self, entry: Hits) -> Array:
        return self.start + entry.share * self.move - _NUDGE * entry.normal


def cast(terrain: Terrain, start: Array, move: Array, *, feels: bool = False) -> Hits:
    """Follow a vector of rays. A feeler takes a slope for a full block."""
    if not terrain.walls.any():
        return Hits(jnp.ones(start.shape, np.float32), jnp.zeros_like(start))
    follow = _block_by_block if default_platform() == "cpu" else _all_blocks_at_once
    hits = follow(terrain, _Rays.of(start, move), feels)
    return hits._replace(share=jnp.minimum(hits.share, 1))


def _block_by_block(terrain: Terrain, rays: _Rays, feels: bool) -> Hits:
    """Go on until every ray has ended, which takes a step or two."""

    def cross_a_clearing(carry: tuple[Hits, Array]) -> tuple[Hits, Array]:
        entry, is_going = carry
        place = cpu_barrier(rays.just_past(entry))
        hit, stops, onward = _through_block(terrain, rays, entry, place, feels)
        now = _either(is_going, _either(stops, hit, onward), entry)
        return now, is_going & ~stops & (now.share < 1)

    start = _at_start(rays), jnp.ones(rays.start.shape, bool)
    return lax.while_loop(lambda carry: carry[1].any(), cross_a_clearing, start)[0]


def _all_blocks_at_once(terrain: Terrain, rays: _Rays, feels: bool) -> Hits:
    """Try the block behind every grid line that a ray can cross. A GPU would wait in a loop."""
    lines = math.ceil(LONGEST_RAY / BLOCK)
    # A ray's first entry is at its start. Then come the upright lines, and then the level ones.
    number = lax.iota(np.int32, 1 + 2 * lines)
    offset = rays.start - middle_of_block(rays.start)

    def enter(number: Array) -> Hits:
        is_upright = number <= lines
        pixels = BLOCK * (jnp.where(is_upright, number, number - lines).astype(np.float32) - 0.5)
        share_x = (pixels - rays.way.real * offset.real) * rays.per_x
        share_y = (pixels - rays.way.imag * offset.imag) * rays.per_y
        entry = _either(is_upright, Hits(share_x, _side_x(rays)), Hits(share_y, _side_y(rays)))
        entry = _either(number == 0, _at_start(rays), entry)
        entry = entry._replace(share=jnp.minimum(entry.share, 1))
        # Through a corner, one of the two lines has to lead into the block that lies opposite.
        aside = jnp.where(is_upright & (number > 0), -_PAST_A_CORNER * _side_y(rays), 0)
        hit, stops, _ = _through_block(terrain, rays, entry, rays.just_past(entry) + aside, feels)
        return hit._replace(share=jnp.where(stops & terrain.contains(rays.start), hit.share, 1))

    hits = jax.vmap(enter, out_axes=-1)(number)
    first = jnp.argmin(hits.share, axis=-1, keepdims=True)
    return Hits(hits.share.min(axis=-1), jnp.take_along_axis(hits.normal, first, axis=-1)[..., 0])


def _through_block(
    terrain: Terrain, rays: _Rays, entry: Hits, place: Array, feels: bool
) -> tuple[Hits, Array, Hits]:
    """Return each ray's hit on the block at `place`, whether it stops, and where it leaves."""
    way, offset = rays.way, rays.start - middle_of_block(place)
    left, down, right, up = (terrain.at(reach, place) + 0.5 for reach in terrain.clearings)
    rightward, upward = rays.move.real >= 0, rays.move.imag >= 0
    exit_x = (BLOCK * jnp.where(rightward, right, left) - way.real * offset.real) * rays.per_x
    exit_y = (BLOCK * jnp.where(upward, up, down) - way.imag * offset.imag) * rays.per_y
    side = jnp.where(exit_x < exit_y, -way.real, -1j * way.imag).astype(np.complex64)
    # Moving on by at least a little keeps rounding from holding a ray at a corner.
    onward = Hits(jnp.maximum(jnp.minimum(exit_x, exit_y), entry.share + 1e-5), side)
    hit, stops = entry, terrain.at(terrain.walls, place)
    if not feels and terrain.slopes.any():
        slope = terrain.at(terrain.slopes, place)
        height, fall = dot(slope, offset), -dot(slope, rays.move)
        is_open = height - entry.share * fall > 0
        hit = _either(is_open, Hits(height / jnp.maximum(fall, 1e-9), slope), hit)
        stops &= ~is_open | ((fall > 0) & (hit.share <= onward.share))
    is_on_map = terrain.contains(place)
    onward = onward._replace(share=jnp.where(is_on_map, onward.share, 1))
    return hit, stops & is_on_map, onward


def _at_start(rays: _Rays) -> Hits:
    return Hits(jnp.zeros(rays.start.shape, np.float32), jnp.zeros_like(rays.start))


def _side_x(rays: _Rays) -> Array:
    return (-rays.way.real).astype(np.complex64)


def _side_y(rays: _Rays) -> Array:
    return (-1j * rays.way.imag).astype(np.complex64)


def _either(condition: Array, chosen: Hits, otherwise: Hits) -> Hits:
    return Hits(*(jnp.where(condition, a, b) for a, b in zip(chosen, otherwise, strict=True)))
