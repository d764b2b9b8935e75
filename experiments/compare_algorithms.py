"""Every general algorithm on our games, with its defaults and an equal number of steps."""

import tempfile
from pathlib import Path
from typing import Any

import tyro

from experiments.reproduce.study import Study, scores
from experiments.reproduce.tables import spread, table

# Each game's preset, with the steps that a run may play.
GAMES: dict[str, dict[str, Any]] = {
    "snake": {"stop.steps": 5_000_000, "validation.episodes": 20},
    "flappy-gl": {"stop.steps": 5_000_000, "validation.episodes": 10, "game.max_score": 200},
}
ALGORITHMS: dict[str, dict[str, Any]] = {
    **{name: {} for name in ("ga", "open_es", "pgpe", "snes", "sep_cma_es", "cma_es")},
    **{
        name: {}
        for name in ("differential_evolution", "nsga2", "zoom", "beam_search", "random_search")
    },
    "queue_ga": {"algorithm.mutation.name": "gaussian"},
    "map_elites": {},
    "q_learning": {},
}
_FLAPPY_TRAITS = {"algorithm.descriptors": ["steps"], "algorithm.ranges": [[0, 15_000]]}


def main(seeds: int = 5, quick: bool = False) -> None:
    """Print a Markdown table of test scores: the median over seeds, and the quartiles.

    Args:
        seeds: How many, from 0.
        quick: Only show that it works, with two algorithms and very short runs.
    """
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        study = Study(Path(scratch), quick)
        for name, own in study.sides(ALGORITHMS).items():
            cells = []
            for game, budget in GAMES.items():
                settings = {
                    "algorithm.name": name,
                    "population": 128,
                    "restart_after": 0,
                    "validation.every": 5,
                }
                settings |= (
                    {"algorithm.average": 0, "algorithm.mutation.scale": 0.3}
                    if name == "ga"
                    else own
                )
                settings |= _FLAPPY_TRAITS if (name, game) == ("map_elites", "flappy-gl") else {}
                cells.append(
                    spread(scores(study.trials(game, seeds, settings | budget, generations=3000)))
                )
            rows[f"`{name}`"] = cells
    print(table(("Algorithm", "Snake 10x10: apples of 97", "Flappy-GL: pipes of 200"), rows))


if __name__ == "__main__":
    tyro.cli(main, config=(tyro.conf.FlagCreatePairsOff,))
