"""A trial: one seed of one setting, trained in a run folder of its own."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import jax

from jaxevo.config import Config, Stop
from jaxevo.config.code import trusted_code
from jaxevo.config.tables import to_table
from jaxevo.errors import JaxevoError
from jaxevo.training.driver import Driver
from jaxevo.training.interrupts import Interrupts
from jaxevo.user_code import pointed_at_user_code


class Trial(NamedTuple):
    """Work to do. Seeds of a setting share its `setting_config`."""

    number: int
    setting_config: Config
    seed: int
    folder: Path

    @property
    def config(self) -> Config:
        """The config that `jaxevo train` would be given."""
        return self.setting_config.with_seed(self.seed)


class TrialResult(NamedTuple):
    """How a trial ended. It failed if there is a `reason`."""

    trial: int
    champion_score: float | None = None
    win_rate: float | None = None
    generations: int | None = None
    steps: int | None = None
    seconds: float | None = None
    reason: str | None = None
    champion_fitness: float | None = None

    @staticmethod
    def of(trial: Trial, driver: Driver) -> "TrialResult":
        """Sum up a trial that has met its stopping rule."""
        champion = driver.require_champion()
        return TrialResult(
            trial=trial.number,
            champion_score=champion.validation_score,
            win_rate=champion.validation_win_rate,
            generations=driver.generation,
            steps=driver.steps,
            seconds=driver.now.seconds,
            champion_fitness=champion.validation_fitness,
        )

    @staticmethod
    def failure(trial: Trial, error: Exception) -> "TrialResult":
        """Record what a trial raised."""
        error = pointed_at_user_code(error)
        if isinstance(error, JaxevoError):
            return TrialResult(trial.number, reason=str(error))
        first_line = str(error).partition("\n")[0]
        return TrialResult(trial.number, reason=f"{type(error).__name__}: {first_line}")


Reporter = Callable[[TrialResult], None]


class Runner(Protocol):
    """Trains trials, each from its folder's checkpoint if it has one."""

    def train(self, trials: list[Trial], report: Reporter, interrupts: Interrupts) -> None:
        """Report each trial when its files are in place. Leave soon after a signal."""


def grouped(trials: Iterable[Trial]) -> dict[Any, list[Trial]]:
    """Group the trials that can run as one compiled program."""
    groups, keys = defaultdict(list), {}
    for trial in trials:
        config = trial.setting_config
        if id(config) not in keys:
            keys[id(config)] = _shape_of(config)
        groups[keys[id(config)]].append(trial)
    return groups


def _shape_of(config: Config) -> Any:
    """Return what decides a config's program, and what `examine` finds out about it."""
    plain = config.with_seed(0)
    vars(plain).update(stop=Stop(generations=1), start_from=bool(config.start_from))
    objects = tuple(id(code.given) for code in trusted_code(to_table(config)).values())
    return jax.tree.structure(plain), repr(config.policy), objects
