"""Playing populations: the one place where games and policies are batched and put on devices."""

from jaxevo.evaluation.devices import claim_devices
from jaxevo.evaluation.episode import Outcome
from jaxevo.evaluation.evaluator import evaluate, evaluate_one
from jaxevo.evaluation.layout import Layout, choose_layout, gpu_layout, judging_layout
from jaxevo.evaluation.problem import GameProblem, Problem, Scores, Verdict
from jaxevo.evaluation.recording import record_episode
from jaxevo.evaluation.replay import Replay

__all__ = [
    "GameProblem",
    "Layout",
    "Outcome",
    "Problem",
    "Replay",
    "Scores",
    "Verdict",
    "choose_layout",
    "claim_devices",
    "evaluate",
    "evaluate_one",
    "gpu_layout",
    "judging_layout",
    "record_episode",
]
