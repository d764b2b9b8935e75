"""The crossovers against each other, with all else equal."""

from typing import Any

from experiments.reproduce.study import Study, scores
from experiments.reproduce.tables import spread, table
from jaxevo import registry

CHOICES = {
    "neuron, aligned": {"name": "neuron"},
    "uniform": {"name": "uniform"},
    "neuron, not aligned": {"name": "neuron", "align": False},
} | {name: {"name": name} for name in registry.built_in("crossover") if name != "neuron"}


def compare_crossovers(
    study: Study, preset: str, seeds: int, generations: int, settings: dict[str, Any]
) -> dict[str, list[float]]:
    """Return each crossover's test scores."""
    settings = settings | {"validation.every": generations, "validation.episodes": 20}
    return {
        name: scores(
            study.trials(
                preset, seeds, settings | {"algorithm.crossover": choice}, generations=generations
            )
        )
        for name, choice in study.sides(CHOICES).items()
    }


def crossover_table(results: dict[str, list[float]], measure: str) -> str:
    """Return the results as a table."""
    return table(("Crossover", measure), {name: [spread(found)] for name, found in results.items()})
