"""Training: the compiled loop, its host, and the calls that start and resume a run."""

from jaxevo.training.checking import check
from jaxevo.training.evolving import evolve
from jaxevo.training.starting import resume, train

__all__ = ["check", "evolve", "resume", "train"]
