"""A function that Python calls, for one genome at a time, from inside the compiled loop."""

import dataclasses
import itertools
import queue
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.component import static
from jaxevo.errors import JaxevoError, suggestion
from jaxevo.evaluation.devices import computing_in, current_precision
from jaxevo.evaluation.functions.calling import GenomeFunction

Result = TypeVar("Result")
_SECONDS_BETWEEN_LOOKS = 0.2
_live: weakref.WeakValueDictionary[int, "PythonCalls"] = weakref.WeakValueDictionary()
_handles = itertools.count()
_BUILT_IN_TRAITS = ("fitness", "score")


class PythonCalls:
    """One run's calls of a function.

    Attributes:
        failure: What the function has raised. XLA would bury it, so the host asks after each call.
        has_chance: Whether one genome has been seen to give different values. None until the first
            validation. Once it is False, a validation needs only one call.
        after_each_call: May raise an interrupt that the function has swallowed.
    """

    def __init__(self, function: GenomeFunction, trait_names: tuple[str, ...]) -> None:
        self.failure: BaseException | None = None
        self.has_chance: bool | None = None
        self._function, self._precision = function, current_precision()
        self._trait_names = tuple(name for name in trait_names if name not in _BUILT_IN_TRAITS)
        self._latest_values: dict[int, float] = {}
        self._jobs: queue.SimpleQueue[Callable[[], None]] | None = None
        self.after_each_call: Callable[[], None] = lambda: None
        self._handle = next(_handles)
        _live[self._handle] = self

    @property
    def batched(self) -> "PythonFunction":
        """What the compiled loop calls. It works for as long as this object lives."""
        return PythonFunction(np.int32(self._handle), self._trait_names)

    def forget_latest(self) -> None:
        """Keep nothing that a checkpoint does not, so that a resumed run makes the same calls."""
        self._latest_values = {}

    def score(self, results: np.ndarray, keys: np.ndarray, genomes: np.ndarray, count: Any) -> None:
        """Fill in the value and traits of each genome on each of its keys."""
        self.forget_latest()
        for row, genome in enumerate(genomes[: int(count)]):
            results[row] = [self._figures(key, genome) for key in keys[row]]
            self._latest_values[hash(genome.tobytes())] = results[row, 0, 0]

    def validate(self, results: np.ndarray, keys: np.ndarray, genome: np.ndarray) -> None:
        """Fill in a genome's mean value, and the number of calls."""
        values = [self._figures(keys[0], genome)[0]]
        in_training = self._latest_values.get(hash(genome.tobytes()), values[0])
        if self.has_chance is not False or _differ(in_training, values[0]):
            values += [self._figures(key, genome)[0] for key in keys[1:]]
            self.has_chance = self.has_chance or _differ(in_training, *values)
        results[:] = np.mean(values) if _differ(*values) else values[0], len(values)

    def _figures(self, key: np.ndarray, genome: np.ndarray) -> list[float]:
        value, traits = self._function(key.copy(), genome.copy())
        self.after_each_call()
        for name in self._trait_names:
            if name not in traits:
                known = [*_BUILT_IN_TRAITS, *traits]
                raise JaxevoError(f"algorithm: {name!r} is not a trait. {suggestion(name, known)}")
        return [float(value), *(float(traits[name]) for name in self._trait_names)]

    def serving(self, work: Callable[[], Result]) -> Result:
        """Do compiled work in a thread, and make its calls of the function on this one.

        XLA would make them on a thread of its choice, where Ctrl-C cannot reach them.
        """
        self._jobs = jobs = queue.SimpleQueue[Callable[[], None]]()
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(work)
            future.add_done_callback(lambda _: jobs.put(lambda: None))
            while not future.done():
                try:
                    jobs.get(timeout=_SECONDS_BETWEEN_LOOKS)()
                except queue.Empty:
                    continue
                except KeyboardInterrupt as error:
                    self.failure = error
        self._jobs = None
        return future.result()

    def guarded(self, method: Callable[..., None], *arguments: Any) -> None:
        """Call `score` or `validate` in the user's own precision, unless a call has failed."""
        is_done = threading.Event()

        def job() -> None:
            try:
                with computing_in(self._precision):
                    method(self, *arguments)
            except BaseException as error:
                self.failure = error
            is_done.set()

        if self.failure is None:
            job() if self._jobs is None else self._jobs.put(job)
        while self.failure is None and not is_done.wait(_SECONDS_BETWEEN_LOOKS):
            pass


def _differ(*values: float) -> bool:
    return len({repr(float(value)) for value in values}) > 1


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class PythonFunction:
    """The compiled side of `PythonCalls`. Its handle is traced, so functions share a program."""

    handle: Any
    trait_names: tuple[str, ...] = static()

    def values(self, keys: Array, genomes: Array, count: Array) -> tuple[Array, dict[str, Array]]:
        shape = (*keys.shape, 1 + len(self.trait_names))
        results = self._on_host(PythonCalls.score, shape, keys, genomes, count)
        value, *traits = jnp.unstack(results, axis=-1)
        return value, dict(zip(self.trait_names, traits, strict=True))

    def mean_value(self, keys: Array, genome: Array) -> tuple[Array, Array]:
        value, calls = self._on_host(PythonCalls.validate, (2,), keys, genome)
        return value, jnp.nan_to_num(calls).astype(np.int32)

    def _on_host(
        self, method: Callable[..., None], shape: tuple[int, ...], keys: Array, *rest: Array
    ) -> Array:
        # Floats travel as raw bytes: XLA's thread may not be in 64-bit mode, and would round them.
        genomes, *others = rest
        dtype = genomes.dtype

        def call(handle: Any, keys: Any, raw: Any, *others: Any) -> np.ndarray:
            results, genomes = np.full(shape, np.nan, dtype), np.asarray(raw).view(dtype)[..., 0]
            _live[int(handle)].guarded(method, results, np.asarray(keys), genomes, *others)
            return results[..., None].view(np.uint8)

        raw = lax.bitcast_convert_type(genomes, np.uint8)
        room = jax.ShapeDtypeStruct((*shape, dtype.itemsize), np.uint8)
        results = jax.pure_callback(
            call, room, self.handle, jax.random.key_data(keys), raw, *others
        )
        return lax.bitcast_convert_type(results, dtype)
