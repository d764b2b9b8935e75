"""Evolve game-playing agents at compiled speed."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxevo.errors import Interrupted, JaxevoError

if TYPE_CHECKING:
    from games_jax import component, static
    from jaxevo.algorithms import GA, NEAT
    from jaxevo.champions import Champion, load
    from jaxevo.config import Config, Stop, Validation, load_config
    from jaxevo.evaluation import claim_devices, evaluate
    from jaxevo.genomes.kinds import Bits, Choice, Integer, Permutation, Real
    from jaxevo.leagues.cross_play import LeagueTable, league
    from jaxevo.leagues.league import League
    from jaxevo.policies import MLP, MLPSettings, ModulePolicy, NEATNetwork
    from jaxevo.runs import Run, load_archive, load_run, plot
    from jaxevo.sweeps import SweepResult, sweep
    from jaxevo.trainers.q_learning import QLearning
    from jaxevo.training import check, evolve, resume, train

__version__ = "0.2.0"
__all__ = [
    "GA",
    "MLP",
    "NEAT",
    "Bits",
    "Champion",
    "Choice",
    "Config",
    "Integer",
    "Interrupted",
    "JaxevoError",
    "League",
    "LeagueTable",
    "MLPSettings",
    "ModulePolicy",
    "NEATNetwork",
    "Permutation",
    "QLearning",
    "Real",
    "Run",
    "Stop",
    "SweepResult",
    "Validation",
    "check",
    "claim_devices",
    "component",
    "evaluate",
    "evolve",
    "league",
    "load",
    "load_archive",
    "load_config",
    "load_run",
    "plot",
    "resume",
    "static",
    "sweep",
    "train",
]
_HOMES = {
    "games_jax": ("component", "static"),
    "jaxevo.algorithms": ("GA", "NEAT"),
    "jaxevo.champions": ("Champion", "load"),
    "jaxevo.config": ("Config", "Stop", "Validation", "load_config"),
    "jaxevo.evaluation": ("claim_devices", "evaluate"),
    "jaxevo.genomes.kinds": ("Bits", "Choice", "Integer", "Permutation", "Real"),
    "jaxevo.leagues.cross_play": ("LeagueTable", "league"),
    "jaxevo.leagues.league": ("League",),
    "jaxevo.policies": ("MLP", "MLPSettings", "ModulePolicy", "NEATNetwork"),
    "jaxevo.runs": ("Run", "load_archive", "load_run", "plot"),
    "jaxevo.sweeps": ("SweepResult", "sweep"),
    "jaxevo.trainers.q_learning": ("QLearning",),
    "jaxevo.training": ("check", "evolve", "resume", "train"),
}


def __getattr__(name: str) -> Any:
    # JAX is imported on first use, so that `jaxevo --help` answers at once.
    for home, names in _HOMES.items():
        if name in names:
            return vars(importlib.import_module(home))[name]
    raise AttributeError(f"module 'jaxevo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
