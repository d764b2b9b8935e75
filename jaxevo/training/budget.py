"""How far a run may go, in generations and in steps."""

import math
from typing import NamedTuple

from games_jax.component import LARGEST_COUNT
from jaxevo.config import Config
from jaxevo.errors import JaxevoError

_MOST_VALIDATIONS = 5  # two after the last generation, two at the close, and one on resuming


class Budget(NamedTuple):
    """How far a run may go.

    Attributes:
        generations: It ends once it has had so many.
        steps: Or so many of these.
        spent: The steps that it starts with.
        evaluations: The most calls of its function.
    """

    generations: int
    steps: float
    spent: int = 0
    evaluations: float = math.inf

    @staticmethod
    def of(config: Config, calls_so_far: int, takes_key: bool) -> "Budget":
        """Keep back from `stop.evaluations` the most that one more generation could take."""
        stop = config.stop
        generations, steps = stop.generations or LARGEST_COUNT, stop.steps or math.inf
        if stop.evaluations is None:
            return Budget(generations, steps)
        validation = config.validation.episodes if takes_key else 1
        last = config.genomes_per_generation * config.episodes + _MOST_VALIDATIONS * validation
        # In a tiny space all is soon remembered, and generations then make no calls.
        generations, steps = (
            min(generations, stop.evaluations),
            min(steps, stop.evaluations - last + 1),
        )
        return Budget(generations, steps, calls_so_far, stop.evaluations)

    def require_one_generation(self) -> None:
        """Refuse a budget that the first generation could pass."""
        if self.spent >= self.steps:
            needed = int(self.evaluations - self.steps + 1 + self.spent)
            raise JaxevoError(
                f"evaluations: one generation and its validation may take {needed:,} calls, which "
                f"is over {self.evaluations:,}. Raise it, or lower the population."
            )

    def spare_after(self, steps: int) -> float:
        """Return the calls that are left, beyond one for each validation that may still come."""
        return self.evaluations - steps - _MOST_VALIDATIONS
