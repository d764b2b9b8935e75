"""makurell's SnakeAI, and its six fitness functions against each other."""

import dataclasses
from pathlib import Path

import numpy as np

from experiments.reproduce.crossovers import compare_crossovers, crossover_table
from experiments.reproduce.study import Study, Trial, curves, scores
from experiments.reproduce.tables import HEADER, spread, table
from viewer.charts.figures import chart, draw_curves, draw_samples

# The author's program is too slow for 100 generations of many seeds. Three seeds of it were
# measured for up to 64 generations, and 20 seeds of a port to C: medians and quartiles.
MOST_APPLES = {
    10: "1, 2 and 3; in C, 2 (2 to 2)",
    25: "2 and 3; in C, 3 (2.75 to 4)",
    50: "8; in C, 12.5 (3.75 to 19)",
    100: "in C, 25 (16 to 47)",
}
PORT_MOST_APPLES = {10: 2, 25: 3, 50: 12.5, 100: 25}
PORT_FITTEST = 8.9
# Each fitness has its own limit on moves, so all are tested under one.
EQUAL_TERMS = {"game.fitness": "apples"}
FITNESS = {f"fitness {number}": f"original-{number}" for number in (5, 1, 2, 3, 4, 6)}


def reproduce(study: Study, figure: Path) -> list[str]:
    """Draw the figure, and return the page's sections."""
    by_fitness = {
        name: study.trials("snake-original", 20, {"game.fitness": fitness}, tested_with=EQUAL_TERMS)
        for name, fitness in study.sides(FITNESS).items()
    }
    recipe, best = by_fitness["fitness 5"], study.trials("snake-rays", 8, generations=100)
    fittest = {name: _fittest(study, by_fitness[name]) for name in sorted(by_fitness)}
    crossed = compare_crossovers(study, "snake", 16, 60, {})
    with chart(figure, 2, 2, "SnakeAI") as (most, unseen, functions, crossovers):
        port = np.array(list(PORT_MOST_APPLES.items())).T
        ours = {"Our reproduction": recipe, "Our best": best}
        most.plot(*port, "o", label="The original, ported to C", zorder=3)
        draw_curves(
            most, {n: curves(t, "generation", "best_score") for n, t in ours.items()}, "generation"
        )
        most.set_title("Most apples in a generation")
        most.legend()
        samples = {
            "The original,\nported to C": [PORT_FITTEST],
            "Our reproduction": fittest["fitness 5"],
        }
        draw_samples(
            unseen, samples | {"Our best": _fittest(study, best)}, "mean apples on unseen games"
        )
        unseen.set_title("The fittest of generation 100")
        draw_samples(functions, fittest, "mean apples on unseen games")
        functions.set_title("The write-up calls fitness 5 the best")
        draw_samples(crossovers, crossed, "mean apples on 10x10 after 60 generations")
        crossovers.set_title("Crossovers")
    rows = {name: [spread(fittest[name]), spread(scores(by_fitness[name]))] for name in fittest}
    return [
        "## SnakeAI",
        _side_by_side(study, recipe, best),
        "### The six fitness functions",
        table(("", "Fittest of generation 100: mean apples", "Champion: mean apples"), rows),
        "### Crossovers",
        crossover_table(crossed, "Apples on 10x10 after 60 generations"),
    ]


def _fittest(study: Study, trials: list[Trial]) -> list[float]:
    """Test each run's last best individual, which is what the original would keep."""

    def test(trial: Trial) -> float:
        last, champion = trial.run.last_generation(), trial.run.champion.with_settings(EQUAL_TERMS)
        genome = last.genomes[np.argmax(last.fitness)]
        return study.test(dataclasses.replace(champion, genome=genome), trial.run.config.seed)

    return [test(trial) for trial in trials]


def _side_by_side(study: Study, *ours: list[Trial]) -> str:
    def most_apples(trials: list[Trial], generation: int) -> str:
        return spread([trial.metrics["best_score"][:generation][-1] for trial in trials])

    rows = {
        f"Most apples in generation {generation}": [
            "",
            original,
            *(most_apples(trials, generation) for trials in ours),
        ]
        for generation, original in MOST_APPLES.items()
    }
    rows["Fittest of generation 100: mean apples"] = [
        "plays well; no figure",
        f"in C, {PORT_FITTEST} (2.9 to 11.8)",
        *(spread(_fittest(study, trials)) for trials in ours),
    ]
    rows["Champion: mean apples"] = ["", "", *(spread(scores(trials)) for trials in ours)]
    rows["Steps a second"] = [
        "",
        "11,100",
        *(spread([trial.run.steps / trial.run.seconds for trial in trials]) for trials in ours),
    ]
    return table(HEADER, rows)
