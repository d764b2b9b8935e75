"""Helpers and small games that several test files use."""

import csv
import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from games_jax import component

EXAMPLES = Path(__file__).parents[1] / "experiments" / "examples"
DATA = Path(__file__).parent / "data"
SNAKE_TRACES = json.loads((DATA / "snake_traces.json").read_text())
TINY_SNAKE = {
    "game.size": 6,
    "population": 25,
    "episodes": 2,
    "restart_after": 6,
    "validation.episodes": 8,
    "validation.every": 4,
    "devices": 1,
}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def keys(*shape, seed=0):
    return jax.random.split(jax.random.key(seed), shape)


def as_set_options(overrides):
    return [word for key, value in overrides.items() for word in ("--set", f"{key}={value}")]


def rows_without_times(folder):
    with (folder / "metrics.csv").open() as file:
        return [{**row, "seconds": None} for row in csv.DictReader(file)]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.name != ".lock"}


def assert_same_run(folder, other):
    assert rows_without_times(folder) == rows_without_times(other)
    for name in ("champion.safetensors", "history.safetensors"):
        assert (folder / name).read_bytes() == (other / name).read_bytes()


class CountState(NamedTuple):
    left: jax.Array
    score: jax.Array
    won: jax.Array
    done: jax.Array


@component
class Countdown:
    """Lasts 1 to `longest` steps, and scores the sum of the actions, even after its end."""

    name: ClassVar[str] = "countdown"
    rules_version: ClassVar[int] = 1
    observation_size: ClassVar[int] = 1
    action_count: ClassVar[int] = 2
    longest: int = 50

    def reset(self, key):
        left = jax.random.randint(key, (), 1, self.longest + 1)
        return CountState(left, jnp.int32(0), jnp.bool(False), jnp.bool(False))

    def observe(self, state):
        return state.left.astype(jnp.float32)[None]

    def step(self, state, action):
        return CountState(state.left - 1, state.score + action, state.won, state.left == 1)

    def fitness_of(self, state):
        return state.score.astype(jnp.float32)

    def record(self, states, actions):
        return {"actions": actions.tolist()}


class Tally(NamedTuple):
    score: jax.Array
    done: jax.Array


@component
class Endless:
    """Ends only at the first action 0. It has nothing optional, and Python numbers in its state."""

    observation_size: ClassVar[int] = 1
    action_count: ClassVar[int] = 2
    worth: float = 1.0

    def reset(self, key):
        return Tally(0.0, False)

    def observe(self, state):
        return jnp.ones(1)

    def step(self, state, action):
        return Tally(state.score + self.worth * action, action == 0)

    def fitness_of(self, state):
        return state.score


def run_python(code, **options):
    """Run a program as a user's shell would, and return what it prints."""
    environment = {key: value for key, value in os.environ.items() if "XLA" not in key}
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        capture_output=True,
        text=True,
        env=environment | options.pop("env", {}),
        **options,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


class Glimpse(NamedTuple):
    board: jax.Array
    side: jax.Array
    steps: jax.Array
    score: jax.Array
    done: jax.Array


@component
class Spot:
    """Say on which half of a board a spot lies. It is shown for a while, and the answer is last."""

    observation_shape: ClassVar[tuple[int, ...]] = (5, 6, 2)
    observation_size: ClassVar[int] = 60
    action_count: ClassVar[int] = 2
    drawing: ClassVar[str] = "viewer.games.observation:ObservationDrawing"
    unseen_for: int = 0

    def reset(self, key):
        row, column = jax.random.randint(key, (2,), 0, jnp.array([5, 6]))
        board = jnp.zeros(self.observation_shape).at[row, column, 1].set(1)
        return Glimpse(board, column // 3, jnp.int32(0), jnp.float32(0), jnp.bool(False))

    def observe(self, state):
        return jnp.where(state.steps == 0, state.board.ravel(), 0)

    def step(self, state, action):
        score, done = jnp.float32(action == state.side), state.steps >= self.unseen_for
        return state._replace(steps=state.steps + 1, score=score, done=done)

    def fitness_of(self, state):
        return state.score
