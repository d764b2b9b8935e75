"""Spreading a function's calls over processes, or over a Dask cluster."""

import contextlib
import inspect
import math
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any, NamedTuple

import cloudpickle
import loky

from jaxevo.errors import JaxevoError
from jaxevo.evaluation.connection import Scheduler, connected, lost_scheduler
from jaxevo.evaluation.devices import current_precision
from jaxevo.user_code import place_of
from jaxevo.user_code.calls import Call, call_each, call_pickled, hold
from jaxevo.user_code.checksums import is_library_module, reached_from

_CHUNKS_PER_WORKER = 8  # so that one slow call holds few others up
_DIED = (
    "workers: one died, as in a crash or for want of memory. Every finished generation is saved, "
    "so the run can be resumed."
)


class Pool(NamedTuple):
    """Some workers. `run` takes chunks of jobs, and returns each chunk's results in order."""

    size: Callable[[], int]
    run: Callable[[list[Sequence[tuple]]], list[list[Any]]]

    def results_of(self, jobs: Sequence[tuple]) -> list[Any]:
        """Return what the function gives for each tuple of arguments."""
        size = max(math.ceil(len(jobs) / (_CHUNKS_PER_WORKER * self.size())), 1)
        chunks = [jobs[start : start + size] for start in range(0, len(jobs), size)]
        return [result for results in self.run(chunks) for result in results]


@contextlib.contextmanager
def process_pool(call: Call, workers: int) -> Iterator[Pool]:
    """Yield so many processes, each of which is sent the function once."""
    options = {"initializer": hold, "initargs": (_pickled(call),), "env": {"JAX_PLATFORMS": "cpu"}}
    executor = loky.ProcessPoolExecutor(workers, **options)

    def run(chunks: list[Sequence[tuple]]) -> list[list[Any]]:
        try:
            futures = [executor.submit(call_each, one, current_precision() == 64) for one in chunks]
            return [future.result() for future in futures]
        except loky.BrokenProcessPool as error:
            raise JaxevoError(_DIED) from error

    try:
        executor.submit(int)  # they start while the run compiles
        yield Pool(lambda: workers, run)
    finally:
        executor.shutdown(kill_workers=True)


@contextlib.contextmanager
def cluster_pool(call: Call, scheduler: Scheduler) -> Iterator[Pool]:
    """Yield a cluster's workers. Dask plays a call again if its worker is lost."""
    try:
        from distributed import KilledWorker
    except ImportError:
        raise JaxevoError("scheduler: it needs Dask. Install 'jaxevo[cluster]'.") from None
    with connected(scheduler) as client:
        held = client.submit(pickle.loads, _pickled(call), pure=False)

        def run(chunks: list[Sequence[tuple]]) -> list[list[Any]]:
            in_64_bits = current_precision() == 64
            # As bytes, or Dask would look for tasks and keys of its own in the arguments.
            packed = [pickle.dumps(chunk) for chunk in chunks]
            futures = client.map(call_pickled, packed, in_64_bits=in_64_bits, call=held, pure=False)
            try:
                return client.gather(futures)
            except KilledWorker as error:
                raise JaxevoError(_DIED) from error
            except CancelledError:
                raise lost_scheduler() from None

        yield Pool(lambda: max(sum(client.nthreads().values()), 1), run)


def _pickled(call: Call) -> bytes:
    """The user's own modules go by value, since a worker may not be able to import them."""
    pieces = (piece for part in call if part for piece in (part, *reached_from(part)))
    modules = {piece if inspect.ismodule(piece) else inspect.getmodule(piece) for piece in pieces}
    names = {module.__name__ for module in modules if module}
    own = {name for name in names & sys.modules.keys() if not is_library_module(name)}
    with contextlib.ExitStack() as stack:
        for name in own - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        try:
            return cloudpickle.dumps(call)
        except (pickle.PicklingError, TypeError) as error:
            raise JaxevoError(
                f"{place_of(call.function)}: it cannot be sent to a worker ({error}). Make such "
                "objects inside the function."
            ) from None
