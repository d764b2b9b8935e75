"""A fixed list of continuous actions, such as the throws of a slingshot."""

from typing import Any, ClassVar

import numpy as np
from jax import Array

from games_jax import Game, SettingError, random
from games_jax.component import component, static
from games_jax.game import Dial, Plannable, dials_of, name_of
from games_jax.indexing import take


@component
class ActionPlan:
    """An open-loop policy, whose genome is a list of continuous actions, one for each turn.

    The first value of the observation is the index of the current turn, and selects the action.

    Attributes:
        dials: A `Dial` with the name and range of each number in one action.
        turns: The number of actions in the plan.
        observation_size: The length of the game's observation.
    """

    dials: Any = static()  # of one action
    turns: int = static(default=1)
    observation_size: int = static(default=1)

    def __post_init__(self) -> None:
        vars(self)["dials"] = tuple(Dial(*dial) for dial in self.dials)

    @property
    def action_count(self) -> int:
        return len(self.dials)

    @property
    def genes(self) -> int:
        return self.turns * len(self.dials)

    @property
    def gene_dials(self) -> tuple[Dial, ...]:
        """Each gene's name and range."""
        suffixes = [f"_{turn + 1}" for turn in range(self.turns)] if self.turns > 1 else [""]
        return tuple(d._replace(name=d.name + suffix) for suffix in suffixes for d in self.dials)

    @property
    def bounds(self) -> tuple[tuple[float, float], ...]:
        return tuple((dial.low, dial.high) for dial in self.gene_dials)

    @property
    def gene_steps(self) -> tuple[float | None, ...]:
        return tuple(dial.step for dial in self.gene_dials)

    def init(self, key: Array) -> Array:
        low, high = np.array(self.bounds, np.float32).T
        return random.uniform(key, (self.genes,)) * (high - low) + low

    def decode(self, genome: Array) -> Array:
        return genome.reshape(self.turns, -1)

    def blank_memory(self) -> tuple[()]:
        return ()

    def act(self, weights: Array, memory: Any, observation: Array) -> tuple[Array, Any]:
        return take(weights, observation[0]), memory

    def constants(self, genome: np.ndarray) -> dict[str, float]:
        """Return a genome as named numbers."""
        return dict(zip((dial.name for dial in self.gene_dials), genome.tolist(), strict=True))


@component
class PlanSettings:
    """The settings of an `ActionPlan`, whose action ranges and number of turns come from the game.

    The game must have continuous actions, and be `Plannable`.
    """

    name: ClassVar[str] = "plan"

    def build(self, game: Game) -> ActionPlan:
        if not (dials_of(game) and isinstance(game, Plannable)):
            raise SettingError(
                "policy.name", f"{name_of(game)} cannot be played by a plan: use mlp"
            )
        return ActionPlan(dials_of(game), game.turns, game.observation_size)
