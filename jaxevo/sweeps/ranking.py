"""Comparing settings by the interquartile mean over their seeds (Agarwal and others, 2021)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # it loads `stats` on first use, which takes half a second

_RESAMPLES = 2000
_MOST_DRAWS_AT_ONCE = 2**20


def interquartile_mean(scores: Sequence[float] | np.ndarray, axis: int = -1) -> np.ndarray:
    """Average the middle half.

    >>> float(interquartile_mean([0, 5, 7, 1000]))
    6.0
    """
    with np.errstate(invalid="ignore"):  # both infinities
        return scipy.stats.trim_mean(scores, 0.25, axis=axis)


def bootstrap_interval(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the ends of the interquartile mean's 95% interval. The last axis has the seeds."""
    return scipy.stats.bootstrap(
        [scores],
        interquartile_mean,
        n_resamples=_RESAMPLES,
        batch=max(_MOST_DRAWS_AT_ONCE // scores.size, 1),
        axis=-1,
        method="percentile",
        rng=0,
    ).confidence_interval


class Estimate(NamedTuple):
    """An interquartile mean and its 95% bootstrap interval. One seed gives no interval."""

    iqm: float
    low: float | None
    high: float | None

    @staticmethod
    def of(scores: Sequence[float]) -> "Estimate":
        """Resample the seeds."""
        values = np.sort(scores)
        iqm = float(interquartile_mean(values))
        if len(values) == 1 or not np.isfinite(values).all():
            return Estimate(iqm, None, None)
        return Estimate(iqm, *map(float, bootstrap_interval(values)))
