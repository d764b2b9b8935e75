"""Policies: a flat genome and an observation give an action."""

from jaxevo.policies.cnn import CNNSettings
from jaxevo.policies.graph import GraphSettings, NEATNetwork
from jaxevo.policies.gru import GRUSettings
from jaxevo.policies.mlp import MLP, MLPSettings
from jaxevo.policies.module import ModulePolicy
from jaxevo.policies.plan import ActionPlan, PlanSettings
from jaxevo.policies.policy import Policy, PolicySettings, policy_for

__all__ = [
    "MLP",
    "ActionPlan",
    "CNNSettings",
    "GRUSettings",
    "GraphSettings",
    "MLPSettings",
    "ModulePolicy",
    "NEATNetwork",
    "PlanSettings",
    "Policy",
    "PolicySettings",
    "policy_for",
]
