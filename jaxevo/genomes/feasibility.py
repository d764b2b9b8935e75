"""Feasibility first, as one order of fitness (Deb, 2000).

The lowest floats are set aside for genomes that break a constraint, and the further they do, the
lower they lie. So every algorithm that goes by order prefers any feasible genome, and
there is no weight to tune.
"""

from typing import Any

import numpy as np

_HIGHEST_INFEASIBLE = {4: -1e24, 8: -1e200}  # by the bytes of a float
_VIOLATIONS = {4: (1e-12, 1e15), 8: (1e-100, 1e100)}  # those beyond count as at these


def infeasible_fitness(violation: Any, dtype: np.dtype) -> Any:
    """Return the fitness of a genome whose constraints are above 0 by this much in all."""
    least, most = _VIOLATIONS[dtype.itemsize]
    return 2 * _HIGHEST_INFEASIBLE[dtype.itemsize] * (violation.clip(least, most) / least) ** 0.5


def is_infeasible(fitness: Any) -> Any:
    """Tell which of an array of fitness values are such, or are minus infinity.

    >>> is_infeasible(infeasible_fitness(np.array([1e-300, 5, np.inf]), np.dtype(float))).all()
    np.True_
    """
    return fitness <= _HIGHEST_INFEASIBLE[fitness.dtype.itemsize]
