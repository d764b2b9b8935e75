"""Jumpers: its hill climbing beside Box2D's, and every search on an equal number of throws."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np

import jaxevo
from experiments.reproduce.study import Study, Trial
from experiments.reproduce.tables import spread, table
from games_jax.jumpers.game import TOPPLED
from jaxevo.training.compiled.loop import Request
from jaxevo.training.compiled.programs import Program
from jaxevo.training.preparing import examine, prepare
from viewer.charts.figures import Curve, chart, draw_curves

# A hundred climbs on tower3, by the write-up's method in Box2D 2.4.1.
BOX2D = json.loads(Path(__file__).with_name("box2d_hill_climbing.json").read_text())
BOX2D_CLIMBS = dict(zip(BOX2D["columns"], np.array(BOX2D["runs"]).T, strict=True))
THROWS = 200
# Each one's generations are enough for that many throws.
SEARCHES = {
    "zoom": ("jumpers", {}, 20),
    "hill climbing with restarts": ("jumpers-original", {"log_tries": False}, 90),
    "beam search with restarts": ("jumpers-beam", {}, 24),
    "GA": ("jumpers", {"algorithm": {"name": "ga", "elites": 1, "mutation.rate": 0.7}}, 20),
    "random search": ("jumpers", {"algorithm.survey": 20}, 20),
}


def reproduce(study: Study, figure: Path) -> list[str]:
    """Draw the figure, and return the page's sections."""
    heights, throws = climbs_from_box2d_starts(3 if study.quick else 100)
    towers = ["tower3"] if study.quick else ["tower3", "tower5", "tower8"]
    found = {
        tower: {
            name: _by_throws(
                study.trials(preset, 16, {"game.scene": tower} | changes, generations=count)
            )
            for name, (preset, changes, count) in study.sides(SEARCHES).items()
        }
        for tower in towers
    }
    with chart(figure, 2, 2, "Jumpers") as (climbs, *searches):
        for name, values in (("Box2D", BOX2D_CLIMBS["final_height"]), ("jaxevo", heights)):
            climbs.plot(np.sort(values), label=name)
        climbs.set(title="Hill climbing from the same starts, m", xlabel="climbs, best first")
        climbs.legend()
        for axes, (tower, curves) in zip(searches, found.items(), strict=False):
            draw_curves(axes, curves, "throws")
            lowest = min(y.min() for runs in curves.values() for _, y in runs)
            axes.set(title=f"Lowest height so far on {tower}, m", ylim=(0.9 * lowest, 3 * lowest))
        searches[0].legend()
    finals = {
        name: [spread([y[-1] for _, y in found[tower][name]]) for tower in towers]
        for name in found["tower3"]
    }
    return [
        "## Jumpers",
        _side_by_side(heights, throws, found["tower3"]["zoom"]),
        f"### Every search, after at most {THROWS} throws: metres",
        table(("", *towers), finals),
    ]


def climbs_from_box2d_starts(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the final height and the number of throws of each climb."""
    config = jaxevo.load_config("jumpers-original", {"devices": 1})
    run = prepare(config, examine(config), jaxevo.claim_devices(1))
    whole_climb = Request(np.int32(1000), np.float32(np.inf))

    def climb(start: np.ndarray) -> tuple[float, float]:
        evolution: Any = run.plan.trainer
        plan = dataclasses.replace(run.plan, trainer=dataclasses.replace(evolution, start=start))
        program = Program.of(plan, config.precision)
        program.compile()
        ((state, log),) = program.advance([(plan, program.begin(plan), whole_climb)])
        return -float(state.champion.score), log.statistics.steps.exact().sum() / 420

    starts = np.stack(
        [BOX2D_CLIMBS["start_angle"], BOX2D_CLIMBS["start_force"]], 1, dtype=np.float32
    )
    heights, throws = np.array([climb(start) for start in starts[:count]]).T
    return heights, throws


def _by_throws(trials: list[Trial]) -> list[Curve]:
    curves = [(trial.metrics["steps"] / 420, trial.metrics["champion_score"]) for trial in trials]
    return [(throws[throws <= THROWS], best[throws <= THROWS]) for throws, best in curves]


def _side_by_side(heights: np.ndarray, throws: np.ndarray, best: list[Curve]) -> str:
    undisturbed = BOX2D_CLIMBS["start_height"].max()
    sides = [
        (BOX2D_CLIMBS["final_height"], BOX2D_CLIMBS["simulations"]),
        (heights, throws),
        tuple(np.array([(y[-1], x[-1]) for x, y in best]).T),
    ]

    def mean(values: np.ndarray) -> str:
        return f"{values.mean():.2f} ± {values.std() / len(values) ** 0.5:.2f}"

    rows = {
        "Final height, m: mean and its error": ["a local optimum", *(mean(h) for h, _ in sides)],
        "Toppled": ["", *(f"{np.mean(h < TOPPLED * undisturbed):.0%}" for h, _ in sides)],
        "Throws": ["", *(mean(count) for _, count in sides)],
    }
    return table(("", "Write-up", "Its method in Box2D", "Our reproduction", "Our best"), rows)
