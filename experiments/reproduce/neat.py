"""NEAT on its paper's tasks, beside neat-python; and on three games, beside our GA."""

import sys
from pathlib import Path

import numpy as np

from experiments.reproduce.neat_tasks import TASKS, our_evaluations, peers_evaluations
from experiments.reproduce.study import Study, curves, scores
from experiments.reproduce.tables import number, table
from viewer.charts.figures import chart, draw_curves, draw_samples

# Our seeds, the peer's, and the evaluations after which a run is given up.
_RUNS = {
    "XOR": (20, 20, 30_000),
    "Double pole": (20, 3, 12_000),
    "Without velocities": (4, 2, 66_000),
    "The same, tuned": (10, 0, 150_000),
}
_SIDES = {"jaxevo": our_evaluations, "neat-python": peers_evaluations}
# The presets that the GA has, with their seconds and the most that can be scored.
_GAMES = {"flappy": (3, 1000), "flappy-gl": (10, 1000), "snake": (10, 97)}
_GAME_SEEDS = 3


def reproduce(study: Study, figure: Path) -> list[str]:
    """Draw the figure, and return the page's sections."""
    with chart(figure, 2, 4, "NEAT", panel_size=(3.8, 3)) as panels:
        tasks, games = _papers_tasks(study, panels[:4]), _games(study, panels[4:])
        panels[-1].remove()
    return ["## NEAT: evaluations until a task is solved", tasks, "## NEAT beside the GA", games]


def _papers_tasks(study: Study, panels: list) -> str:
    rows = {}
    for axes, (name, task) in zip(panels, study.sides(TASKS).items(), strict=False):
        *both, most = _RUNS[name]
        samples, cells = {"The paper's mean": [float(task.published)]}, []
        for (side, count), seeds in zip(_SIDES.items(), both, strict=True):
            if not seeds:
                cells += ["not run"] * 2
                continue
            print(name, side, file=sys.stderr, flush=True)
            seeds, generations = (1, 2) if study.quick else (seeds, most // task.population)
            counts = np.array([count(task, seed, generations) for seed in range(seeds)])
            solved = counts[np.isfinite(counts)]
            cells += [f"{len(solved)} of {seeds}", number(solved.mean()) if len(solved) else "none"]
            samples |= {side: solved.tolist()} if len(solved) else {}
        rows[name] = [f"{task.population:,}", f"{task.published:,}", f"{most:,}", *cells]
        draw_samples(axes, samples, "evaluations, if solved")
        axes.set_title(name)
    sides = [f"{side}: {column}" for side in _SIDES for column in ("solved", "mean of those")]
    return table(("Task", "Population", "The paper's mean", "Given up at", *sides), rows)


def _games(study: Study, panels: list) -> str:
    rows = {}
    for axes, (preset, (seconds, most)) in zip(panels, study.sides(_GAMES).items(), strict=False):
        groups = {
            name: study.trials(preset, _GAME_SEEDS, {"algorithm.name": name}, time_limit=seconds)
            for name in ("neat", "ga")
        }
        results = [", ".join(map(number, sorted(scores(trials)))) for trials in groups.values()]
        sizes = [trial.metrics["best_connections"][-1] for trial in groups["neat"]]
        weights = groups["ga"][0].run.champion.genome.size
        rows[f"`{preset}`, of {most:,}"] = [
            str(seconds),
            *results,
            number(np.median(sizes)),
            str(weights),
        ]
        draw_curves(axes, {name: curves(one, "seconds") for name, one in groups.items()}, "seconds")
        axes.set(title=preset, ylabel="champion's score")
    panels[0].legend()
    header = "Test scores", "Seconds", "NEAT", "GA", "NEAT's connections", "The GA's genes"
    return table(header, rows)
