"""The rules of Flappy."""

import dataclasses
from typing import Annotated, Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from msgspec import Meta

from games_jax import random
from games_jax.component import component, static
from games_jax.course import (
    Course,
    FitnessName,
    Gap,
    MaxScore,
    PipeSpacing,
    SensesName,
    heights_met,
    longest_flight,
    require_countable_ticks,
    whole_number_between,
)
from games_jax.flappy.state import (
    BIRD_RADIUS,
    BIRD_X,
    GROUND,
    PIPE_WIDTH,
    TICKS_PER_SECOND,
    X_PARTS,
    Y_PARTS,
    FlappyState,
)
from games_jax.native import cpu_barrier
from games_jax.precision import in_32_bits

_START_HEIGHTS = 10
_FIRST_PIPE_X = 700
_HIGHEST_GAP, _LOWEST_GAP = 175, 445
_RECYCLED_PIPES = 4
_PHYSICS = ("gravity", "flap_strength", "speed", "gap", "pipe_spacing")


@component
class Flappy:
    """Flappy Bird: fly through the gaps in an endless row of pipes.

    The settings are in pixels and seconds.

    - Observation: 5 values, for the distance to the next gap, the bird's offset from it, its
      vertical speed and height, and the offset of the following gap. With `observation="original"`,
      the original program's 2 values, for the gap's x position and the bird's distance below it.
    - Action: 1 flaps, and 0 does not.
    - Score: the number of pipes passed. Reaching `max_score` is a win.
    - Fitness: the distance flown plus a bonus for the smallest clearance, or with
      `fitness="original"`, the original program's.
    - End: the bird hits a pipe, the ground or the top of the screen, or reaches `max_score`.

    >>> import jax
    >>> game = Flappy(bird_index=2)
    >>> state = game.step(game.reset(jax.random.key(0)), 0)
    >>> round(float(state.y), 2), round(float(state.target_x), 2)
    (340.36, 786.67)
    """

    name: ClassVar[str] = "flappy"
    rules_version: ClassVar[int] = 1
    drawing: ClassVar[str] = "viewer.games.flappy:FlappyDrawing"
    action_count: ClassVar[int] = 2

    gravity: Annotated[float, Meta(ge=0, le=100_000)] = 1300.0
    flap_strength: Annotated[float, Meta(gt=0, le=10_000)] = 400.0
    speed: Annotated[float, Meta(ge=1, le=3000)] = 200.0
    gap: Gap = 130.0
    pipe_spacing: PipeSpacing = 300.0
    max_score: MaxScore = 1000
    bird_index: Annotated[int, Meta(ge=0, lt=_START_HEIGHTS)] | None = None
    observation: SensesName = static(default="rich")
    fitness: FitnessName = static(default="clearance")

    def __post_init__(self) -> None:
        require_countable_ticks(self.max_score, self.pipe_spacing * X_PARTS / self.speed)

    @property
    def observation_size(self) -> int:
        return 2 if self.observation == "original" else 5

    @property
    def longest_episode(self) -> ArrayLike:
        stride = self.pipe_spacing * X_PARTS + self.speed
        first_x = (_FIRST_PIPE_X + PIPE_WIDTH) * X_PARTS
        return longest_flight(self.max_score, self.speed, stride, first_x)

    def lined_up(self, population: int) -> "Flappy":
        """Give each bird the start height of its place in the population."""
        if self.bird_index is not None:
            return self
        places: Any = jnp.arange(population) % _START_HEIGHTS
        return dataclasses.replace(self, bird_index=places)

    def height_of(self, draws: random.Draws, pipe: Array) -> Array:
        """Return the centre of a pipe's gap."""
        return whole_number_between(draws, pipe, _HIGHEST_GAP, _LOWEST_GAP)

    def pipes(self, state: FlappyState, offsets: np.ndarray) -> tuple[Array, Array]:
        """Return the left edges and gap centres of a run of pipes; offset 0 is the current one."""
        along = jnp.cumsum(self._fine_stride(state.score + offsets)) / X_PARTS
        lefts = state.target_x - PIPE_WIDTH + along - along[-offsets[0]]
        return lefts, self.height_of(state.course.draws, state.score + offsets)

    def _fine_stride(self, pipe: Any) -> Array:
        """Return the distance to a pipe from the one before. Recycling one loses a tick."""
        return self.pipe_spacing * X_PARTS + jnp.where(pipe >= _RECYCLED_PIPES, self.speed, 0)

    @in_32_bits
    def reset(self, key: Array) -> FlappyState:
        drawn = random.below(random.fold_in(key, 0), _START_HEIGHTS)
        index = drawn if self.bird_index is None else jnp.asarray(self.bird_index, np.int32)
        zero, no = jnp.int32(0), jnp.bool(False)
        return FlappyState(
            course=Course.start(key, self.height_of),
            bird_index=index,
            fine_y=((300 + 20 * index) * Y_PARTS).astype(np.float32),
            fine_velocity=jnp.float32(0),
            fine_target_x=jnp.float32((_FIRST_PIPE_X + PIPE_WIDTH) * X_PARTS),
            ticks=zero,
            score=zero,
            won=no,
            done=no,
        )

    @in_32_bits
    def observe(self, state: FlappyState) -> Array:
        below_gap = state.y - state.course.height
        if self.observation == "original":
            # The original never subtracts the bird's own x.
            x, y = jnp.clip(state.target_x, -700, 700), jnp.clip(below_gap, -800, 800)
            return jnp.stack([x * (200 / 700), y * (200 / 800)])
        return jnp.stack(
            [
                jnp.minimum(state.target_x - BIRD_X, 300) * (1 / 150) - 1,
                below_gap * (1 / 50),
                state.velocity * (1 / 400),
                state.y * (2 / GROUND) - 1,
                (state.course.next_height - state.course.height) * (1 / 200),
            ]
        )

    @in_32_bits
    def step(self, state: FlappyState, action: Array) -> FlappyState:
        velocity = state.fine_velocity + self.gravity
        y, target_x = state.fine_y + velocity, state.fine_target_x - self.speed
        # Without the barrier, XLA would test for a crash again for each field of the state.
        room, is_past = cpu_barrier((self._room(state, y, target_x), self._has_passed(state)))
        dead = room < 0
        passed = is_past & ~dead
        score = state.score + passed
        won = score >= self.max_score
        target_x += jnp.where(passed, self._fine_stride(score), 0)
        flap = -self.flap_strength * (Y_PARTS / TICKS_PER_SECOND)
        return state._replace(
            course=state.course.flown(room * (1 / Y_PARTS), passed, state.score, self.height_of),
            fine_y=jnp.where(dead, state.fine_y, y),
            fine_velocity=jnp.where(action == 1, flap, velocity),
            fine_target_x=jnp.where(dead, state.fine_target_x, target_x),
            ticks=state.ticks + ~dead,
            score=score,
            won=won,
            done=won | dead,
        )

    def _room(self, state: FlappyState, y: Array, target_x: Array) -> Array:
        """Measure to the nearest thing that kills. Only the pipe sees the moved positions."""
        to_edges = jnp.minimum(state.fine_y, GROUND * Y_PARTS - state.fine_y)
        to_pipe = (self.gap / 2 - BIRD_RADIUS) * Y_PARTS - abs(y - state.course.height * Y_PARTS)
        is_at_pipe = (target_x > (BIRD_X - BIRD_RADIUS) * X_PARTS) & (
            target_x < (BIRD_X + BIRD_RADIUS + PIPE_WIDTH) * X_PARTS
        )
        return jnp.where(is_at_pipe, jnp.minimum(to_pipe, to_edges), to_edges)

    def _has_passed(self, state: FlappyState) -> Array:
        # Each pipe's edge meets the bird exactly, and the original's rounding settles the tie.
        tie_waits = (state.score >= 2) & (state.score <= 28)
        for setting in _PHYSICS:
            tie_waits &= getattr(self, setting) == getattr(Flappy, setting)
        ahead = state.fine_target_x - BIRD_X * X_PARTS
        return (ahead < 0) | ((ahead == 0) & ~tie_waits)

    def is_truncated(self, state: FlappyState) -> Array:
        """Tell whether `max_score` has ended the flight."""
        return state.won

    @in_32_bits
    def fitness_of(self, state: FlappyState) -> Array:
        distance = jnp.maximum(state.ticks - 1, 0).astype(np.float32) * self.speed / X_PARTS
        if self.fitness == "original":
            return distance - jnp.hypot(state.target_x - BIRD_X, state.y - state.course.height)
        return state.course.fitness(distance / self.pipe_spacing)

    def record(self, states: FlappyState, actions: np.ndarray) -> dict[str, Any]:
        return {
            "bird_index": int(states.bird_index[0]),
            "gap_centres": heights_met(states),
            "actions": actions.tolist(),
        }
