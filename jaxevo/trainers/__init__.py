"""Trainers, which carry out a run's learning one generation at a time."""

from jaxevo.trainers.report import Report, Statistics
from jaxevo.trainers.trainer import RunSettings, Trainer, TrainerSettings

__all__ = ["Report", "RunSettings", "Statistics", "Trainer", "TrainerSettings"]
