"""Policies: a flat genome and an observation give an action."""

from jaxevo.policies.mlp import MLP, MLPSettings
from jaxevo.policies.policy import Policy

POLICIES: dict[str, type] = {MLPSettings.name: MLPSettings}

__all__ = ["MLP", "POLICIES", "MLPSettings", "Policy"]
