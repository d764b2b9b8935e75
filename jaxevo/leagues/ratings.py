"""Elo ratings from a table of results, by Bradley and Terry's model."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

_POINTS_PER_LOGIT = 400 / np.log(10)
_PRIOR_DEVIATION = 1000 / _POINTS_PER_LOGIT  # it keeps the rating of an unbeaten player finite
_DEVIATIONS = special.ndtri(0.975)


class Ratings(NamedTuple):
    """Each player's Elo rating, relative to their mean, and the ends of its 95% interval."""

    elo: np.ndarray
    low: np.ndarray
    high: np.ndarray


def rate(points: np.ndarray) -> Ratings:
    """Return the likeliest ratings. A lead of 400 means odds of ten to one.

    The intervals come from the curvature of the likelihood there.

    Args:
        points: What each row's player has won from each column's: 1 for a win, 1/2 for a draw.

    >>> rate(np.array([[0, 10_000], [1000, 0]])).elo.round().tolist()
    [200.0, -200.0]
    """
    games, players = points + points.T, len(points)

    def cost(strengths: np.ndarray) -> tuple[float, np.ndarray]:
        leads = np.subtract.outer(strengths, strengths)
        surplus = (points - games * special.expit(leads)).sum(axis=1)
        prior = strengths / _PRIOR_DEVIATION**2
        return prior @ strengths / 2 - np.sum(points * special.log_expit(leads)), prior - surplus

    def curvature(strengths: np.ndarray) -> np.ndarray:
        chances = special.expit(np.subtract.outer(strengths, strengths))
        information = games * chances * chances.T
        return np.diag(information.sum(axis=1) + _PRIOR_DEVIATION**-2) - information

    best = optimize.minimize(cost, np.zeros(players), jac=True, hess=curvature, method="trust-ncg")
    centring = np.eye(players) - 1 / players
    variances = np.diag(centring @ np.linalg.inv(curvature(best.x)) @ centring)
    elo, margin = centring @ best.x, _DEVIATIONS * np.sqrt(variances)
    return Ratings(*(_POINTS_PER_LOGIT * value for value in (elo, elo - margin, elo + margin)))
