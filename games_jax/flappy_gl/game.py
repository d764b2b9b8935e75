"""The rules of Flappy-GL."""

from typing import Annotated, Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from msgspec import Meta

from games_jax.component import CountOrZero, component, static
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
from games_jax.flappy_gl.state import (
    BIRD_RADIUS,
    BIRD_X,
    CEILING,
    FLOOR,
    PIPE_WIDTH,
    FlappyGLState,
)
from games_jax.native import cpu_barrier
from games_jax.precision import in_32_bits
from games_jax.random import Draws

_START_Y, _FIRST_PIPE_X = 200, 550
_LOWEST_OPENING = 80
_KICK_PER_STRENGTH = 3 / 0.73
# The original's moves are multiples of 1/200 before rounding down. Half of that settles each tie
# as its arithmetic does.
_TIE_BREAK = 1 / 400


@component
class FlappyGL:
    """A second Flappy Bird, with the rules of an OpenGL program and a cooldown between jumps.

    The settings are in pixels and ticks, where a tick is one step.

    - Observation: 7 values that describe the bird's motion and the next two gaps. With
      `observation="original"`, the original program's 2 values, for the bird's offsets from the
      gap's lower left corner.
    - Action: 1 jumps, if `cooldown` ticks have passed since the last jump, and 0 does not.
    - Score: the number of pipes passed. Reaching `max_score` is a win.
    - Fitness: the distance flown plus a bonus for the smallest clearance, or with
      `fitness="original"`, the score.
    - End: the bird hits a pipe, the floor or the ceiling, or reaches `max_score`.
    """

    name: ClassVar[str] = "flappy-gl"
    rules_version: ClassVar[int] = 1
    drawing: ClassVar[str] = "viewer.games.flappy:FlappyGLDrawing"
    action_count: ClassVar[int] = 2

    gravity: Annotated[float, Meta(ge=0, le=10)] = 0.05
    flap_strength: Annotated[float, Meta(gt=0, le=100)] = 0.73
    speed: Annotated[float, Meta(ge=0.01, le=PIPE_WIDTH)] = 4.0
    gap: Gap = 125.0
    pipe_spacing: PipeSpacing = 300.0
    max_score: MaxScore = 1000
    cooldown: CountOrZero = 15
    highest_opening: Annotated[int, Meta(ge=_LOWEST_OPENING, le=CEILING)] = 324
    observation: SensesName = static(default="rich")
    fitness: FitnessName = static(default="clearance")

    def __post_init__(self) -> None:
        require_countable_ticks(self.max_score, self.pipe_spacing / self.speed)

    @property
    def observation_size(self) -> int:
        return 2 if self.observation == "original" else 7

    @property
    def longest_episode(self) -> ArrayLike:
        return longest_flight(self.max_score, self.speed, self.pipe_spacing, _FIRST_PIPE_X)

    def height_of(self, draws: Draws, pipe: Array) -> Array:
        """Return the lower edge of a pipe's gap."""
        return whole_number_between(draws, pipe, _LOWEST_OPENING, self.highest_opening)

    def pipes(self, state: FlappyGLState, offsets: np.ndarray) -> tuple[Array, Array]:
        """Return the left edges and openings of a run of pipes; offset 0 is the current one."""
        lefts = state.pipe_x + self.pipe_spacing * offsets
        return lefts, self.height_of(state.course.draws, state.score + offsets)

    @in_32_bits
    def reset(self, key: Array) -> FlappyGLState:
        zero, no = jnp.int32(0), jnp.bool(False)
        course = Course.start(key, self.height_of)
        y, pipe_x = jnp.float32(_START_Y), jnp.float32(_FIRST_PIPE_X)
        return self._moved(FlappyGLState(course, y, pipe_x, zero, no, zero, zero, no, no, no))

    @in_32_bits
    def observe(self, state: FlappyGLState) -> Array:
        ahead, above_opening = state.pipe_x - BIRD_X, state.y - state.course.height
        if self.observation == "original":
            return jnp.stack([ahead, above_opening])
        return jnp.stack(
            [
                ahead * (1 / 100) - 1,
                (above_opening - self.gap / 2) * (1 / 50),
                self.rise(state) * (1 / 5),
                jnp.minimum(state.arc, 60).astype(np.float32) * (1 / 15) - 2,
                (state.y - (FLOOR + CEILING) / 2) * (1 / 100),
                (state.course.next_height - state.course.height) * (1 / 100),
                jnp.where(ahead < 0, 1.0, -1.0),
            ]
        )

    @in_32_bits
    def step(self, state: FlappyGLState, action: Array) -> FlappyGLState:
        jumps = (action == 1) & self.can_jump(state)
        won = state.score >= self.max_score
        # As in the original, the bird still decides in the tick that ends its flight.
        state = state._replace(
            arc=jnp.where(jumps, 0, state.arc),
            has_jumped=state.has_jumped | jumps,
            won=won,
            done=won | state.dead,
        )
        return self._moved(state)

    def can_jump(self, state: FlappyGLState) -> Array:
        """Tell whether the cooldown is over."""
        return (state.arc > self.cooldown) & ~state.dead

    def rise(self, state: FlappyGLState) -> Array:
        """Return the whole pixels that the next move gains."""
        time = (state.arc - state.has_jumped).astype(np.float32)
        fall = self.gravity / 2 * time * time
        rise = jnp.where(state.has_jumped, self.flap_strength * time - _TIE_BREAK, _TIE_BREAK)
        kick = self.flap_strength * _KICK_PER_STRENGTH + 0.5
        take_off = jnp.where(state.arc == 1, kick, 0)
        return jnp.floor(jnp.where(state.has_jumped & (state.arc < 2), take_off, rise - fall))

    def _moved(self, state: FlappyGLState) -> FlappyGLState:
        pipe_x = state.pipe_x - jnp.where(state.done, 0, self.speed)
        # Without the barrier, XLA would test for a crash again for each field of the state.
        room = cpu_barrier(self._room(state, pipe_x))
        flies = (room >= 0) & ~state.done
        passed = flies & (pipe_x <= BIRD_X - BIRD_RADIUS - PIPE_WIDTH)
        return state._replace(
            course=state.course.flown(room, passed, state.score, self.height_of),
            y=state.y + jnp.where(flies, self.rise(state), 0),
            pipe_x=pipe_x + jnp.where(passed, self.pipe_spacing, 0),
            arc=state.arc + flies,
            distance=state.distance + flies,
            score=state.score + passed,
            dead=~flies & ~state.won,
        )

    def _room(self, state: FlappyGLState, pipe_x: Array) -> Array:
        """Measure from the bird, which has yet to move, to the nearest thing that kills."""
        opening = state.course.height
        to_edges = jnp.minimum(state.y - FLOOR, CEILING - state.y)
        to_pipe = jnp.minimum(state.y - opening, opening + self.gap - state.y)
        is_at_pipe = (pipe_x < BIRD_X + BIRD_RADIUS) & (pipe_x > BIRD_X - BIRD_RADIUS - PIPE_WIDTH)
        return jnp.where(is_at_pipe, jnp.minimum(to_pipe, to_edges), to_edges) - BIRD_RADIUS

    def is_truncated(self, state: FlappyGLState) -> Array:
        """Tell whether `max_score` has ended the flight."""
        return state.won

    @in_32_bits
    def fitness_of(self, state: FlappyGLState) -> Array:
        if self.fitness == "original":
            return state.score.astype(np.float32)
        distance = state.distance.astype(np.float32) * self.speed
        return state.course.fitness(distance / self.pipe_spacing)

    def record(self, states: FlappyGLState, actions: np.ndarray) -> dict[str, Any]:
        jumps = (actions == 1) & self.can_jump(states)[:-1]
        return {"openings": heights_met(states), "actions": jumps.astype(int).tolist()}
