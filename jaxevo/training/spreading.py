"""Giving a run the workers that make its function's calls."""

import contextlib
from collections.abc import Iterator

from jaxevo.errors import JaxevoError
from jaxevo.evaluation.connection import Scheduler
from jaxevo.evaluation.functions.workers import cluster_pool, process_pool
from jaxevo.training.preparing import COMPILED, Preparation


@contextlib.contextmanager
def with_its_workers(run: Preparation, scheduler: "Scheduler | None" = None) -> Iterator[None]:
    """Keep a cluster's workers at hand, or else so many processes as the config's `workers`."""
    workers = run.config.workers or 1
    if scheduler is None and workers == 1:
        yield
        return
    if run.python is None:
        problem = COMPILED if run.config.problem else "it is for a function. Games go in a sweep."
        raise JaxevoError(f"scheduler: {problem}")
    call = run.python.scorer.function.call
    pool = process_pool(call, workers) if scheduler is None else cluster_pool(call, scheduler)
    with pool as run.python.scorer.pool:
        yield
