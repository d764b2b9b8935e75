"""Training trials on a Dask cluster. Code and run folders travel in its messages.

A task is a short turn at training, and returns its trials' folders. The client sends those that
have not finished out again, so no trial depends on the life of one worker.
"""

import contextlib
from collections.abc import Iterator

from jaxevo.evaluation.connection import Scheduler, connected
from jaxevo.interop.libraries import imported
from jaxevo.sweeps.trial import Runner
from jaxevo.user_code import Reference

__all__ = ["Scheduler", "on_cluster"]


@contextlib.contextmanager
def on_cluster(
    scheduler: Scheduler,
    code: list[Reference],
    devices: int | None,
    side_by_side: int | None,
    progress: bool,
) -> Iterator[Runner]:
    """Yield a runner on a scheduler's workers, or raise `JaxevoError` within seconds."""
    imported("distributed", "jaxevo[cluster]")
    # Dask is optional, and these import it.
    from jaxevo.sweeps.cluster.deaths import Deaths
    from jaxevo.sweeps.cluster.runner import ClusterRunner
    from jaxevo.sweeps.cluster.tasks import Job

    job = Job.of(code, devices, side_by_side)
    with connected(scheduler) as client, contextlib.closing(Deaths(client, job.name)) as deaths:
        yield ClusterRunner(client, job, code, deaths, progress)
