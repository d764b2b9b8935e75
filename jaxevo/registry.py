"""Finding a part of any kind: built in, from an installed package, from a file, or an object.

Built-in parts are named here by their place, so that none is imported before it is asked for.
"""

import functools
import pkgutil
import weakref
from importlib import metadata
from typing import Any

from jaxevo.errors import JaxevoError, suggestion
from jaxevo.user_code import Reference

_BUILT_IN = {
    "game": {  # besides those in games_jax.registry
        "gymnax": "jaxevo.interop.from_gymnax:GymnaxGame",
        "brax": "jaxevo.interop.from_brax:BraxGame",
        "pgx": "jaxevo.interop.from_pgx:PgxGame",
    },
    "problem": {"function": "jaxevo.config.objective:Objective"},
    "policy": {
        "mlp": "jaxevo.policies.mlp:MLPSettings",
        "network": "jaxevo.policies.mlp:MLP",
        "cnn": "jaxevo.policies.cnn:CNNSettings",
        "gru": "jaxevo.policies.gru:GRUSettings",
        "graph": "jaxevo.policies.graph:GraphSettings",
        "neat_network": "jaxevo.policies.graph:NEATNetwork",
        "plan": "jaxevo.policies.plan:PlanSettings",
        "advisor": "jaxevo.recipes.xpilot.advisors:AdvisorSettings",
        "board": "jaxevo.recipes.xpilot.board:BoardSettings",
    },
    "algorithm": {  # or trainer
        "ga": "jaxevo.algorithms.ga:GA",
        "queue_ga": "jaxevo.algorithms.queue_ga:QueueGA",
        "open_es": "jaxevo.algorithms.strategies.open_es:OpenES",
        "pgpe": "jaxevo.algorithms.strategies.pgpe:PGPE",
        "ars": "jaxevo.algorithms.strategies.ars:ARS",
        "snes": "jaxevo.algorithms.strategies.snes:SNES",
        "sep_cma_es": "jaxevo.algorithms.strategies.sep_cma_es:SepCMAES",
        "cma_es": "jaxevo.algorithms.strategies.cma_es:CMAES",
        "bipop": "jaxevo.algorithms.strategies.bipop:BIPOP",
        "differential_evolution": "jaxevo.algorithms.differential_evolution:DifferentialEvolution",
        "random_search": "jaxevo.algorithms.random_search:RandomSearch",
        "hill_climbing": "jaxevo.algorithms.local_search:HillClimbing",
        "beam_search": "jaxevo.algorithms.local_search:BeamSearch",
        "zoom": "jaxevo.algorithms.zoom:Zoom",
        "map_elites": "jaxevo.algorithms.archives.map_elites:MapElites",
        "cma_mae": "jaxevo.algorithms.archives.cma_mae:CMAMAE",
        "nsga2": "jaxevo.algorithms.archives.nsga2:NSGA2",
        "neat": "jaxevo.algorithms.neat.neat:NEAT",
        "evosax": "jaxevo.interop.from_evosax:EvosaxAlgorithm",
        "low_rank_es": "jaxevo.trainers.low_rank_es:LowRankES",
        "q_learning": "jaxevo.trainers.q_learning:QLearning",
        "advisory_board": "jaxevo.recipes.xpilot.advisory_board:AdvisoryBoard",
    },
    "selection": {
        "truncation": "jaxevo.operators.selection:TruncationSelection",
        "tournament": "jaxevo.operators.selection:TournamentSelection",
        "roulette": "jaxevo.operators.selection:RouletteSelection",
        "scaled_roulette": "jaxevo.operators.selection:ScaledRouletteSelection",
        "rank": "jaxevo.operators.selection:RankSelection",
    },
    "crossover": {
        "uniform": "jaxevo.operators.crossover:UniformCrossover",
        "k_point": "jaxevo.operators.crossover:KPointCrossover",
        "blend": "jaxevo.operators.crossover:BlendCrossover",
        "simulated_binary": "jaxevo.operators.crossover:SimulatedBinaryCrossover",
        "neuron": "jaxevo.operators.network_crossover:NeuronCrossover",
        "biases": "jaxevo.operators.network_crossover:BiasCrossover",
        "whole_genes": "jaxevo.operators.crossover:WholeGeneCrossover",
        "order": "jaxevo.operators.permutations:OrderCrossover",
        "by_kind": "jaxevo.operators.by_kind:CrossoverByKind",
        "none": "jaxevo.operators.crossover:NoCrossover",
    },
    "mutation": {
        "gaussian": "jaxevo.operators.mutation:GaussianMutation",
        "uniform": "jaxevo.operators.mutation:UniformMutation",
        "reset": "jaxevo.operators.mutation:ResetMutation",
        "multiplicative": "jaxevo.operators.mutation:MultiplicativeMutation",
        "self_adaptive": "jaxevo.operators.mutation:SelfAdaptiveMutation",
        "flip": "jaxevo.operators.mutation:FlipMutation",
        "swap": "jaxevo.operators.permutations:SwapMutation",
        "inversion": "jaxevo.operators.permutations:InversionMutation",
        "by_kind": "jaxevo.operators.by_kind:MutationByKind",
    },
    "league": {
        "self_play": "jaxevo.leagues.league:League",
        "xpilot": "jaxevo.recipes.xpilot.league:XPilotLeague",
    },
    "champion": {"shipped-board": "jaxevo.recipes.xpilot.board:shipped_board"},
    "command": {"landscape": "jaxevo.recipes.jumpers.command:survey_landscape"},
}
# Their tables need no `name`: the first part that has all of the keys is meant.
KINDS_TOLD_BY_KEYS = ("problem", "league")
ENTRY_POINT_GROUPS = {
    "game": "jaxevo.games",
    "policy": "jaxevo.policies",
    "algorithm": "jaxevo.algorithms",
    "selection": "jaxevo.selections",
    "crossover": "jaxevo.crossovers",
    "mutation": "jaxevo.mutations",
}
_entry_point_names: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()


@functools.cache
def built_in(kind: str | None) -> dict[str, str]:
    """Return the place, as `module:name`, of each built-in part of a kind."""
    if kind != "game":
        return _BUILT_IN[kind] if kind else {}
    from games_jax import GAMES  # here, so that `jaxevo --help` does not wait for JAX

    return {name: _place_of(game) for name, game in GAMES.items()} | _BUILT_IN[kind]


def names(kind: str | None) -> list[str]:
    """List the parts of a kind that are built in or installed.

    >>> names("selection")
    ['truncation', 'tournament', 'roulette', 'scaled_roulette', 'rank']
    """
    return [*built_in(kind), *(entry.name for entry in _entry_points(kind))]


def find(kind: str | None, name: str) -> Any:
    """Return the class that a name stands for. Only a `Reference` leads to a file being run.

    Raises:
        JaxevoError: No part of this kind has that name.
    """
    if isinstance(name, Reference):
        return name.load()
    if name in built_in(kind):
        return pkgutil.resolve_name(built_in(kind)[name])
    for entry in _entry_points(kind):
        if entry.name == name:
            _entry_point_names[found := entry.load()] = name
            return found
    raise JaxevoError(f"{name!r} is unknown. {suggestion(name, names(kind))}")


def name_for(cls: type) -> str:
    """Return the name under which `find` returns this very class, and not one that it extends."""
    if kind := built_in_kind(cls):
        return next(name for name, place in built_in(kind).items() if place == _place_of(cls))
    return _entry_point_names.get(cls) or Reference.to(cls)


def built_in_kind(cls: type) -> str | None:
    """Return the kind of a built-in part, or None for any other class."""
    place = _place_of(cls)
    return next((kind for kind in _BUILT_IN if place in built_in(kind).values()), None)


def _place_of(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def _entry_points(kind: str | None) -> list[metadata.EntryPoint]:
    group = ENTRY_POINT_GROUPS.get(kind or "")
    return list(metadata.entry_points(group=group)) if group else []
