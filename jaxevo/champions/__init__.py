"""Trained players: opening them, playing them, and scoring them on test episodes."""

from jaxevo.champions.blueprint import Blueprint
from jaxevo.champions.champion import Champion, load
from jaxevo.champions.match import DuelEvaluation, Evaluation

__all__ = ["Blueprint", "Champion", "DuelEvaluation", "Evaluation", "load"]
