"""Search algorithms, all behind one ask and tell interface."""

from jaxevo.algorithms.algorithm import Algorithm, Space
from jaxevo.algorithms.ga import GA

ALGORITHMS: dict[str, type] = {GA.name: GA}

__all__ = ["ALGORITHMS", "GA", "Algorithm", "Space"]
