"""What a sweep file says. docs/sweeps.md explains each key."""

import dataclasses
import math
from typing import Annotated, Any

from msgspec import Meta

from games_jax import SettingError
from games_jax.component import Count, Positive, component, part, static
from jaxevo.config.config import Seed, Stop

MOST_TRIALS = 100_000
MOST_SIDE_BY_SIDE = 256  # each holds a folder's lock, and so an open file


@component
class Halving:
    """Train in `rungs` stages. After each, the best share `keep` of the settings goes on."""

    rungs: Annotated[int, Meta(ge=1, le=20)] = static(default=1)
    keep: Annotated[float, Meta(gt=0, lt=1)] = static(default=0.5)

    def stop_at(self, rung: int, stop: Stop) -> Stop:
        """Cut a stopping rule's budget down to a rung's. They count from 0; the last has it all."""
        share = self.keep ** (self.rungs - 1 - rung)
        return dataclasses.replace(
            stop,
            generations=stop.generations and max(round(share * stop.generations), 1),
            evaluations=stop.evaluations and max(round(share * stop.evaluations), 1),
            steps=stop.steps and max(round(share * stop.steps), 1),
            seconds=stop.seconds and share * stop.seconds,
        )

    def survivors(self, settings: int) -> int:
        """Return how many of so many settings go on."""
        return math.ceil(round(self.keep * settings, 9))


@component
class Spec:
    """A sweep, apart from the preset or config that it varies."""

    seeds: Count | tuple[Seed, ...] = static(default=1)
    generations: Count | None = static(default=None)
    time_limit: Positive | None = static(default=None)
    set: dict[str, Any] | None = static(default=None)
    grid: dict[str, Any] | None = static(default=None)
    random: dict[str, Any] | None = static(default=None)
    samples: Count | None = static(default=None)
    sample_seed: Seed = static(default=0)
    halving: Halving = part(default=Halving())
    test_episodes: Annotated[int, Meta(ge=0, le=1_000_000)] = static(default=200)
    side_by_side: Annotated[int, Meta(ge=1, le=MOST_SIDE_BY_SIDE)] | None = static(default=None)

    def __post_init__(self) -> None:
        if not isinstance(self.seeds, int) and not 0 < len(self.seeds) == len({*self.seeds}):
            raise SettingError("seeds", "give a count, or a list of different seeds")
        if self.grid == {} or self.random == {}:
            key = "grid" if self.grid == {} else "random"
            raise SettingError(key, "it is empty. Give it a key, or remove it to sweep only seeds")
        if (self.samples is None) != (self.random is None):
            raise SettingError("samples", "give this and a [random] table together")

    @property
    def seed_list(self) -> range | tuple[int, ...]:
        """Every setting is trained once with each of these."""
        return range(self.seeds) if isinstance(self.seeds, int) else self.seeds
