"""The share of COCO's targets that `evolve` and pycma reach, and their time for each call."""

import functools
import tempfile
import time
import warnings
from collections.abc import Callable

import cma
import cocoex
import numpy as np
import tyro

import jaxevo
from experiments.reproduce.tables import table

_TARGETS = np.logspace(2, -8, 51)  # above the optimum
_FUNCTIONS, _CALLS_PER_GENE = range(1, 25), 10_000


class Watched:
    """One of the bbob functions, which counts its calls and notes the best within the budget."""

    def __init__(self, number: int, genes: int, instance: int, calls_per_gene: int) -> None:
        self.problem = cocoex.BareProblem("bbob", number, genes, instance)
        self.genes, self.budget, self.seed = genes, calls_per_gene * genes, 100 * instance + number
        self.optimum, self.calls, self.best = self.problem.best_value(), 0, np.inf

    def __call__(self, x: np.ndarray) -> float:
        """Return its value."""
        value = self.problem(np.asarray(x, float))
        self.calls += 1
        if value < self.best and self.calls <= self.budget:
            self.best = value
        return value

    @property
    def is_over(self) -> bool:
        """Whether the budget is spent, or the last target reached."""
        return self.calls >= self.budget or self.best - self.optimum <= _TARGETS[-1]


def with_evolve(function: Watched) -> None:
    """Search with the defaults. Like the peer, it stops at the last target."""
    with tempfile.TemporaryDirectory() as folder:
        jaxevo.evolve(
            function,
            jaxevo.Real(-5, 5, shape=function.genes),
            minimise=True,
            evaluations=function.budget,
            seed=function.seed,
            overrides={"stop.score": function.optimum + _TARGETS[-1]},
            out=folder,
            progress=False,
        )


def with_pycma(function: Watched) -> None:
    """Search with BIPOP-CMA-ES, set up as COCO's own example has it."""
    draws = np.random.default_rng(function.seed)
    start = functools.partial(draws.uniform, -4, 4, function.genes)
    while not function.is_over:
        options = {"verbose": -9, "seed": int(draws.integers(1, 2**30))}
        stop = {"termination_callback": lambda _: function.is_over}
        cma.fmin2(function, start, 2, options | stop, restarts=9, bipop=True)


def measured(
    search: Callable[[Watched], None], genes: int, instances: tuple[int, ...], calls_per_gene: int
) -> tuple[np.ndarray, float]:
    """Return each function's share of the targets, and the microseconds for a call."""
    rows = [[Watched(n, genes, one, calls_per_gene) for n in _FUNCTIONS] for one in instances]
    functions, start = [function for row in rows for function in row], time.perf_counter()
    for function in functions:
        search(function)
    each = 1e6 * (time.perf_counter() - start) / sum(function.calls for function in functions)
    gaps = np.array([[function.best - function.optimum for function in row] for row in rows])
    return (gaps[..., None] <= _TARGETS[None, None]).mean(axis=(0, 2)), each


def main(
    *,
    genes: tuple[int, ...] = (2, 10),
    instances: tuple[int, ...] = (1, 2, 3),
    calls_per_gene: int = _CALLS_PER_GENE,
) -> None:
    """Print a Markdown table. The times include compiling.

    Args:
        genes: The dimensions.
        instances: COCO's instances of each function. The defaults were tuned on 11 and above.
        calls_per_gene: The budget.
    """
    warnings.simplefilter("ignore")
    rows = {}
    for count in genes:
        (ours, our_time), (theirs, their_time) = (
            measured(search, count, instances, calls_per_gene)
            for search in (with_evolve, with_pycma)
        )
        shares = f"{ours.mean():.1%}", f"{theirs.mean():.1%}"
        rows[str(count)] = [
            f"{calls_per_gene * count:,}",
            *shares,
            f"{our_time:.1f}",
            f"{their_time:.1f}",
        ]
    print(
        table(
            ("Genes", "Calls", "Targets reached", "pycma's", "Microseconds a call", "pycma's"), rows
        )
    )


if __name__ == "__main__":
    tyro.cli(main)
