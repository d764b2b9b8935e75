"""Policies: a flat genome and an observation give an action."""

from jaxevo.policies.advisors import Advisor, AdvisorSettings
from jaxevo.policies.board import Board, BoardSettings
from jaxevo.policies.mlp import MLP, MLPSettings
from jaxevo.policies.pair import Pair
from jaxevo.policies.plan import ActionPlan, PlanSettings
from jaxevo.policies.policy import Policy

POLICIES: dict[str, type] = {
    kind.name: kind for kind in (MLPSettings, PlanSettings, AdvisorSettings, BoardSettings)
}

__all__ = [
    "MLP",
    "POLICIES",
    "ActionPlan",
    "Advisor",
    "AdvisorSettings",
    "Board",
    "BoardSettings",
    "MLPSettings",
    "Pair",
    "PlanSettings",
    "Policy",
]
