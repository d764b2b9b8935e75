"""OjaswinM's OpenGL Flappy Bird, and the comparisons that its author planned."""

from pathlib import Path

from matplotlib.axes import Axes

from experiments.reproduce.crossovers import compare_crossovers, crossover_table
from experiments.reproduce.first_hundred import (
    FULL_COURSE,
    GOAL,
    Original,
    draw_solved,
    side_by_side,
)
from experiments.reproduce.study import Study, Trial, curves, scores
from experiments.reproduce.tables import HEADER, spread, table
from viewer.charts.figures import chart, draw_curves, draw_samples

# Measured on the author's C++, with its crash and its reseeding mended.
SAVED_NETWORK_PIPES = 4.6
ORIGINAL = Original(
    claim="a bird scores 100",
    generations=(145, 159, 418, 424, 543, 589, 600, 685, 785),
    steps="not measured",
    seconds="not measured",
    champion=f"{SAVED_NETWORK_PIPES} (the author's network)",
)
SEEDS, GA_SECONDS, Q_SECONDS = 6, 4, 12


def reproduce(study: Study, figure: Path) -> list[str]:
    """Draw the figure, and return the page's sections."""
    recipe = study.trials("flappy-gl-original", 20, tested_with=FULL_COURSE)
    learners = _learners(study)
    groups = {HEADER[3]: recipe, HEADER[4]: learners["GA"]}
    crossed = compare_crossovers(study, "flappy-gl", 30, 20, {"population": 128})
    with chart(figure, 2, 3, "Flappy Bird in OpenGL") as axes:
        draw_solved(axes[0], ORIGINAL, groups)
        samples = {"The author's\nnetwork": [SAVED_NETWORK_PIPES]}
        samples |= {name: scores(trials) for name, trials in groups.items()}
        draw_samples(axes[1], samples, "mean pipes, of 1,000")
        axes[1].set_title("Champions on unseen courses")
        draw_samples(axes[2], crossed, "mean pipes after 20 generations")
        axes[2].set_title("Crossovers")
        _draw_learners(axes[3:], learners)
    return [
        "## Flappy Bird in OpenGL",
        side_by_side(ORIGINAL, recipe, learners["GA"]),
        "### The GA against Q-learning",
        _learners_table(learners),
        "### Crossovers",
        crossover_table(crossed, "Pipes after 20 generations"),
    ]


def _learners(study: Study) -> dict[str, list[Trial]]:
    often = {"validation.every": 5, "validation.episodes": 30}
    by_ga = study.trials("flappy-gl", SEEDS, often, time_limit=GA_SECONDS)
    often_q = often | {"validation.every": 40}
    by_q = study.trials("flappy-gl-qlearning", SEEDS, often_q, time_limit=Q_SECONDS)
    gently = often | {"population": 32, "algorithm.mutation.scale": 0.02}
    chained = study.trials("flappy-gl", SEEDS, gently, starts=by_q, time_limit=GA_SECONDS)
    return {"GA": by_ga, "Q-learning": by_q, "Q-learning, then the GA": chained}


def _learners_table(learners: dict[str, list[Trial]]) -> str:
    def until_good(name: str) -> list[str]:
        return [
            spread([trial.first(column, GOAL, by="champion_score") for trial in learners[name]])
            for column in ("steps", "seconds")
        ]

    rows = {
        "GA": [f"{GA_SECONDS}", *until_good("GA")],
        "Q-learning": [f"{Q_SECONDS}", *until_good("Q-learning")],
        "Q-learning, then the GA": [f"{Q_SECONDS} + {GA_SECONDS}", "", ""],
    }
    return table(
        ("", "Seconds", "Steps until the champion averages 100", "Seconds until then", "Pipes"),
        {name: [*cells, spread(scores(learners[name]))] for name, cells in rows.items()},
    )


def _draw_learners(axes: list[Axes], learners: dict[str, list[Trial]]) -> None:
    for panel, x in zip(axes, ("steps", "seconds"), strict=False):
        draw_curves(panel, {name: curves(learners[name], x) for name in ("GA", "Q-learning")}, x)
        panel.set_title(f"Champion's pipes on validation, by {x}")
        panel.legend()
    samples = {name.replace(", ", ",\n"): scores(trials) for name, trials in learners.items()}
    draw_samples(axes[2], samples, "mean pipes, of 1,000")
    axes[2].set_title("At the end, on unseen courses")
