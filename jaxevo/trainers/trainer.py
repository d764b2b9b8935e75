"""What the training loop needs from a way of learning, and what else one may offer."""

from typing import Any, Protocol, runtime_checkable

from jax import Array

from games_jax import Game
from jaxevo.evaluation import Problem, Scores
from jaxevo.genomes import Space
from jaxevo.trainers.report import Report


class RunSettings(Protocol):
    """The settings of a `Config` that a trainer may read."""

    @property
    def game(self) -> Game | None:
        """The game, or None if the run optimises a fitness function."""

    @property
    def space(self) -> Space:
        """The search space. For a game, this is the policy."""

    @property
    def fitness(self) -> str | None:
        """The reference to a function that replaces the game's fitness, or None."""

    @property
    def seed(self) -> int:
        """The seed of every random draw."""

    @property
    def population(self) -> int:
        """The number of genomes in a generation."""

    @property
    def episodes(self) -> int:
        """The number of episodes that each genome plays in a generation."""

    @property
    def restart_after(self) -> int:
        """The number of generations without progress before a restart, or 0 for never."""

    @property
    def lanes(self) -> int | None:
        """The number of episodes that a device steps in parallel, or None for the default."""

    @property
    def validate_every(self) -> int:
        """The number of generations between validations."""


@runtime_checkable
class Trainer(Protocol):
    """A learning method that runs one generation at a time, and does its own scoring.

    A trainer is a pytree, and its methods are pure JAX functions.
    """

    def init(self, key: Array) -> Any:
        """Return the state before the first generation."""

    def step(self, key: Array, state: Any) -> tuple[Any, Report]:
        """Run one generation, and return the next state and the generation's `Report`."""

    def candidate(self, state: Any) -> Array:
        """Return the current best genome, as the candidate for champion."""

    def validate(self, key: Array, genome: Array) -> Scores:
        """Score a candidate for champion, usually by calling `Problem.validate`."""


@runtime_checkable
class TrainerSettings(Protocol):
    """The settings of a learning method that is not ask-and-tell, such as `QLearning`.

    They take the place of a config's `algorithm`. They check the run, estimate the memory that it
    needs, and build its `Trainer`.
    """

    def check(self, run: RunSettings) -> None:
        """Raise `SettingError` if the method cannot train this run."""

    def unused_settings(self, run: RunSettings) -> tuple[str, ...]:
        """Return the config keys that the method ignores, so that setting one is an error."""

    def genomes_per_generation(self, run: RunSettings) -> int:
        """Return the number of genomes in each `Report`."""

    def working_bytes(self, run: RunSettings) -> int:
        """Return a lower bound on the memory that a generation needs, in bytes."""

    def memory_advice(self, run: RunSettings) -> str:
        """Return the advice to show if a run does not fit in memory, such as "lower population"."""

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
