"""A function that Python calls, from inside the compiled loop."""

import dataclasses
import itertools
import math
import queue
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.experimental.buffer_callback import buffer_callback

from games_jax.component import static
from games_jax.native import default_platform
from jaxevo.evaluation.devices import computing_in, current_precision
from jaxevo.evaluation.functions.scoring import Knowledge, Scorer

Result = TypeVar("Result")
_SECONDS_BETWEEN_LOOKS, _LONGEST_WAIT = 0.2, 0.05
_live: weakref.WeakValueDictionary[int, "PythonCalls"] = weakref.WeakValueDictionary()
_handles = itertools.count()


class _Answer(NamedTuple):
    """What one request from the loop was given, and what was known after it."""

    is_generation: bool
    results: np.ndarray
    known: Knowledge


class PythonCalls:
    """Hands the compiled loop's requests to a `Scorer`.

    Attributes:
        scorer: Makes the calls.
        failure: What the function has raised. XLA would bury it, so the host asks after each call.
    """

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, self._precision = scorer, current_precision()
        self.failure: BaseException | None = None
        self._answers: list[_Answer] = []
        self._to_repeat: list[_Answer] = []
        self._has_failed_to_validate = self._has_left = False
        self._jobs: queue.SimpleQueue[Callable[[], None]] | None = None
        self._handle = next(_handles)
        _live[self._handle] = self

    @property
    def batched(self) -> "PythonFunction":
        """What the compiled loop calls. It works for as long as this object lives."""
        return PythonFunction(np.int32(self._handle), self.scorer.trait_names)

    def go_on_from(self, known: Knowledge, spare_calls: float = math.inf) -> None:
        """Get ready for a call of the loop."""
        self.scorer.go_on_from(known, spare_calls)
        self._answers = []

    def rewind(self) -> int:
        """After a failure, get ready to repeat the answers of the generations before it.

        Returns:
            How many those are.
        """
        self._to_repeat, self.failure = self._answers[::-1], None
        scored = sum(answer.is_generation for answer in self._answers)
        return max(scored - self._has_failed_to_validate, 0)

    def serving(self, work: Callable[[], Result]) -> Result:
        """Do compiled work in a thread, and make its calls of the function on this one.

        XLA would make them on a thread of its choice, where Ctrl-C cannot reach them. A function
        that computes with JAX may need the very thread that waits for it. So the loop does not wait
        long: it runs to its end, and is then run again on the answers.
        """
        result = self._served_once(work)
        while self._has_left and self.failure is None:
            self._to_repeat = self._answers[::-1]
            result = self._served_once(work)
        return result

    def _served_once(self, work: Callable[[], Result]) -> Result:
        self._jobs = jobs = queue.SimpleQueue[Callable[[], None]]()
        self._has_left = False
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(work)
            future.add_done_callback(lambda _: jobs.put(lambda: None))
            while not (future.done() and jobs.empty()):
                try:
                    jobs.get(timeout=_SECONDS_BETWEEN_LOOKS)()
                except queue.Empty:
                    continue
                except KeyboardInterrupt as error:
                    self.failure = error
        self._jobs = None
        return future.result()

    def answer(self, method: Callable[..., None], blank: np.ndarray, *arguments: Any) -> np.ndarray:
        """Return what `score` or `validate` fills in, or the blank if the loop is given up."""
        results, busy = blank.copy(), threading.Lock()
        busy.acquire()

        def job() -> None:
            try:
                if self.failure is None:
                    with computing_in(self._precision):
                        method(self.scorer, results, *arguments)
                    known = self.scorer.known
                    self._answers.append(_Answer(method is Scorer.score, results, known))
            except BaseException as error:
                self.failure, self._has_failed_to_validate = error, method is Scorer.validate
            busy.release()

        if self._to_repeat:
            _, results, self.scorer.known = self._to_repeat.pop()
            return results
        if self.failure is not None or self._has_left:
            return blank
        job() if self._jobs is None else self._jobs.put(job)
        self._has_left = not busy.acquire(timeout=_LONGEST_WAIT)
        return blank if self._has_left else results


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class PythonFunction:
    """The compiled side of `PythonCalls`. Its handle is traced, so functions share a program."""

    handle: Any
    trait_names: tuple[str, ...] = static()

    def values(
        self, keys: Array, genomes: Array, count: Array | None
    ) -> tuple[Array, dict[str, Array], Array]:
        shape = (*keys.shape, 2 + len(self.trait_names))
        count = jnp.int32(len(genomes) if count is None else count)
        results = self._on_host(Scorer.score, shape, keys, genomes, count)
        value, *traits, calls = jnp.unstack(results, axis=-1)
        return (
            value,
            dict(zip(self.trait_names, traits, strict=True)),
            jnp.sum(calls > 0, dtype=np.int32),
        )

    def mean_value(self, keys: Array, genome: Array) -> tuple[Array, Array]:
        value, calls = self._on_host(Scorer.validate, (2,), keys, genome)
        return value, jnp.nan_to_num(calls).astype(np.int32)

    def _on_host(
        self, method: Callable[..., None], shape: tuple[int, ...], keys: Array, *rest: Array
    ) -> Array:
        room = jax.ShapeDtypeStruct(shape, rest[0].dtype)

        def answer(handle: Any, *arrays: Any) -> np.ndarray:
            own = [np.asarray(array).copy() for array in arrays]  # they may outlive XLA's buffers
            blank = np.full(room.shape, np.nan, room.dtype)
            return _live[int(np.asarray(handle))].answer(method, blank, *own)

        call = _in_place if default_platform() == "cpu" else _by_copies
        return call(answer, room, self.handle, jax.random.key_data(keys), *rest)


def _in_place(answer: Callable[..., np.ndarray], room: Any, *arrays: Array) -> Array:
    """`pure_callback` would make JAX's arrays of the arguments, which is as slow as 100 calls."""

    def call(_context: Any, results: Any, *buffers: Any) -> None:
        np.asarray(results)[...] = answer(*buffers)

    return buffer_callback(call, room)(*arrays)


def _by_copies(
    answer: Callable[..., np.ndarray],
    room: Any,
    handle: Any,
    keys: Array,
    genomes: Array,
    *others: Array,
) -> Array:
    """Floats travel as raw bytes: XLA's thread may not be in 64-bit mode, and would round them."""

    def call(handle: Any, keys: Any, raw: Any, *others: Any) -> np.ndarray:
        floats = np.asarray(raw).view(room.dtype)[..., 0]
        return answer(handle, keys, floats, *others)[..., None].view(np.uint8)

    raw = lax.bitcast_convert_type(genomes, np.uint8)
    as_bytes = jax.ShapeDtypeStruct((*room.shape, room.dtype.itemsize), np.uint8)
    return lax.bitcast_convert_type(
        jax.pure_callback(call, as_bytes, handle, keys, raw, *others), room.dtype
    )
