"""Policies: a flat genome and an observation give an action."""

from jaxevo.policies.mlp import MLP, MLPSettings
from jaxevo.policies.pair import Pair
from jaxevo.policies.plan import ActionPlan, PlanSettings
from jaxevo.policies.policy import Policy, PolicySettings, policy_for

__all__ = [
    "MLP",
    "ActionPlan",
    "MLPSettings",
    "Pair",
    "PlanSettings",
    "Policy",
    "PolicySettings",
    "policy_for",
]
