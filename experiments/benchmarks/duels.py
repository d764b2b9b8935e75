"""Train the two-player presets by the clock, rate their champions, and time their duels."""

import statistics
import tempfile
import time
from pathlib import Path
from typing import Any, Literal

import jax
import numpy as np
import tyro
from scipy import stats

import jaxevo
from experiments.benchmarks.contenders import HERE
from experiments.reproduce.tables import number, table
from jaxevo.champions import Blueprint

PONG = str(HERE.parent / "examples" / "pong.toml")
_DUELS, _TIMED_DUELS = 1000, 4000


def _train(source: str, scratch: Path, seed: int) -> jaxevo.Run:
    return jaxevo.train(source, out=tempfile.mkdtemp(dir=scratch), seed=seed, progress=False)


def _result(run: jaxevo.Run, opponent: Any) -> str:
    result: Any = run.champion.evaluate(_DUELS, opponent=opponent)
    return f"{result.wins} / {result.losses} / {result.draws}"


def self_play(scratch: Path, seeds: int) -> str:
    """Each champion meets a player that its run never met."""
    rows = {}
    for name, source, opponent in (
        ("`connect-four`", "connect-four", "random"),
        ("Pong", PONG, "follower"),
    ):
        for seed in range(seeds):
            run = _train(source, scratch, seed)
            elo = jaxevo.league(run).elo
            order = stats.spearmanr(range(len(elo)), elo).statistic
            cells = f"{run.seconds:.0f}", opponent, _result(run, opponent)
            rows[f"{name}, seed {seed}"] = [*cells, f"{elo[-1] - elo[0]:.0f}", f"{order:.2f}"]
    ratings = "Elo gained", "Rank correlation of Elo with age"
    return table(("Run", "Seconds", "Opponent", "Won / lost / drawn", *ratings), rows)


def xpilot(scratch: Path, seeds: int) -> str:
    """Each board meets the shipped one, and each pilot meets both."""
    rows = {}
    for seed in range(seeds):
        board, pilot = _train("xpilot-board", scratch, seed), _train("xpilot", scratch, seed)
        for name, run in (("xpilot-board", board), ("xpilot", pilot)):
            against_ours = "" if run is board else _result(run, board.champion)
            cells = f"{run.seconds:.0f}", _result(run, "shipped-board"), against_ours
            rows[f"`{name}`, seed {seed}"] = cells
    return table(("Run", "Seconds", "Against the shipped board", "Against `xpilot-board`"), rows)


def _rate(champion: jaxevo.Champion, opponent: Any) -> float:
    rates = []
    for seed in range(4):  # the first compiles
        start = time.perf_counter()
        steps = champion.evaluate(_TIMED_DUELS, seed=seed, devices=1, opponent=opponent).steps
        rates.append(steps / (time.perf_counter() - start))
    return statistics.median(rates[1:])


def speed(scratch: Path, seeds: int) -> str:
    """One network plays a scripted player, and then a network of the same size."""
    rows = {}
    games = (
        ("XPilot", "xpilot", None),
        ("Pong", PONG, "follower"),
        ("Connect Four", "connect-four", "random"),
    )
    for name, source, script in games:
        encoding = jaxevo.load_config(source).encoding
        genome = np.asarray(encoding.space.init(jax.random.key(0)))
        champion = jaxevo.Champion(Blueprint.of(encoding), genome)
        alone, duel = _rate(champion, script), _rate(champion, champion)
        rows[name] = [number(alone), number(duel), f"{duel / alone:.0%}"]
    return table(("One core", "One network, steps/s", "Two networks", "Share"), rows)


def main(part: Literal["self_play", "xpilot", "speed"], /, seeds: int = 1) -> None:
    """Print a Markdown table.

    Args:
        part: Which.
        seeds: How many runs of each preset, from seed 0.
    """
    jaxevo.claim_devices()
    with tempfile.TemporaryDirectory() as scratch:
        measure = {"self_play": self_play, "xpilot": xpilot, "speed": speed}[part]
        print(measure(Path(scratch), seeds))


if __name__ == "__main__":
    tyro.cli(main)
