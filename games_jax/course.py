"""What the two Flappy Bird games share: an endless row of pipes, and how safely it was flown."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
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


def require_countable_ticks(max_score: Any, ticks_per_pipe: Any) -> None:
    """Refuse a flight so long that its ticks would overflow."""
    ticks = (max_score + 10) * (ticks_per_pipe + 1)
    if not isinstance(ticks, Array) and np.max(ticks) > LARGEST_COUNT:
        raise SettingError(
            "max_score", f"that flight would last over {LARGEST_COUNT:,} ticks: lower it"
        )
