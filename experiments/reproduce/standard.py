"""Learning curves on MinAtar and Brax, beside evosax's. It needs `make test-interop`'s packages."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import EngFormatter, NullFormatter

import jaxevo
from experiments.benchmarks.contenders import Bench
from experiments.benchmarks.environments import FREEWAY, HALFCHEETAH, HOPPER, Task
from experiments.reproduce.study import Study
from experiments.reproduce.tables import number, table
from viewer.charts.figures import chart, draw_curves

# Each task with its seconds, and the best score that we found published for evolution.
_TASKS = {
    "Breakout": (
        Task("gymnax", "Breakout-MinAtar", 500, (16,), 256),
        40,
        "about 15 by SNES with a CNN, and 7 by a GA, in up to 1,500M steps (NeuroEvoBench)",
    ),
    "Freeway": (FREEWAY, 40, "none found at this length"),
    "Hopper": (HOPPER, 120, "none found for this physics"),
    "HalfCheetah": (HALFCHEETAH, 60, "none found for this physics"),
}
_TEST_EPISODES, _PEERS_TESTS, _QUICK_SECONDS = 32, 6, 0.5
_HEADER = (
    *("Task", "Seconds", "Steps/s", "evosax's, padded", "Return", "evosax's"),
    *("Ours after as many episodes as evosax's", "Published"),
)


class _Curve(NamedTuple):
    seconds: np.ndarray
    generations: np.ndarray
    returns: np.ndarray


def _our_curve(folder: Path) -> _Curve:
    run = jaxevo.load_run(folder)
    champions = [*run.history(), run.champion]
    generations = np.array([*(one.generation for one in champions[:-1]), run.generations])
    returns = np.array([one.evaluate(_TEST_EPISODES).score_mean for one in champions])
    return _Curve(run.metrics()["seconds"][generations - 1], generations, returns)


def reproduce(study: Study, figure: Path) -> list[str]:
    """Draw the figure, and return the page's sections."""
    bench, tasks, rows = Bench(study.scratch, 2), study.sides(_TASKS), {}
    with chart(figure, 2, len(tasks), "OpenES on two cores", panel_size=(3.5, 3)) as panels:
        for column, (name, (task, seconds, published)) in enumerate(tasks.items()):
            limit = _QUICK_SECONDS if study.quick else seconds
            run, peer = task.ours(bench, limit), task.theirs(bench, limit, _PEERS_TESTS)
            ours, theirs = _our_curve(run.folder), _Curve(*np.transpose(peer["curve"]))
            level = ours.returns[ours.generations <= theirs.generations[-1]][-1]
            rates = run.rate(), peer["padded_steps_per_second"]
            figures = limit, *rates, ours.returns[-1], theirs.returns[-1], level
            rows[name] = [*map(number, figures), published]
            _draw(panels[column :: len(tasks)], name, task, {"jaxevo": ours, "evosax": theirs})
        panels[0].legend()
    return ["## MinAtar and Brax, beside evosax", table(_HEADER, rows)]


def _draw(panels: list[Any], name: str, task: Task, curves: dict[str, _Curve]) -> None:
    by_time = {side: [(curve.seconds, curve.returns)] for side, curve in curves.items()}
    budget = task.population * task.steps
    by_steps = {side: [(budget * one.generations, one.returns)] for side, one in curves.items()}
    draw_curves(panels[0], by_time, "seconds")
    draw_curves(panels[1], by_steps, "steps")
    panels[0].set(title=name, ylabel="return")
    panels[1].set(xscale="log", xlabel="steps, in whole episodes", ylabel="return")
    panels[1].xaxis.set(major_formatter=EngFormatter(sep=""), minor_formatter=NullFormatter())
