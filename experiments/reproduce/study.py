"""Training many seeds of a preset, and scoring each on unseen games."""

import dataclasses
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import jaxevo
from games_jax.game import is_deterministic
from viewer.charts.figures import Curve

TEST_EPISODES = 100
_QUICK_SEEDS, _QUICK_GENERATIONS, _QUICK_EPISODES = 2, 3, 4


class Trial(NamedTuple):
    """One run, and its champion's mean score on test episodes."""

    run: jaxevo.Run
    metrics: dict[str, np.ndarray]
    test_score: float

    def first(self, column: str, score: float, by: str = "best_score") -> float:
        """Return `column` in the first generation that reaches `score`, or infinity."""
        reached = self.metrics[column][self.metrics[by] >= score]
        return reached[0] if len(reached) else np.inf


def curves(trials: Sequence[Trial], x: str, y: str = "champion_score") -> list[Curve]:
    """Return two columns of each trial's metrics."""
    return [(trial.metrics[x], trial.metrics[y]) for trial in trials]


def scores(trials: Sequence[Trial]) -> list[float]:
    """Return each trial's test score."""
    return [trial.test_score for trial in trials]


def swept(sweep: dict[str, Any], scratch: Path) -> list[jaxevo.Run]:
    """Return a sweep's runs. Against the clock, or alone, each has the whole machine."""
    has_clock = "generations" not in sweep and jaxevo.load_config(sweep["preset"]).stop.seconds
    if has_clock or "time_limit" in sweep or sweep["seeds"] == 1:
        sweep = sweep | {"set": sweep.get("set", {}) | {"devices": len(jaxevo.claim_devices())}}
    out = tempfile.mkdtemp(dir=scratch)
    result = jaxevo.sweep(sweep | {"test_episodes": 0}, out=out, plot=False, progress=False)
    return [result.run(row["trial"]) for row in result.trials]


@dataclasses.dataclass(frozen=True)
class Study:
    """Trains in `scratch`. A quick one cuts every run short, and each comparison to two sides."""

    scratch: Path
    quick: bool

    def trials(
        self,
        preset: str,
        seeds: int,
        settings: Mapping[str, Any] | None = None,
        *,
        tested_with: Mapping[str, Any] | None = None,
        starts: Sequence[Trial] = (),
        **limits: Any,
    ) -> list[Trial]:
        """Train seeds from 0. With `starts`, go on from each of those trials' champions instead."""
        print(f"{preset} {dict(settings or {})}", file=sys.stderr, flush=True)
        if self.quick:
            seeds, limits = _QUICK_SEEDS, {"generations": _QUICK_GENERATIONS}
        sweep = {"preset": preset, "seeds": seeds, "set": dict(settings or {}), **limits}
        if starts:
            sweep |= {"seeds": 1, "grid": {"start_from": [start.run.folder for start in starts]}}
        trials = []
        for run in swept(sweep, self.scratch):
            champion = run.champion.with_settings(tested_with or {})
            trials.append(Trial(run, run.metrics(), self.test(champion, run.config.seed)))
        return trials

    def test(self, champion: jaxevo.Champion, seed: int) -> float:
        """Return a champion's mean score on test episodes."""
        episodes = _QUICK_EPISODES if self.quick else TEST_EPISODES
        if is_deterministic(champion.game):
            return champion.validation_score
        return champion.evaluate(episodes, seed=seed).score_mean

    def sides(self, choices: Mapping[str, Any]) -> dict[str, Any]:
        """Return the sides of a comparison."""
        return dict(list(choices.items())[: 2 if self.quick else None])
