"""What the two Flappy Bird games share: an endless row of pipes, and how safely it was flown."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from msgspec import Meta

from games_jax.component import LARGEST_COUNT, SettingError
from games_jax.random import Draws

Gap = Annotated[float, Meta(gt=0, le=1000)]
# Wide enough that a bird can touch only one pipe at a time.
PipeSpacing = Annotated[float, Meta(ge=130, le=10_000)]
MaxScore = Annotated[int, Meta(ge=1, le=10_000_000)]
SensesName = Literal["rich", "original"]
FitnessName = Literal["clearance", "original"]
HeightOf = Callable[[Draws, Array], Array]

_WIDE_BERTH = 100.0  # pixels
_FLOAT32_EPSILON = 2.0**-23


class Course(NamedTuple):
    """The gaps' heights. Any pipe's is a function of its number, so only two are kept."""

    draws: Draws
    height: Array  # of the first pipe not yet passed
    next_height: Array
    clearance: Array  # the bird's closest call so far, in pixels; negative after a crash

    @staticmethod
    def start(key: Array, height_of: HeightOf) -> "Course":
        """Return the course that `key` decides, before its first pipe."""
        draws = Draws.of(key)
        first, second = height_of(draws, jnp.arange(2))
        return Course(draws, first, second, jnp.float32(_WIDE_BERTH))

    def flown(self, clearance: Array, passed: Array, score: Array, height_of: HeightOf) -> "Course":
        """Take one tick into account. `score` is the count of pipes before it."""
        return Course(
            self.draws,
            jnp.where(passed, self.next_height, self.height),
            jnp.where(passed, height_of(self.draws, score + 2), self.next_height),
            jnp.minimum(self.clearance, clearance),
        )

    def fitness(self, pipes_flown: Array) -> Array:
        """Add the closest call to the distance, so that birds which all finish still differ."""
        return pipes_flown + self.clearance / _WIDE_BERTH


def whole_number_between(draws: Draws, pipe: Array, lowest: Any, highest: Any) -> Array:
    """Draw a pipe's height, as a float. Unlike an integer remainder, this vectorises."""
    return jnp.minimum(lowest + jnp.floor(draws.uniform(pipe) * (highest - lowest + 1)), highest)


def heights_met(states: Any) -> list[int]:
    """List the heights of the pipes that a recorded bird flew at, and of the one after."""
    is_new = np.diff(states.score, prepend=-1) > 0
    heights = [*states.course.height[is_new], states.course.next_height[-1]]
    return [int(height) for height in heights]


def longest_flight(
    max_score: ArrayLike, speed: ArrayLike, stride: ArrayLike, first_x: float
) -> ArrayLike:
    """Return a number of ticks within which a bird that lives passes `max_score` pipes.

    Args:
        max_score: The pipes to pass.
        speed: How far a pipe moves in a tick.
        stride: The greatest distance from one pipe to the next, in the same unit.
        first_x: Where the first pipe starts, in the same unit.

    Returns:
        int32, in the shape of the settings. It is a NumPy value unless one of them is JAX's, so
        that asking does not start JAX.

    >>> int(longest_flight(max_score=10, speed=4, stride=300, first_x=550))
    909
    """
    settings = max_score, speed, stride
    xp: Any = jnp if any(isinstance(value, Array) for value in settings) else np
    pipes, speed, stride = (xp.asarray(value, np.float32) for value in settings)
    # Rounding a far pipe's position can swallow several percent of a slow speed, at every tick.
    slowest = speed - (first_x + stride) * _FLOAT32_EPSILON
    # A spare tick for each pipe covers the rounding here, and the tick that ends the flight.
    ticks = xp.ceil(first_x / slowest + 1) + pipes * xp.ceil(stride / slowest + 1)
    fits = (slowest > 0) & (ticks < 2.0**31)
    return xp.where(fits, xp.where(fits, ticks, 0).astype(np.int32), np.int32(LARGEST_COUNT))[()]


def require_countable_ticks(max_score: Any, ticks_per_pipe: Any) -> None:
    """Refuse a flight so long that its ticks would overflow."""
    ticks = (max_score + 10) * (ticks_per_pipe + 1)
    if not isinstance(ticks, Array) and np.max(ticks) > LARGEST_COUNT:
        raise SettingError(
            "max_score", f"that flight would last over {LARGEST_COUNT:,} ticks: lower it"
        )
