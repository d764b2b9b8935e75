"""Comparing settings by the interquartile mean over their seeds (Agarwal and others, 2021)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_RESAMPLES = 2000
_MOST_DRAWS_AT_ONCE = 2**20


def interquartile_mean(scores: Sequence[float] | np.ndarray) -> np.ndarray:
    """Average the middle half of the last axis.

    >>> float(interquartile_mean([0, 5, 7, 1000]))
    6.0
    """
    ordered = np.sort(scores)
    cut = ordered.shape[-1] // 4
    return ordered[..., cut : ordered.shape[-1] - cut].mean(axis=-1)


class Estimate(NamedTuple):
    """An interquartile mean and its 95% bootstrap interval. One seed gives no interval."""

    iqm: float
    low: float | None
    high: float | None

    @staticmethod
    def of(scores: Sequence[float]) -> "Estimate":
        """Resample the seeds."""
        values = np.sort(scores)
        if len(values) == 1:
            return Estimate(float(values[0]), None, None)
        source, rows = np.random.default_rng(0), max(_MOST_DRAWS_AT_ONCE // len(values), 1)
        means = [
            interquartile_mean(source.choice(values, (min(rows, _RESAMPLES - done), len(values))))
            for done in range(0, _RESAMPLES, rows)
        ]
        low, high = np.percentile(np.concatenate(means), [2.5, 97.5]).tolist()
        return Estimate(float(interquartile_mean(values)), low, high)
