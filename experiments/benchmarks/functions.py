"""`evolve` on discrete, constrained and noisy problems, with workers, and with archives."""

import functools
import tempfile
import time
import warnings
from collections.abc import Callable
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
import tyro
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.indicators.igd import IGD
from pymoo.optimize import minimize
from pymoo.problems import get_problem

import jaxevo
from experiments.examples import problems
from experiments.reproduce.tables import number, table

_SEEDS, _CALLS = range(10, 15), 100_000  # the defaults were tuned on other seeds
_SPHERE_GENES, _SPHERE_EDGE = 100, 5.12


def _rosenbrock(x: Any) -> Any:
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def _slow(x: np.ndarray) -> float:
    end = time.process_time() + 0.02
    while time.process_time() < end:
        pass
    return float(_rosenbrock(x))


def defaults(evolve: Callable[..., jaxevo.Run]) -> str:
    """Each cell is the median and the worst of five seeds."""
    solve = functools.partial(evolve, evaluations=_CALLS)

    def tour(seed: int) -> float:
        run = solve(**problems.circle_tour(40, seed), seed=seed)
        return 100 * (run.champion.validation_score / (80 * np.sin(np.pi / 40)) - 1)

    def knapsack(seed: int) -> float:
        problem, most = problems.knapsack(60, seed)
        return 100 * (1 - solve(**problem, seed=seed).champion.validation_score / most)

    def vessel(seed: int) -> float:
        run = solve(**problems.vessel(), seed=seed)
        return 100 * (run.champion.validation_score / problems.BEST_VESSEL - 1)

    def noisy(algorithm: str, seed: int) -> float:
        draws = np.random.default_rng(seed)
        options = {"algorithm": algorithm, "minimise": True, "seed": seed}
        return _rosenbrock(solve(lambda key, x: _rosenbrock(x) + draws.random(), 8, **options).best)

    cases: dict[str, Callable[[int], float]] = {
        "A tour of 40 cities: % too long": tour,
        "A knapsack of 60 items: % short of the best": knapsack,
        "The pressure vessel: % too dear": vessel,
        "Rosenbrock of 8 genes with noise from 0 to 1: its true value": functools.partial(
            noisy, "auto"
        ),
        "The same, by `cma_es`": functools.partial(noisy, "cma_es"),
    }
    results = {name: np.abs([case(seed) for seed in _SEEDS]) for name, case in cases.items()}
    rows = {name: [f"{np.median(own):.3f}", f"{own.max():.3f}"] for name, own in results.items()}
    return table(("100,000 calls", "Median", "Worst"), rows)


def workers(evolve: Callable[..., jaxevo.Run]) -> str:
    """A function keeps a core busy for 20 ms."""
    run_with = functools.partial(evolve, _slow, 4, minimise=True, evaluations=600)
    one, two = run_with(workers=1), run_with(workers=2)
    figures = one.seconds, two.seconds, one.seconds / two.seconds
    row = [*(f"{figure:.2f}" for figure in figures), str(np.array_equal(one.best, two.best))]
    header = "", "One worker, s", "Two", "Ratio", "Same result"
    return table(header, {f"{one.steps} calls of 20 ms": row})


def _zdt(number: int, x: Any) -> Any:
    g = 1 + 9 * x[1:].mean()
    root, ratio = jnp.sqrt(x[0] / g), x[0] / g
    h = (1 - root, 1 - ratio**2, 1 - root - ratio * jnp.sin(10 * np.pi * x[0]))[number - 1]
    return x[0], {"f1": x[0], "f2": g * h}


def fronts(evolve: Callable[..., jaxevo.Run]) -> str:
    """The medians of five seeds, or one seed at the large population."""
    rows = {}
    for zdt, population, generations in (*((n, 100, 250) for n in (1, 2, 3)), (1, 10_000, 3)):
        peers, figures = get_problem(f"zdt{zdt}"), []
        distance = IGD(peers.pareto_front(1000))
        for seed in _SEEDS if population == 100 else _SEEDS[:1]:
            run = evolve(
                functools.partial(_zdt, zdt),
                jaxevo.Real(0, 1, shape=30),
                algorithm="nsga2",
                population=population,
                generations=generations,
                seed=seed,
                overrides={"algorithm.objectives": ["-f1", "-f2"]},
            )
            theirs = minimize(peers, NSGA2(population), ("n_gen", generations), seed=seed)
            distances = distance(run.archive().traits), distance(theirs.F)
            figures.append([*distances, run.seconds, theirs.exec_time])
        *medians, ours, peers_time = np.median(figures, axis=0)
        times = f"{ours:.2f}", f"{peers_time:.2f}", f"{peers_time / ours:.0f}"
        cells = [f"{population:,}", str(generations), *(f"{one:.4f}" for one in medians), *times]
        rows[f"ZDT{zdt}" if population == 100 else "ZDT1, large"] = cells
    header = "", "Population", "Generations", "Distance", "pymoo's", "Seconds", "pymoo's", "Ratio"
    return table(header, rows)


def _sphere(x: Any) -> Any:
    """pyribs' benchmark: a score up to 100, and the sums of each half of the genes as traits."""
    best = 0.4 * _SPHERE_EDGE
    score = 100 * (1 - jnp.mean((x - best) ** 2) / (_SPHERE_EDGE + best) ** 2)
    left, right = jnp.where(abs(x) <= _SPHERE_EDGE, x, _SPHERE_EDGE / x).reshape(2, -1).sum(axis=1)
    return score, {"left": left, "right": right}


def sphere(evolve: Callable[..., jaxevo.Run]) -> str:
    """pyribs' settings and budget, beside the figures that it publishes."""
    reach, rows = _SPHERE_GENES / 2 * _SPHERE_EDGE, {}
    grid = {"descriptors": ["left", "right"], "ranges": [[-reach, reach]] * 2, "cells": 100}
    for name, settings, published in (
        ("cma_mae", {"emitters": 15, "sigma": 0.5, "lowest": 0}, ("633,369", "81%")),
        ("map_elites", {"sigma": 0.5, "line_sigma": 0.2}, ("491,014", "60%")),
    ):
        overrides = {"algorithm": grid | settings, "problem.spread": 1, "validation.every": 1000}
        options = {"population": 540, "generations": 10_000, "overrides": overrides}
        run = evolve(_sphere, np.zeros(_SPHERE_GENES, np.float32), algorithm=name, **options)
        fitness = run.archive().fitness
        ours = f"{fitness.sum():,.0f}", f"{len(fitness) / 100**2:.0%}"
        rows[f"`{name}`"] = [ours[0], published[0], ours[1], published[1], number(run.seconds)]
    return table(("5.4M calls", "QD score", "pyribs'", "Coverage", "pyribs'", "Seconds"), rows)


def main(part: Literal["defaults", "workers", "fronts", "sphere"], /) -> None:
    """Print a Markdown table.

    Args:
        part: Which.
    """
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:

        def evolve(*arguments: Any, **options: Any) -> jaxevo.Run:
            out = tempfile.mkdtemp(dir=scratch)
            return jaxevo.evolve(*arguments, **options, out=out, progress=False)

        parts = {"defaults": defaults, "workers": workers, "fronts": fronts, "sphere": sphere}
        print(parts[part](evolve))


if __name__ == "__main__":
    tyro.cli(main)
