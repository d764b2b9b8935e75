"""The three tasks of NEAT's paper, for our NEAT and for neat-python, with the same judge."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import jaxevo
from experiments.benchmarks.neat_python import network_of, population_for
from experiments.examples import xor
from experiments.examples.double_pole import DoublePole
from games_jax import random

# Each player's fitness in a game, and whether it has won.
Play = Callable[[DoublePole, Sequence[Any]], tuple[np.ndarray, np.ndarray]]

_BLIND = DoublePole(velocities=False)
_DAMPED = dataclasses.replace(_BLIND, damping=True, steps=1000)
_SHARES = np.array([-0.9, -0.5, 0, 0.5, 0.9])
_LIMITS = {"x": 2.16, "speed": 1.35, "angle": np.radians(3.6), "spin": np.radians(8.6)}
_GRID: Any = np.float32(list(itertools.product(*(_SHARES * limit for limit in _LIMITS.values()))))
_MANY_STARTS = dataclasses.replace(_BLIND, steps=1000, **dict(zip(_LIMITS, _GRID.T, strict=True)))
_STARTS_TO_BALANCE = 200


class Task(NamedTuple):
    """A task with its `game`, or XOR without one, and the paper's mean number of evaluations.

    Our side takes `neat`, and with `restart_every` starts afresh after so many generations.
    """

    population: int
    published: int
    game: DoublePole | None = None
    neat: jaxevo.NEAT = jaxevo.NEAT()
    restart_every: int = 0

    @property
    def is_recurrent(self) -> bool:
        """Whether it needs a memory."""
        return self.game is not None and not self.game.velocities

    @property
    def inputs(self) -> int:
        """Its networks'."""
        return self.game.observation_size if self.game else 2


TASKS = {
    "XOR": Task(150, 4755),
    "Double pole": Task(150, 3600, DoublePole()),
    "Without velocities": Task(1000, 33_184, _DAMPED),
    "The same, tuned": Task(
        150, 33_184, _DAMPED, jaxevo.NEAT(remove_node=0.02, remove_connection=0.05), 70
    ),
}


class _Judge:
    """Tells whether a generation solves a pole task. Its fittest is tested only if that is new."""

    def __init__(self, task: Task, play: Play) -> None:
        self._task, self._play, self._tested = task, play, -np.inf

    def __call__(self, players: Sequence[Any]) -> tuple[np.ndarray, bool]:
        assert self._task.game
        fitness, won = self._play(self._task.game, players)
        best = int(np.argmax(fitness))
        if not self._task.is_recurrent:
            return fitness, bool(won.any())
        if not won[best] or fitness[best] == self._tested:
            return fitness, False
        self._tested = fitness[best]
        balanced = self._play(_MANY_STARTS, [players[best]] * len(_GRID))[1].sum()
        return fitness, balanced >= _STARTS_TO_BALANCE and self._play(_BLIND, [players[best]])[1][0]


def our_evaluations(task: Task, seed: int, generations: int) -> float:
    """Count the genomes of the generations up to the one that solves a task, or return infinity."""
    ranges = ((-1.0, 1.0),) if task.game else ()
    network = jaxevo.NEATNetwork(task.inputs, 1, ranges, recurrent=task.is_recurrent)
    neat, key = task.neat, jax.random.key(seed)

    def play(game: DoublePole, genomes: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
        played = jaxevo.evaluate(game, network, jnp.asarray(np.asarray(genomes)), key[None])
        return np.asarray(played.fitness)[:, 0], np.asarray(played.won)[:, 0]

    state, judge = neat.init(key, network, task.population), _Judge(task, play)
    first = state
    for generation in range(1, generations + 1):
        genomes: Any = np.asarray(_ask(neat, random.fold_in(key, generation), state))
        fitness, is_solved = judge(genomes) if task.game else _judge_xor(key, genomes)
        if is_solved:
            return generation * task.population
        is_due = task.restart_every and generation % task.restart_every == 0
        state = first if is_due else _tell(neat, state, genomes, fitness)
    return np.inf


def peers_evaluations(task: Task, seed: int, generations: int) -> float:
    """Likewise, for neat-python."""
    population = population_for(task.inputs, task.population, seed, recurrent=task.is_recurrent)
    verdicts: list[tuple[int, bool]] = []

    def play(game: DoublePole, genomes: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
        return _play_in_step(game, [network_of(one, population.config) for one in genomes])

    def score(numbered: Any, config: Any) -> None:
        genomes = [genome for _, genome in numbered]
        fitness, is_solved = judge(genomes) if task.game else _peers_xor(genomes, config)
        verdicts.append((len(genomes), is_solved))
        for genome, own in zip(genomes, fitness.tolist(), strict=True):
            genome.fitness = own

    judge = _Judge(task, play)
    for _ in range(generations):
        population.run(score, 1)
        if verdicts[-1][1]:
            return sum(count for count, _ in verdicts)
    return np.inf


_ask, _tell = jax.jit(jaxevo.NEAT.ask), jax.jit(jaxevo.NEAT.tell)


@jax.jit
def _judge_xor(key: Any, genomes: Any) -> Any:
    fitness = jax.vmap(xor.fitness, (None, 0))(key, genomes)
    return fitness, fitness.max() >= xor.SOLVED


def _peers_xor(genomes: Sequence[Any], config: Any) -> tuple[np.ndarray, bool]:
    networks = [network_of(genome, config) for genome in genomes]
    outputs = [[one.activate(row)[0] for row in xor.INPUTS.tolist()] for one in networks]
    errors = abs(np.array(outputs) - xor.ANSWERS)
    return (4 - errors.sum(axis=1)) ** 2, bool((errors < 0.5).all(axis=1).any())


def _play_in_step(game: DoublePole, networks: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Let Python's networks play our game, side by side."""
    lanes = len(networks) + -len(networks) % 64  # its population wavers, and each size compiles
    games = jax.tree.map(lambda leaf: jnp.asarray(np.resize(leaf, lanes)), game)
    states, pushes = (
        jax.vmap(DoublePole.reset, (0, None))(games, jax.random.key(0)),
        np.zeros((lanes, 1), "f"),
    )
    seen, live = np.asarray(jax.vmap(DoublePole.observe)(games, states)), list(range(len(networks)))
    while live:
        for lane in live:
            pushes[lane] = 2 * networks[lane].activate(seen[lane].tolist())[0] - 1
        states, observed = _step_all(games, states, pushes)
        seen, done = np.asarray(observed), np.asarray(states.done)
        live = np.flatnonzero(~done[: len(networks)]).tolist()
    fitness = jax.vmap(DoublePole.fitness_of)(games, states)
    return np.asarray(fitness)[: len(networks)], np.asarray(states.won)[: len(networks)]


@jax.jit
@jax.vmap
def _step_all(game: DoublePole, state: Any, push: Any) -> Any:
    state = jax.tree.map(lambda *both: jnp.where(state.done, *both), state, game.step(state, push))
    return state, game.observe(state)
