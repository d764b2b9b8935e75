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
    "ga": {"algorithm.average": 0, "algorithm.mutation.scale": 0.3},  # the defaults, not a preset's
    **{name: {} for name in ("open_es", "pgpe", "snes", "sep_cma_es", "cma_es")},
    **{
        name: {}
        for name in ("differential_evolution", "nsga2", "zoom", "beam_search", "random_search")
    },
    "queue_ga": {"algorithm.mutation.name": "gaussian"},
    "map_elites": {},
    "q_learning": {},
}
_FLAPPY_TRAITS = {"algorithm.descriptors": ["steps"], "algorithm.ranges": [[0, 15_000]]}


def settings_of(algorithm: str, game: str) -> dict[str, Any]:
    """Return how one cell's runs differ from the game's preset."""
    settings = {"algorithm.name": algorithm, "restart_after": 0, "validation.every": 5}
    if algorithm != "beam_search":  # which decides its own
        settings["population"] = 128
    if (algorithm, game) == ("map_elites", "flappy-gl"):
        settings |= _FLAPPY_TRAITS
    return settings | ALGORITHMS[algorithm] | GAMES[game]


def main(seeds: int = 5, quick: bool = False) -> None:
    """Print a Markdown table of test scores: the median over seeds, and the quartiles.

    Args:
        seeds: How many, from 0.
        quick: Only show that it works, with two algorithms and very short runs.
    """
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        study = Study(Path(scratch), quick)
        for name in study.sides(ALGORITHMS):
            runs = (
                study.trials(game, seeds, settings_of(name, game), generations=3000)
                for game in GAMES
            )
            rows[f"`{name}`"] = [spread(scores(trials)) for trials in runs]
    print(table(("Algorithm", "Snake 10x10: apples of 97", "Flappy-GL: pipes of 200"), rows))


if __name__ == "__main__":
    tyro.cli(main, config=(tyro.conf.FlagCreatePairsOff,))
