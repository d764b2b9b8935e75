"""Policies: a flat genome and an observation give an action."""

from jaxevo.policies.mlp import MLP, MLPSettings
from jaxevo.policies.plan import Plan, PlanSettings
from jaxevo.policies.policy import Policy

POLICIES: dict[str, type] = {kind.name: kind for kind in (MLPSettings, PlanSettings)}

__all__ = ["MLP", "POLICIES", "MLPSettings", "Plan", "PlanSettings", "Policy"]
