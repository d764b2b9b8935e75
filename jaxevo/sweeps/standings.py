"""What a journal says about a sweep: who goes on, who is best, and the tables of results."""

import dataclasses
import math
from pathlib import Path
from statistics import fmean
from typing import Any

from jaxevo.config.stored import CHAMPION_FILE
from jaxevo.sweeps.design import Design
from jaxevo.sweeps.folder import Journal, SweepFolder
from jaxevo.sweeps.ranking import Estimate, interquartile_mean
from jaxevo.sweeps.trial import Trial, TrialResult

Rows = list[dict[str, Any]]
_FIGURES = ("champion_score", "win_rate", "generations", "steps", "seconds")


@dataclasses.dataclass(frozen=True)
class Standings:
    """Trials are numbered setting by setting, and within a setting by seed."""

    design: Design
    folder: SweepFolder
    journal: Journal

    def trials_of(self, setting: int, rung: int | None = None) -> list[Trial]:
        """Return a setting's trials, with a rung's stopping rule if one is given."""
        config, seeds = self.design.settings[setting].config, self.design.spec.seed_list
        halving = self.design.spec.halving
        if rung is not None and rung < halving.rungs - 1:
            config = dataclasses.replace(config, stop=halving.stop_at(rung, config.stop))
        name = str(setting).zfill(len(str(len(self.design.settings) - 1)))
        return [
            Trial(number, config, seed, self.folder.trials / f"{name}-seed{seed}")
            for number, seed in enumerate(seeds, setting * len(seeds))
        ]

    def forget_lost_trials(self) -> None:
        """Make the trials due again whose champions are gone."""
        for setting in range(len(self.design.settings)):
            for trial in self.trials_of(setting):
                if self.has_passed(0, trial.number) and not (trial.folder / CHAMPION_FILE).exists():
                    for rung in range(self.design.spec.halving.rungs):
                        self.journal.pop((rung, trial.number), None)

    def has_passed(self, rung: int, trial: int) -> bool:
        """Tell whether a trial has ended a rung without failing."""
        return (rung, trial) in self.journal and not self.journal[rung, trial].reason

    def passed(self, rung: int, setting: int) -> list[TrialResult]:
        """Return the outcomes of a setting's trials that have."""
        seeds = len(self.design.spec.seed_list)
        trials = range(setting * seeds, (setting + 1) * seeds)
        return [self.journal[rung, trial] for trial in trials if self.has_passed(rung, trial)]

    def measure_of(self, outcome: TrialResult) -> float:
        """Return what ranks a trial that has passed, in its own units."""
        fitness = outcome.champion_fitness if self.design.ranks_by_fitness else None
        measure = outcome.champion_score if fitness is None else fitness
        assert measure is not None
        return measure

    @property
    def sign(self) -> int:
        """The factor that makes a better measure a higher one."""
        return 1 if self.design.ranks_by_fitness else self.design.settings[0].config.score_sign

    def best_first(self, rung: int, settings: list[int]) -> list[int]:
        """Order the settings that have a score in a rung. A failed seed counts as the worst.

        Ties go to fewer failures, then to the seeds that passed, and then to speed.
        """

        def badness(setting: int) -> tuple[float, ...]:
            outcomes = self.passed(rung, setting)
            losses = [-self.sign * self.measure_of(outcome) for outcome in outcomes]
            failures = len(self.design.spec.seed_list) - len(losses)
            overall = float(interquartile_mean(losses + [math.inf] * failures))
            generations = fmean(outcome.generations or 0 for outcome in outcomes)
            return (
                math.inf if math.isnan(overall) else overall,
                failures,
                float(interquartile_mean(losses)) if failures else overall,
                fmean(losses),
                generations,
            )

        return sorted((setting for setting in settings if self.passed(rung, setting)), key=badness)

    def entrants(self, rung: int) -> list[int]:
        """Return the settings that take part in a rung."""
        if rung == 0:
            return list(range(len(self.design.settings)))
        ranked = self.best_first(rung - 1, self.entrants(rung - 1))
        survivors = ranked[: self.design.spec.halving.survivors(len(ranked))]
        # A retried trial may change the ranking, but what has been trained since then stays.
        return sorted({*survivors, *(setting for setting in ranked if self.passed(rung, setting))})

    def last_rungs(self) -> dict[int, int]:
        """Return the furthest rung that each setting has entered."""
        rungs = range(self.design.spec.halving.rungs)
        return {setting: rung for rung in rungs for setting in self.entrants(rung)}

    def trial_rows(self) -> Rows:
        """Return results.csv: a row for each trial."""
        rows, final = [], self.design.spec.halving.rungs - 1
        for setting, rung in self.last_rungs().items():
            status = "done" if rung == final else "dropped"
            for trial in self.trials_of(setting):
                ends = (self.journal.get((r, trial.number)) for r in range(rung, -1, -1))
                end = next(filter(None, ends))
                figures = {name: end._asdict()[name] for name in _FIGURES}
                if self.design.ranks_by_fitness:
                    figures["champion_fitness"] = end.champion_fitness
                rows.append(
                    {"trial": trial.number, "setting": setting, "seed": trial.seed}
                    | self.design.settings[setting].values
                    | figures
                    | {"status": "failed" if end.reason else status, "reason": end.reason}
                    | {"folder": Path(self.folder.trials.name, trial.folder.name).as_posix()}
                )
        return rows

    def setting_rows(self) -> Rows:
        """Return ranking.csv: the settings that have a score, by rung reached and then by score."""
        last, seeds = self.last_rungs(), len(self.design.spec.seed_list)
        scores = {
            setting: [self.measure_of(outcome) for outcome in self.passed(rung, setting)]
            for rung in reversed(range(self.design.spec.halving.rungs))
            for setting in self.best_first(rung, [s for s in last if last[s] == rung])
        }
        # Failures that reach into the middle half of its seeds outweigh a setting's rung too.
        ranked = sorted(scores, key=lambda setting: seeds - len(scores[setting]) > seeds // 4)
        return [
            {"rank": rank, "setting": setting}
            | self.design.settings[setting].values
            | Estimate.of(scores[setting])._asdict()
            | {"seeds": len(scores[setting]), "rung": last[setting] + 1}
            | {"failed": seeds - len(scores[setting])}
            for rank, setting in enumerate(ranked, 1)
        ]
