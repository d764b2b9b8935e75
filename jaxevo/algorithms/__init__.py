"""Search algorithms, all behind one ask and tell interface."""

from jaxevo.algorithms.algorithm import Algorithm
from jaxevo.algorithms.archives.cma_mae import CMAMAE
from jaxevo.algorithms.archives.map_elites import MapElites
from jaxevo.algorithms.archives.nsga2 import NSGA2
from jaxevo.algorithms.differential_evolution import DifferentialEvolution
from jaxevo.algorithms.ga import GA
from jaxevo.algorithms.local_search import BeamSearch, HillClimbing
from jaxevo.algorithms.neat.neat import NEAT
from jaxevo.algorithms.queue_ga import QueueGA
from jaxevo.algorithms.random_search import RandomSearch
from jaxevo.algorithms.strategies.ars import ARS
from jaxevo.algorithms.strategies.bipop import BIPOP
from jaxevo.algorithms.strategies.cma_es import CMAES
from jaxevo.algorithms.strategies.open_es import OpenES
from jaxevo.algorithms.strategies.pgpe import PGPE
from jaxevo.algorithms.strategies.sep_cma_es import SepCMAES
from jaxevo.algorithms.strategies.snes import SNES
from jaxevo.algorithms.zoom import Zoom
from jaxevo.genomes import Space, Vector

__all__ = [
    "ARS",
    "BIPOP",
    "CMAES",
    "CMAMAE",
    "GA",
    "NEAT",
    "NSGA2",
    "PGPE",
    "SNES",
    "Algorithm",
    "BeamSearch",
    "DifferentialEvolution",
    "HillClimbing",
    "MapElites",
    "OpenES",
    "QueueGA",
    "RandomSearch",
    "SepCMAES",
    "Space",
    "Vector",
    "Zoom",
]
