"""The compiled programs of a run, which later runs of the same shape share."""

import collections
import functools
import operator
import threading
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxevo.evaluation import computing_in
from jaxevo.evaluation.devices import Precision
from jaxevo.training.compiled.loop import Log, Request, run_generations
from jaxevo.training.compiled.stepping import LoopState, Plan, initial_state

Call = tuple[Plan, LoopState, Request]
_MOST_PROGRAMS_KEPT = 16
_lock = threading.Lock()
_programs: collections.OrderedDict[Any, "Program"] = collections.OrderedDict()


class Program:
    """The loop for plans of one shape, for `width` runs side by side. Threads may share it."""

    def __init__(self, plan: Plan, precision: Precision | None, width: int) -> None:
        self.precision, self.width = precision, width
        self._plan = jax.tree.map(_shape_of, plan)
        self._lock = threading.Lock()
        self._advance: Any = None
        self._is_warm = False
        self.bytes_needed = 0  # on each device, once it is compiled
        self._begin = _own_jit(initial_state)
        with computing_in(precision):
            shapes = self._begin.eval_shape(self._plan)
        self.state_shapes = jax.tree.map(
            lambda one: jax.ShapeDtypeStruct(one.shape, one.dtype), shapes
        )

    @staticmethod
    def of(plan: Plan, precision: Precision | None, width: int = 1) -> "Program":
        """Return the program for a plan: a recent one if that fits."""
        with computing_in(precision):
            leaves, structure = jax.tree.flatten(jax.tree.map(_shape_of, plan))
            key = structure, tuple(leaves), precision or 32, width
            with _lock:
                if key not in _programs:
                    _programs[key] = Program(plan, precision, width)
                _programs.move_to_end(key)
                if len(_programs) > _MOST_PROGRAMS_KEPT + jax.local_device_count():
                    _programs.popitem(last=False)
                return _programs[key]

    def begin(self, plan: Plan) -> LoopState:
        """Return the state before generation 1."""
        with computing_in(self.precision):
            return jax.device_get(self._begin(plan))

    def trace(self) -> Any:
        """Trace the loop, which shows most faults in a user's code."""
        arguments = self._plan, self.state_shapes, jax.tree.map(_shape_of, Request())
        with computing_in(self.precision):
            if self.width == 1:
                return _own_jit(run_generations).trace(*arguments)
            widened = jax.tree.map(
                lambda one: one.update(shape=(self.width, *one.shape)), arguments
            )
            return jax.jit(jax.vmap(run_generations)).trace(*widened)

    def compile(self, in_background: Callable[[Callable[[], Any]], Any] = operator.call) -> None:
        """Compile the loop, unless that has been done."""
        with self._lock:
            if self._advance is None:
                with computing_in(self.precision):
                    lowered = self.trace().lower()
                self._advance = in_background(lowered.compile)
                if sizes := self._advance.memory_analysis():
                    in_and_out = sizes.argument_size_in_bytes + sizes.output_size_in_bytes
                    self.bytes_needed = sizes.temp_size_in_bytes + in_and_out

    def warm_up(self, plan: Plan, state: LoopState) -> None:
        """Make the slow first call, which does nothing, so that no run's clock counts it."""
        if not self._is_warm:
            self.advance([(plan, state, Request())])
            self._is_warm = True

    def advance(self, calls: Sequence[Call]) -> list[tuple[LoopState, Log]]:
        """Make up to `width` calls of `run_generations` as one."""
        with computing_in(self.precision):
            if self.width == 1:
                return [jax.block_until_ready(self._advance(*calls[0]))]
            padding = [(*calls[0][:2], Request())] * (self.width - len(calls))
            results = jax.device_get(self._advance(*jax.tree.map(_stacked, *calls, *padding)))
            return [jax.tree.map(operator.itemgetter(slot), results) for slot in range(len(calls))]


def forget_programs() -> None:
    """Make the next run trace and compile afresh."""
    with _lock:
        _programs.clear()
    jax.clear_caches()


def _own_jit(function: Callable[..., Any]) -> Any:
    """JAX keeps what it compiles for as long as the function lives, so give it a new one."""
    return jax.jit(functools.wraps(function)(lambda *arguments: function(*arguments)))


def _shape_of(leaf: Any) -> jax.ShapeDtypeStruct:
    kind = jax.typeof(leaf)
    return jax.ShapeDtypeStruct(kind.shape, kind.dtype, weak_type=kind.weak_type)


def _stacked(*leaves: Any) -> Any:
    is_key = jax.dtypes.issubdtype(jax.typeof(leaves[0]).dtype, jax.dtypes.prng_key)
    return jnp.stack(leaves) if is_key else np.stack(leaves)
