"""The compiled programs that a group of trials shares."""

import operator
import threading
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from jaxevo.evaluation import GameProblem, Layout, Problem
from jaxevo.evaluation.pooling import PooledProblem
from jaxevo.sweeps.spec import MOST_SIDE_BY_SIDE
from jaxevo.training.advisory_board import AdvisoryBoard
from jaxevo.training.config import Config
from jaxevo.training.driver import compiled
from jaxevo.training.loop import LoopState, Plan, Rows, first_state, idle_arguments, run_generations
from jaxevo.training.memory import bytes_available, bytes_needed
from jaxevo.training.plan import make_plan, make_problem
from jaxevo.training.q_learning import QLearning

Devices = tuple[jax.Device, ...]
# Breeding holds a few populations at once, and a run also has its history and its log.
_COPIES_IN_MEMORY = 6
_GENOMES_BESIDE_POPULATION = 128
_EPISODES_THAT_FILL_A_GPU = 2**18
_side_by_side = jax.jit(jax.vmap(run_generations))


def trials_that_fit(config: Config, devices: Devices) -> int:
    """Return how many such trials the memory holds at once: at least one."""
    each = bytes_needed(config) + _GENOMES_BESIDE_POPULATION * 4 * config.space.genes
    return max(bytes_available(devices) // (_COPIES_IN_MEMORY * each), 1)


def choose_width(config: Config, trials: int, devices: Devices, wish: int | None) -> int:
    """Return how many of a group's trials step together on a device.

    A core is filled by one trial, which then rounds exactly as it does when trained alone.
    """
    is_plain = not (
        isinstance(config.algorithm, QLearning | AdvisoryBoard)
        or config.league.has_duels
        or getattr(config.policy, "normalise", False)
    )
    if not is_plain or len(devices) > 1 or (wish is None and Layout(devices).is_cpu):
        return 1
    filling = max(_EPISODES_THAT_FILL_A_GPU // (config.genomes_per_generation * config.episodes), 1)
    return min(wish or filling, MOST_SIDE_BY_SIDE, trials, trials_that_fit(config, devices))


class Programs:
    """Plans and programs for one group on some devices. Threads may share it."""

    def __init__(self, config: Config, devices: Devices, width: int) -> None:
        self._devices = devices
        # A function's problem is compiled in by identity, so the group must have just one.
        self._shared = make_problem(config, devices) if config.problem else None
        self.calls_python = self._shared is not None and not self._shared.fitness.is_traced  # type: ignore[attr-defined]
        self.width = 1 if self.calls_python else width
        self._lock = threading.Lock()
        self._compiled: dict[Any, tuple[Callable[..., Any], Callable[..., Any]]] = {}

    def plan(self, config: Config, start: np.ndarray | None) -> Plan:
        """Return a trial's plan."""
        problem: Problem = self._shared or make_problem(config, self._devices)
        if self.width > 1 and isinstance(problem, GameProblem):
            problem = PooledProblem(**vars(problem))
        return make_plan(config, start, problem)

    def ready_for(self, plan: Plan) -> tuple[Callable[..., Any], Callable[..., Any]]:
        """Return the compiled `first_state`, and what `advance` takes. It compiles only once.

        The exception is a normalised policy, whose measured scales are compiled in.
        """
        with self._lock:
            if (shape := jax.tree.structure(plan)) not in self._compiled:
                begin = first_state.lower(plan).compile()
                idle = idle_arguments(plan, jax.device_get(begin(plan)))
                if self.width == 1:
                    advance = compiled(run_generations, *idle)
                else:
                    advance = compiled(_side_by_side, *_stacked([idle] * self.width))
                self._compiled = {shape: (begin, advance)}
            return self._compiled[shape]

    def advance(self, program: Any, calls: Sequence[Any]) -> list[tuple[LoopState, Rows]]:
        """Make up to `width` calls of `run_generations` as one."""
        if self.width == 1:
            return [jax.device_get(program(*calls[0]))]
        padding = [idle_arguments(*calls[0][:2])] * (self.width - len(calls))
        results = jax.device_get(program(*_stacked([*calls, *padding])))
        return [jax.tree.map(operator.itemgetter(slot), results) for slot in range(len(calls))]


def _stacked(trees: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)
