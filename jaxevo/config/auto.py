"""`algorithm.name = "auto"`: the method and the population that suit a genome and a budget."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from games_jax import SettingError
from jaxevo.algorithms.strategies.bipop import default_population
from jaxevo.config.config import Config, Stop
from jaxevo.config.encoding import Encoding
from jaxevo.config.tables import Table, flatten, from_table
from jaxevo.errors import JaxevoError
from jaxevo.genomes.graph import GRAPH
from jaxevo.genomes.kinds import DISCRETE, PERMUTATION
from jaxevo.genomes.space import OfAKind

AUTO = "auto"
_TELLING = ("stop.", "problem.genes", "problem.genome.")
_MOST_GENES_FOR_A_MATRIX = 200
_LARGEST_GROWTH = 32  # of CMA-ES's population
_GENERATIONS_PER_GENE = 25  # that a budget must leave to the largest population
_FEWEST_GENERATIONS, _GA_POPULATION, _NEAT_POPULATION = 40, 100, 150
_VALIDATE_EVERY = 20  # its generations are small, so that each counts for little


def with_algorithm_chosen(table: Table) -> Table:
    """Return a config's table with a built-in algorithm in place of "auto".

    The other settings that it chooses give way to any that the table has.
    """
    if others := [key for key in table["algorithm"] if key != "name"]:
        raise JaxevoError(f"algorithm.{others[0]}: auto has no settings. Name an algorithm.")
    is_network = not ({"genes", "genome"} & table.get("problem", {}).keys())
    parts = {key: table[key] for key in ("game", "problem", "policy") if key in table}
    stop = from_table(Stop, table["stop"], "stop.") if "stop" in table else Config.stop
    try:
        space = from_table(Encoding, {"policy": {"name": "mlp"}} | parts).space
    except SettingError as error:
        raise JaxevoError(f"{error}.") from None
    name, settings = _choice(space, is_network, stop)
    validation = settings.get("validation", {}) | table.get("validation", {})
    return settings | table | {"algorithm": {"name": name}, "validation": validation}


def with_coming_changes(table: Table, changes: Mapping[str, Any], limits: Table) -> Table:
    """Return a file's settings with the budget and the genome that the run will really have."""
    own = flatten(table)
    if limits:
        own = {key: value for key, value in own.items() if not key.startswith("stop.")}
    telling = {key: value for key, value in flatten(changes).items() if key.startswith(_TELLING)}
    return own | telling | flatten({"stop": limits})


def population_within(
    budget: float, most: int, generations: int = _FEWEST_GENERATIONS, least: int = 4
) -> Table:
    """Return the setting for the largest even population that leaves a budget its generations."""
    return {"population": 2 * int(np.clip(budget / generations, least, most) // 2)}


def _choice(space: Any, is_network: bool, stop: Stop) -> tuple[str, Table]:
    kind = space.gene_kind if isinstance(space, OfAKind) else None
    budget = stop.evaluations or stop.steps or np.inf
    at_most = functools.partial(population_within, budget)

    if kind == GRAPH:
        return "neat", at_most(_NEAT_POPULATION)
    if kind in (DISCRETE, PERMUTATION):
        return "ga", at_most(_GA_POPULATION)
    if is_network:
        return "ga", at_most(Config.population)
    genes, own = space.genes, default_population(space.genes)
    # A number of generations is the same price for any population, so it buys a large one.
    is_by_generations = budget == np.inf and stop.generations
    if genes > _MOST_GENES_FOR_A_MATRIX:
        return "sep_cma_es", {} if is_by_generations else {"population": 2 * own}
    if is_by_generations:
        return "cma_es", {}
    population = at_most(_LARGEST_GROWTH * own, _GENERATIONS_PER_GENE * genes, own)
    return "bipop", population | {"validation": {"every": _VALIDATE_EVERY}}
