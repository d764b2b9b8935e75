"""A trial: one seed of one setting, trained in a run folder of its own."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import jax

from jaxevo.errors import JaxevoError
from jaxevo.training.checkpoint import Checkpoint
from jaxevo.training.config import Config, Stop
from jaxevo.training.warm_start import START_FILE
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
        return dataclasses.replace(self.setting_config, seed=self.seed)


class Outcome(NamedTuple):
    """How a trial ended. It failed if there is a `reason`."""

    trial: int
    champion_score: float | None = None
    win_rate: float | None = None
    generations: int | None = None
    steps: int | None = None
    seconds: float | None = None
    reason: str | None = None

    @staticmethod
    def of(trial: Trial, end: Checkpoint) -> "Outcome":
        """Sum up a trial that has met its stopping rule."""
        end.require_champion()
        champion, generations = end.state.champion, int(end.state.generation)
        score = trial.setting_config.score_sign * float(champion.score)
        win_rate = float(champion.win_rate)
        return Outcome(trial.number, score, win_rate, generations, end.steps, end.seconds)

    @staticmethod
    def failure(trial: Trial, error: Exception) -> "Outcome":
        """Record what a trial raised."""
        error = pointed_at_user_code(error)
        if isinstance(error, JaxevoError):
            return Outcome(trial.number, reason=str(error))
        first_line = str(error).partition("\n")[0]
        return Outcome(trial.number, reason=f"{type(error).__name__}: {first_line}")


Report = Callable[[Outcome], None]


class Runner(Protocol):
    """Trains trials, each from its folder's checkpoint if it has one."""

    def train(self, trials: list[Trial], report: Report, stop: list[int]) -> None:
        """Report each trial when its files are in place. Leave soon after `stop` is filled."""


def grouped(trials: Iterable[Trial]) -> dict[Any, list[Trial]]:
    """Group the trials that can run as one compiled program."""
    groups, keys = defaultdict(list), {}
    for trial in trials:
        config = trial.setting_config
        if id(config) not in keys:
            start = config.start_from and START_FILE
            plain = dataclasses.replace(config, seed=0, stop=Stop(generations=1), start_from=start)
            keys[id(config)] = jax.tree.structure(plain), config.policy
        groups[keys[id(config)]].append(trial)
    return groups
