"""Scoring populations: the one place where games and policies are batched and put on devices."""

from jaxevo.evaluation.devices import claim_devices, computing_in
from jaxevo.evaluation.episode import Rollouts
from jaxevo.evaluation.evaluator import evaluate, evaluate_one
from jaxevo.evaluation.layout import Layout, choose_layout, fused_layout, gpu_layout, judging_layout
from jaxevo.evaluation.problem import GameProblem, Problem, Scores
from jaxevo.evaluation.recording import record_episode
from jaxevo.evaluation.replay import Replay

__all__ = [
    "GameProblem",
    "Layout",
    "Problem",
    "Replay",
    "Rollouts",
    "Scores",
    "choose_layout",
    "claim_devices",
    "computing_in",
    "evaluate",
    "evaluate_one",
    "fused_layout",
    "gpu_layout",
    "judging_layout",
    "record_episode",
]
