"""What a CPU and a GPU do differently: the order in which they go through pairs and contacts."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

from jax import Array

from games_jax.jumpers.physics.bodies import Bodies, Shapes, Velocities
from games_jax.jumpers.physics.contacts import Memory, Prepared, Touching
from games_jax.jumpers.physics.solver import Contact, Impulses

State = TypeVar("State")


class Sweeps(NamedTuple):
    """How hard to solve. With `end_early`, a schedule may stop once little changes."""

    most: int
    end_early: bool
    with_friction: bool


class Schedule(Protocol):
    """The modules `sequential` and `simultaneous` are the two."""

    def repeat(
        self, part: Callable[[State], State], state: State, times: Array, most: int
    ) -> State:
        """Take the parts of a step. `times` is from 1 to `most`."""

    def touching(
        self, shapes: Shapes, bodies: Bodies, is_still: Array, may_sleep: Array, slots: int
    ) -> tuple[Touching, Array]:
        """Return the touching pairs, but for sleepers', and whether the still bodies sleep."""

    def warm_started(
        self,
        shapes: Shapes,
        bodies: Bodies,
        found: Touching,
        memory: Memory,
        seconds: Array,
        bounce_threshold: float,
    ) -> Prepared:
        """Prepare each contact, and let its remembered forces act."""

    def solve(
        self,
        shapes: Shapes,
        velocities: Velocities,
        contacts: Contact,
        count: Array,
        targets: tuple[Array, Array],
        impulses: Impulses,
        sweeps: Sweeps,
    ) -> tuple[Velocities, Impulses]:
        """Make the first `count` contacts part at least as fast as their targets.

        `impulses` have acted on the velocities already.
        """
