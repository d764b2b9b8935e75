"""XPilot's advisory board: its three learning curves, its selector, and a league of all players."""

import dataclasses
import itertools
from pathlib import Path
from typing import Any

import numpy as np

import jaxevo
from experiments.reproduce.study import Study
from experiments.reproduce.tables import number, table
from jaxevo import Champion
from jaxevo.champions import Blueprint
from jaxevo.config import Encoding
from jaxevo.recipes.xpilot.advisors import GENES, AdvisorSettings
from viewer.charts.figures import chart, draw_curves

SHIPPED_BOARD = "shipped-board"

CLAIMS = {"maneuver": "a decent gain", "attack": "a strong gain", "defend": "some gain"}
CAVERN = Path(__file__).parents[1] / "examples" / "maps" / "cavern.xp"
_WINDOW = 25  # steps, which is one whole queue of children


def reproduce(study: Study, figure: Path) -> list[str]:
    """Draw the figure, and return the page's sections."""
    short = {"algorithm.steps": 1, "population": 10} if study.quick else {}
    boards = study.trials("xpilot-original", 3, short)
    stage = short.get("algorithm.steps", 333) + 1
    (pilot,) = study.trials("xpilot", 1, {"population": 10} if study.quick else {})[:1]
    with chart(figure, 2, 2, "XPilot's advisory board") as axes:
        for index, (panel, name) in enumerate(zip(axes, [*GENES, "selector"], strict=True)):
            rows = slice(index * stage, (index + 1) * stage)
            scores = [trial.metrics["mean_score"][rows] for trial in boards]
            is_advisor = name in GENES
            curves = [_moving_average(y, _WINDOW if is_advisor else 1) for y in scores if len(y)]
            draw_curves(panel, {name: curves} if curves else {}, "step" if is_advisor else "epoch")
            panel.set_title(
                f"{name}: "
                + (
                    "moving average of children's points"
                    if is_advisor
                    else "accuracy on all 32 inputs"
                )
            )
    board, duels = boards[0].run.champion, 4 if study.quick else 1000
    shipped = jaxevo.load(SHIPPED_BOARD)
    rows_by_role = {
        role: _advisor_row(role, board, shipped, duels // 4) for role in study.sides(CLAIMS)
    }
    accuracy = ", ".join(f"{_accuracy(trial.run):.0%}" for trial in boards)
    rows_by_role["selector's accuracy"] = ["100%", "", "100%", accuracy]
    players: dict[str, Any] = {
        "neural pilot": pilot.run.champion,
        "evolved board": board,
        "shipped board": shipped,
    }
    players |= {f"{role} alone": _alone(board, role) for role in GENES} | {"scripted bot": "bot"}
    visitor = pilot.run.champion.with_settings({"game.map": CAVERN})
    away = visitor.evaluate(duels, opponent=board)
    return [
        "## XPilot",
        table(
            ("Points on unseen episodes", "Write-up", "Random genomes", "Shipped", "Ours"),
            rows_by_role,
        ),
        f"### The league: wins, losses and draws of the row, in {duels:,} duels",
        _league(study.sides(players), duels),
        f"In a new cavern, the pilot against our board: {_tally(away)}.",
    ]


def _accuracy(run: Any) -> float:
    weights = run.champion.policy.parts(run.champion.genome)[-1]
    return float(run.config.algorithm.selector.accuracy(weights))


def _moving_average(values: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray]:
    sums = np.convolve(values, np.ones(window))[: len(values)]
    steps = np.arange(1, len(values) + 1)
    return steps, sums / np.minimum(steps, window)


def _alone(board: Champion, role: Any) -> Champion:
    policy: Any = board.policy
    genome = np.asarray(policy.parts(board.genome)[list(GENES).index(role)])
    return Champion(Blueprint.of(Encoding(board.game, AdvisorSettings(role))), genome)


def _advisor_row(role: str, board: Champion, shipped: Champion, episodes: int) -> list[str]:
    """Play one episode at a time, for the spread. Each has another random genome."""
    ours, theirs = (
        _alone(one, role).with_settings({"game.task": role}) for one in (board, shipped)
    )
    choices = np.random.default_rng(0)
    randoms = [
        dataclasses.replace(
            ours, genome=choices.integers(2, size=len(ours.genome)).astype(np.float32)
        )
        for _ in range(episodes)
    ]
    cells = [CLAIMS[role]]
    for players in (randoms, [theirs] * episodes, [ours] * episodes):
        points = [player.evaluate(1, seed=seed).score_mean for seed, player in enumerate(players)]
        cells.append(
            f"{number(float(np.mean(points)))} ± {number(np.std(points) / len(points) ** 0.5)}"
        )
    return cells


def _tally(result: Any, *, reverse: bool = False) -> str:
    first, second = (result.losses, result.wins) if reverse else (result.wins, result.losses)
    return f"{first} / {second} / {result.draws}"


def _league(players: dict[str, Any], duels: int) -> str:
    cells = {(name, name): "·" for name in players}
    for one, other in itertools.combinations(players, 2):
        result = players[one].evaluate(duels, opponent=players[other])
        cells[one, other], cells[other, one] = _tally(result), _tally(result, reverse=True)
    return table(
        ("", *players), {row: [cells[row, column] for column in players] for row in players}
    )
