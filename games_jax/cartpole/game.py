"""The rules of CartPole."""

import math
from typing import Annotated, Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax import random
from games_jax.cartpole.state import CartPoleState
from games_jax.component import Count, NonNegative, Positive, component
from games_jax.precision import in_32_bits

_START_SPREAD = 0.05


@component
class CartPole:
    """The classic control task of balancing a pole by pushing its cart.

    - Observation: the cart's position and velocity, and the pole's angle and angular velocity.
    - Action: 0 pushes left, and 1 pushes right.
    - Score and fitness: the number of steps played. Reaching `max_steps` is a win.
    - End: the angle exceeds `max_angle` (in radians), the position exceeds `max_position`, or the
      episode reaches `max_steps`.
    """

    name: ClassVar[str] = "cartpole"
    rules_version: ClassVar[int] = 1
    drawing: ClassVar[str] = "viewer.games.cartpole:CartPoleDrawing"
    observation_size: ClassVar[int] = 4
    action_count: ClassVar[int] = 2

    gravity: NonNegative = 9.8
    cart_mass: Positive = 1.0
    pole_mass: Positive = 0.1
    pole_half_length: Positive = 0.5
    force: NonNegative = 10.0
    time_step: Positive = 0.02
    max_angle: Annotated[float, Meta(gt=0, le=math.pi / 4)] = math.radians(12)
    max_position: Positive = 2.4
    max_steps: Count = 500

    @property
    def longest_episode(self) -> int:
        return self.max_steps

    def reset(self, key: Array) -> CartPoleState:
        position, velocity, angle, spin = _START_SPREAD * random.symmetric(key, (4,))
        no = jnp.bool(False)
        return CartPoleState(position, velocity, angle, spin, jnp.int32(0), won=no, done=no)

    def observe(self, state: CartPoleState) -> Array:
        return jnp.stack([state.position, state.velocity, state.angle, state.spin])

    @in_32_bits
    def step(self, state: CartPoleState, action: Array) -> CartPoleState:
        sine, cosine = _small_sine_and_cosine(state.angle)
        mass = self.cart_mass + self.pole_mass
        pole_share = self.pole_mass / mass
        lever = pole_share * self.pole_half_length
        push = jnp.where(action == 1, self.force, -self.force) / mass + lever * state.spin**2 * sine
        inertia = self.pole_half_length * (4 / 3 - pole_share * cosine**2)
        spin_change = (self.gravity * sine - cosine * push) / inertia
        acceleration = push - lever * spin_change * cosine

        position = state.position + self.time_step * state.velocity
        angle = state.angle + self.time_step * state.spin
        within_limits = self._is_within_limits(position, angle)
        won = state.score + 1 >= self.max_steps
        return CartPoleState(
            position=position,
            velocity=state.velocity + self.time_step * acceleration,
            angle=angle,
            spin=state.spin + self.time_step * spin_change,
            score=state.score + 1,
            won=won,
            done=won | ~within_limits,
        )

    def _is_within_limits(self, position: Array, angle: Array) -> Array:
        return (abs(position) <= self.max_position) & (abs(angle) <= self.max_angle)

    @in_32_bits
    def is_truncated(self, state: CartPoleState) -> Array:
        """Tell whether `max_steps` has ended the episode with the pole still up."""
        return state.won & self._is_within_limits(state.position, state.angle)

    def fitness_of(self, state: CartPoleState) -> Array:
        return state.score.astype(np.float32)

    def record(self, states: CartPoleState, actions: np.ndarray) -> dict[str, Any]:
        start = (states.position, states.velocity, states.angle, states.spin)
        return {"start": [float(values[0]) for values in start], "actions": actions.tolist()}


def _small_sine_and_cosine(angle: Array) -> tuple[Array, Array]:
    """Taylor series, exact to float32 up to 45 degrees. Unlike `jnp.sin`, they vectorise."""
    square = angle * angle
    sine = 1 + square * (-1 / 6 + square * (1 / 120 + square * (-1 / 5040 + square / 362880)))
    cosine = 1 + square * (-1 / 2 + square * (1 / 24 + square * (-1 / 720 + square / 40320)))
    return angle * sine, cosine
