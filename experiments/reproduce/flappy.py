"""ssusnic's browser Flappy Bird."""

from pathlib import Path

from experiments.reproduce.first_hundred import (
    FULL_COURSE,
    Original,
    draw_solved,
    side_by_side,
)
from experiments.reproduce.study import Study, scores
from experiments.reproduce.tables import HEADER
from viewer.charts.figures import chart, draw_samples

# Measured on the author's unchanged JavaScript, run without a display.
ORIGINAL = Original(
    claim="almost never dies",
    generations=(1, 3, 5, 5, 6, 6, 6, 7, 7, 10, 12, 12, 14, 14, 16, 16, 19, 19, 21, 23),
    steps="39,500",
    seconds="1.6",
    champion="not measured",
)


def reproduce(study: Study, figure: Path) -> list[str]:
    """Draw the figure, and return the page's sections."""
    recipe = study.trials("flappy-original", 20, tested_with=FULL_COURSE)
    best = study.trials("flappy", 20, generations=20)
    groups = {HEADER[3]: recipe, HEADER[4]: best}
    with chart(figure, 1, 2, "Flappy Bird in the browser") as (solved, champions):
        draw_solved(solved, ORIGINAL, groups)
        samples = {f"Write-up:\n{ORIGINAL.claim}": [1000.0]}
        samples |= {name: scores(trials) for name, trials in groups.items()}
        draw_samples(champions, samples, "mean pipes, of 1,000")
        champions.set_title("Champions on unseen courses")
    return ["## Flappy Bird in the browser", side_by_side(ORIGINAL, recipe, best)]
