"""Evolve game-playing agents at compiled speed."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxevo.errors import Interrupted, JaxevoError

if TYPE_CHECKING:
    from jaxevo.algorithms import GA
    from jaxevo.evaluation import claim_devices, evaluate
    from jaxevo.policies import MLP, MLPSettings
    from jaxevo.sweeps import SweepResult, sweep
    from jaxevo.training import (
        Champion,
        Config,
        QLearning,
        Run,
        Stop,
        Validation,
        evolve,
        load,
        load_archive,
        load_config,
        resume,
        train,
    )

__version__ = "0.1.0"
__all__ = [
    "GA",
    "MLP",
    "Champion",
    "Config",
    "Interrupted",
    "JaxevoError",
    "MLPSettings",
    "QLearning",
    "Run",
    "Stop",
    "SweepResult",
    "Validation",
    "claim_devices",
    "evaluate",
    "evolve",
    "load",
    "load_archive",
    "load_config",
    "resume",
    "sweep",
    "train",
]


def __getattr__(name: str) -> Any:
    # JAX is imported on first use, so that `jaxevo --help` answers at once.
    if name in __all__:
        for package in ("algorithms", "policies", "evaluation", "training", "sweeps"):
            module = importlib.import_module(f"jaxevo.{package}")
            if name in module.__all__:
                return getattr(module, name)
    raise AttributeError(f"module 'jaxevo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
