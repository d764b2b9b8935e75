"""What the training loop needs from a way of learning, and what else one may offer."""

from typing import Any, Protocol, runtime_checkable

from jax import Array

from games_jax import Game
from jaxevo.evaluation import Problem, Scores
from jaxevo.genomes import Space
from jaxevo.trainers.report import Report


class RunSettings(Protocol):
    """What a trainer may read of a `Config`, which explains each setting."""

    @property
    def game(self) -> Game | None:
        """The game, or None for a function."""

    @property
    def space(self) -> Space:
        """The genomes to search among."""

    @property
    def fitness(self) -> str | None:
        """The user's own fitness for the game, if there is one."""

    @property
    def seed(self) -> int:
        """Decides every random draw."""

    @property
    def population(self) -> int:
        """Genomes in a generation."""

    @property
    def episodes(self) -> int:
        """Played by each of them."""

    @property
    def restart_after(self) -> int:
        """Stalled generations before a restart."""

    @property
    def lanes(self) -> int | None:
        """Episodes that step together on a device."""

    @property
    def validate_every(self) -> int:
        """Generations between validations."""


@runtime_checkable
class Trainer(Protocol):
    """Improves a genome, a generation at a time. A pytree, whose methods are pure JAX."""

    def init(self, key: Array) -> Any:
        """Return the state before the first generation."""

    def step(self, key: Array, state: Any) -> tuple[Any, Report]:
        """Run one generation."""

    def candidate(self, state: Any) -> Array:
        """Offer a genome for champion."""

    def validate(self, key: Array, genome: Array) -> Scores:
        """Score a candidate, as a rule by the problem's `validate`."""


@runtime_checkable
class TrainerSettings(Protocol):
    """A config's `[algorithm]` that is no ask and tell: it checks, sizes and builds a trainer."""

    def check(self, run: RunSettings) -> None:
        """Raise `SettingError` if it cannot train this run."""

    def unused_settings(self, run: RunSettings) -> tuple[str, ...]:
        """Name the run's settings that it has no use for, so that they are refused."""

    def genomes_per_generation(self, run: RunSettings) -> int:
        """Return the number of genomes in each `Report`."""

    def working_bytes(self, run: RunSettings) -> int:
        """Return the least memory that a generation needs."""

    def memory_advice(self, run: RunSettings) -> str:
        """Say what to change when a run does not fit, as in "lower population"."""

    def build(self, run: RunSettings, problem: Problem, start: Array | None) -> Trainer:
        """Return the trainer, which begins from the genome `start` if that is given."""


@runtime_checkable
class League(Protocol):
    """A config's `[league]`: it has an algorithm's genomes meet opponents."""

    @property
    def yardstick(self) -> str:
        """In words, the opponents that validation scores are against."""

    def for_game(self, game: object) -> "League | None":
        """Fill in the defaults, or return None if a game for one is left as it is."""

    def around(self, algorithm: Any, game: object) -> TrainerSettings:
        """Return the trainer's settings, or raise `SettingError`."""


@runtime_checkable
class OwnEpisodes(Protocol):
    """Trainer settings whose genomes play more than the run's `episodes`."""

    def episodes_each(self, run: RunSettings) -> int:
        """Return how many each plays in a generation."""


@runtime_checkable
class SharesLanes(Protocol):
    """Trainer settings whose runs may step side by side in a sweep."""

    @property
    def shares_lanes(self) -> bool:
        """Whether all of its play goes through its problem."""


@runtime_checkable
class TakesRunningScales(Protocol):
    """Trainer settings that can work with `policy.normalise = "running"`."""

    @property
    def takes_running_scales(self) -> bool:
        """Whether it reports its problem's own scores, and its only result is its candidate."""


@runtime_checkable
class KeepsLatest(Protocol):
    """A trainer whose candidates are chosen already."""

    @property
    def keeps_latest(self) -> bool:
        """Whether each replaces the champion, whatever its score."""


@runtime_checkable
class HoldsContests(Protocol):
    """A trainer whose standards move, so that old scores cannot choose the champion."""

    @property
    def holds_contests(self) -> bool:
        """Whether they do."""

    def contest(
        self, key: Array, state: Any, genome: Array, champion: Array
    ) -> tuple[Scores, Array]:
        """Return what `validate` does, and whether the genome is to replace the champion."""


@runtime_checkable
class SavesArchive(Protocol):
    """A trainer that may have an archive."""

    def elites(self, state: Any) -> Any:
        """Return its `Elites`, or None. The state's arrays are NumPy's."""
