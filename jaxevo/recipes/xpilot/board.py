"""XPilot's advisory board: three advisors, and a small network that chooses whom to follow."""

import functools
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import Game, XPilot, random
from games_jax.component import component, static
from games_jax.native import cpu_barrier
from games_jax.xpilot.senses import Readings
from jaxevo.champions import Blueprint, Champion
from jaxevo.config import Encoding
from jaxevo.policies.activations import sigmoid
from jaxevo.policies.mlp import MLP
from jaxevo.recipes.xpilot import advisors
from jaxevo.recipes.xpilot.advisors import GENES, Advisor, AdvisorName, Cockpit

# In the order of the selector's output: 0, one half and 1.
HELMS: tuple[AdvisorName, ...] = ("attack", "defend", "maneuver")
FLAGS = ("wall on track", "wall ahead", "wall behind", "shot near", "enemy near")
SELECTOR = MLP(len(FLAGS), 4, 1, activation="sigmoid", start="uniform")
_SHIPPED = {
    "maneuver": (53, 15, 351, 120),
    "attack": (1, 3, 11),
    "defend": (10, 236, 118, 77, 2, 1, 2, 60),
}


class Bridge(NamedTuple):
    """The board's memory."""

    cockpit: Cockpit
    helm: Array  # an index into HELMS


def flags_of(seen: Readings) -> Array:
    """Return the selector's inputs."""
    walls = seen.wall_on_track <= 250, seen.wall_ahead <= 250, seen.wall_behind <= 75
    near = advisors.shot_distances(seen, 8).min() <= 100, seen.enemy_distance <= 100
    return jnp.stack(cpu_barrier([*walls, *near]), dtype=np.float32)


def helm_for(weights: Any, flags: Array) -> Array:
    """Round the selector's output to the nearest half."""
    return jnp.round(2 * sigmoid(SELECTOR.outputs(weights, flags)[0])).astype(np.int32)


@component
class Board:
    """A genome is each advisor's bits, and then the selector's weights.

    The selector's choice takes effect in the next frame, and the board starts on defend.
    """

    action_count: ClassVar[int] = 4
    observation_size: int = static()

    @property
    def advisors(self) -> list[Advisor]:
        """Maneuver, attack and defend."""
        return [Advisor(role, self.observation_size) for role in GENES]

    @property
    def genes(self) -> int:
        return sum(advisor.genes for advisor in self.advisors) + SELECTOR.genes

    def parts(self, genome: Any) -> list[Array]:
        """Split a genome into each advisor's and the selector's."""
        return jnp.split(genome, np.cumsum([advisor.genes for advisor in self.advisors]))

    def init(self, key: Array) -> Array:
        parts: list[Any] = [*self.advisors, SELECTOR]
        return jnp.concatenate([part.init(random.fold_in(key, i)) for i, part in enumerate(parts)])

    def shipped(self) -> np.ndarray:
        """Return the original's evolved advisors, with a selector that makes its choices."""
        bits = [
            a.encode(dict(zip(GENES[a.role], _SHIPPED[a.role], strict=True))) for a in self.advisors
        ]
        # One neuron for any wall, and one for a shot with no enemy near.
        hidden = np.zeros((len(FLAGS) + 1, 4))
        hidden[:, :2] = np.transpose([[20, 20, 20, 0, 0, -10], [0, 0, 0, 20, -20, -10]])
        return np.concatenate([*bits, hidden.ravel(), [20, 5, 0, 0, -5]], dtype=np.float32)

    def decode(self, genome: Array) -> tuple[dict[str, Any], Any]:
        *bits, selector = self.parts(genome)
        genes: Any = {a.role: a.decode(own) for a, own in zip(self.advisors, bits, strict=True)}
        return genes, SELECTOR.decode(selector)

    def constants(self, genome: np.ndarray) -> dict[str, int]:
        """Return the advisors' genes as named numbers."""
        return {
            f"{advisor.role}.{name}": value
            for advisor, bits in zip(self.advisors, self.parts(genome), strict=False)
            for name, value in advisor.constants(np.asarray(bits)).items()
        }

    def blank_memory(self) -> Bridge:
        return Bridge(Cockpit.untouched(), jnp.int32(HELMS.index("defend")))

    def act(self, weights: Any, memory: Bridge, observation: Array) -> tuple[Array, Bridge]:
        (genes, selector), seen = weights, Readings.of(observation)
        rules = advisors.RULES | {"defend": functools.partial(advisors.defend, calls=5)}
        branches = [functools.partial(rules[role], genes[role]) for role in HELMS]
        command, cockpit = lax.switch(memory.helm, branches, memory.cockpit, seen)
        return jnp.stack(command), Bridge(cockpit, helm_for(selector, flags_of(seen)))


@component
class BoardSettings:
    """A `Board`."""

    name: ClassVar[str] = "board"

    def build(self, game: Game) -> Board:
        advisors.require_readings(game)
        return Board(game.observation_size)


def shipped_board() -> Champion:
    """Return the advisory board with the constants that its authors evolved."""
    settings, duel = BoardSettings(), XPilot(observation="advisors")
    return Champion(Blueprint.of(Encoding(duel, settings)), settings.build(duel).shipped())
