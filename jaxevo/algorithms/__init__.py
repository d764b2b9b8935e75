"""Search algorithms, all behind one ask and tell interface."""

from jaxevo.algorithms.algorithm import Algorithm, Space
from jaxevo.algorithms.ga import GA
from jaxevo.algorithms.local_search import BeamSearch, HillClimbing
from jaxevo.algorithms.queue_ga import QueueGA
from jaxevo.algorithms.zoom import Zoom

ALGORITHMS: dict[str, type] = {
    kind.name: kind for kind in (GA, QueueGA, HillClimbing, BeamSearch, Zoom)
}

__all__ = [
    "ALGORITHMS",
    "GA",
    "Algorithm",
    "BeamSearch",
    "HillClimbing",
    "QueueGA",
    "Space",
    "Zoom",
]
