"""The measure that both Flappy Bird projects use: when some bird first passes 100 pipes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from experiments.reproduce.study import Trial, scores
from experiments.reproduce.tables import HEADER, spread, table

GOAL = 100
FULL_COURSE = {"game.max_score": 1000}


class Original(NamedTuple):
    """What a write-up claims, and what its program did on 20 seeds."""

    claim: str
    generations: Sequence[int]  # of the seeds that reached the goal
    steps: str
    seconds: str
    champion: str

    @property
    def all_generations(self) -> list[float]:
        """With infinity for each seed that did not."""
        return [*self.generations, *[np.inf] * (20 - len(self.generations))]


def side_by_side(original: Original, recipe: Sequence[Trial], best: Sequence[Trial]) -> str:
    """Return the table of the claim, the original program, our reproduction and our best."""

    def firsts(column: str) -> list[list[float]]:
        return [[trial.first(column, GOAL) for trial in trials] for trials in (recipe, best)]

    generations = [original.all_generations, *firsts("generation")]
    solved = [f"{np.isfinite(values).sum()} of {len(values)}" for values in generations]
    champions = [spread(scores(trials)) for trials in (recipe, best)]
    rows = {
        "Seeds on which a bird passes 100 pipes": ["", *solved],
        "Generations until then": ["", *map(spread, generations)],
        "Steps until then": ["", original.steps, *map(spread, firsts("steps"))],
        "Seconds until then": ["", original.seconds, *map(spread, firsts("seconds"))],
        "Champion's pipes on unseen courses, of 1,000": [
            original.claim,
            original.champion,
            *champions,
        ],
    }
    return table(HEADER, rows)


def draw_solved(axes: Axes, original: Original, groups: Mapping[str, Sequence[Trial]]) -> None:
    """Draw the share of seeds that have reached the goal by each generation."""
    firsts = {HEADER[2]: original.all_generations} | {
        name: [trial.first("generation", GOAL) for trial in trials]
        for name, trials in groups.items()
    }
    last = max(value for values in firsts.values() for value in values if np.isfinite(value))
    generations = np.arange(1, last + 2)
    for name, values in firsts.items():
        solved = np.mean(np.array(values)[:, None] <= generations, axis=0)
        axes.step(generations, 100 * solved, where="post", label=name)
    axes.set(title="Seeds on which a bird has passed 100 pipes, %", xlabel="generation")
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.legend()
