"""Configs, the training loop, run folders and champions."""

from jaxevo.training.champion import Champion, Evaluation, load
from jaxevo.training.config import Config, Stop, Validation
from jaxevo.training.config_file import load_config
from jaxevo.training.run import Run, resume, train

__all__ = [
    "Champion",
    "Config",
    "Evaluation",
    "Run",
    "Stop",
    "Validation",
    "load",
    "load_config",
    "resume",
    "train",
]
