"""Two poles on one cart, by Wieland's (1991) equations: the benchmark of NEAT's paper."""

import math
from typing import ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import Dial, component, static

TRACK, FALLEN = 2.4, math.radians(36)  # the limits either side of the middle
_GRAVITY, _CART_MASS, _HINGE_FRICTION, _STRONGEST_PUSH = -9.8, 1.0, 2e-6, 10.0
_POLES = ((0.1, 0.5), (0.01, 0.05))  # each one's mass and half length
_TICK, _TICKS_PER_STEP = 0.01, 2
_JIGGLE_STEPS = 100


class Motion(NamedTuple):
    """Metres, radians from upright, and their rates."""

    x: Array
    speed: Array
    long_angle: Array
    long_spin: Array
    short_angle: Array
    short_spin: Array

    def moved(self, rates: "Motion", seconds: float) -> "Motion":
        """Go on at constant rates."""
        return Motion(*(value + seconds * rate for value, rate in zip(self, rates, strict=True)))


class State(NamedTuple):
    """The score is the steps balanced. `jiggles` has the last hundred's distances from rest."""

    motion: Motion
    jiggles: Array | None
    score: Array
    won: Array
    done: Array


@component
class DoublePole:
    """Push the cart so that neither pole falls.

    Attributes:
        velocities: Whether the player sees them. Without, it needs a memory.
        damping: Whether fitness is that of Gruau and others (1996), which rewards coming to rest.
        steps: Balancing for so many wins. Each is 0.02 s.
        x: Where the cart starts.
        speed: And how fast.
        angle: Where the long pole starts. The short one is upright.
        spin: And how fast.
    """

    name: ClassVar[str] = "double-pole"
    action_count: ClassVar[int] = 1
    dials: ClassVar[tuple[Dial, ...]] = (Dial("push", -1, 1),)
    is_deterministic: ClassVar[bool] = True

    velocities: bool = static(default=True)
    damping: bool = static(default=False)
    steps: int = 100_000
    x: float = 0.0
    speed: float = 0.0
    angle: float = 0.07
    spin: float = 0.0

    @property
    def observation_size(self) -> int:
        return 6 if self.velocities else 3

    def reset(self, key: Array) -> State:
        motion = Motion(*map(jnp.float32, (self.x, self.speed, self.angle, self.spin, 0, 0)))
        jiggles = jnp.zeros(_JIGGLE_STEPS, np.float32) if self.damping else None
        return State(motion, jiggles, jnp.int32(0), jnp.bool(False), jnp.bool(False))

    def observe(self, state: State) -> Array:
        seen = jnp.stack(state.motion) / np.float32([4.8, 2, 0.52, 2, 0.52, 2])
        return seen if self.velocities else seen[::2]

    def step(self, state: State, action: Array) -> State:
        now = state.motion
        for _ in range(_TICKS_PER_STEP):
            now = _runge_kutta(now, _STRONGEST_PUSH * action[0])
        is_up = (abs(now.long_angle) <= FALLEN) & (abs(now.short_angle) <= FALLEN)
        is_balanced = is_up & (abs(now.x) <= TRACK)
        score, jiggles = state.score + is_balanced, state.jiggles
        if jiggles is not None:
            jiggle = abs(now.x) + abs(now.speed) + abs(now.long_angle) + abs(now.long_spin)
            jiggles = jiggles.at[state.score % _JIGGLE_STEPS].set(jiggle)
        return State(now, jiggles, score, score >= self.steps, ~is_balanced | (score >= self.steps))

    def fitness_of(self, state: State) -> Array:
        share = state.score / self.steps
        if state.jiggles is None:
            return share
        calm = jnp.where(state.score >= _JIGGLE_STEPS, 0.75 / state.jiggles.sum(), 0)
        return 0.1 * share + 0.9 * calm


def rates_of(now: Motion, force: Array) -> Motion:
    """Return the derivative of each value."""
    mass, terms = jnp.float32(_CART_MASS), []
    poles = (now.long_angle, now.long_spin), (now.short_angle, now.short_spin)
    for (pole_mass, half), (angle, spin) in zip(_POLES, poles, strict=True):
        sine, cosine = jnp.sin(angle), jnp.cos(angle)
        pull = _GRAVITY * sine + _HINGE_FRICTION * spin / (pole_mass * half)
        force += pole_mass * (half * spin**2 * sine + 0.75 * cosine * pull)
        mass += pole_mass * (1 - 0.75 * cosine**2)
        terms.append((cosine, pull, half))
    acceleration = force / mass
    long, short = (-0.75 * (acceleration * cosine + pull) / half for cosine, pull, half in terms)
    return Motion(now.speed, acceleration, now.long_spin, long, now.short_spin, short)


def _runge_kutta(now: Motion, force: Array) -> Motion:
    k1 = rates_of(now, force)
    k2 = rates_of(now.moved(k1, _TICK / 2), force)
    k3 = rates_of(now.moved(k2, _TICK / 2), force)
    k4 = rates_of(now.moved(k3, _TICK), force)
    return now.moved(k1, _TICK / 6).moved(k2, _TICK / 3).moved(k3, _TICK / 3).moved(k4, _TICK / 6)
