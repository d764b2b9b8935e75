"""Configs, the training loop, run folders and champions."""

from jaxevo.training.archive import load_archive
from jaxevo.training.champion import Champion, load
from jaxevo.training.config import Config, Stop, Validation
from jaxevo.training.config_file import load_config
from jaxevo.training.generation import Generation, load_generation
from jaxevo.training.match import Evaluation
from jaxevo.training.own_fitness import evolve
from jaxevo.training.q_learning import QLearning
from jaxevo.training.run import Run, resume, train

__all__ = [
    "Champion",
    "Config",
    "Evaluation",
    "Generation",
    "QLearning",
    "Run",
    "Stop",
    "Validation",
    "evolve",
    "load",
    "load_archive",
    "load_config",
    "load_generation",
    "resume",
    "train",
]
