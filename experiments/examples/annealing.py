"""A trainer: simulated annealing, which scores its current genome again beside each proposal."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxevo import component
from jaxevo.evaluation import Problem, Scores
from jaxevo.trainers import Report, RunSettings


@component
class Annealing:
    """The settings that a config holds. They check, size and build the trainer."""

    step: float = 0.2
    temperature: float = 1.0
    cooling: float = 0.98

    def check(self, run: RunSettings) -> None:
        """Raise a `SettingError` here for a run that it cannot train."""

    def unused_settings(self, run: RunSettings) -> tuple[str, ...]:
        return ("population", "restart_after", "stop.converged")

    def genomes_per_generation(self, run: RunSettings) -> int:
        return 2

    def working_bytes(self, run: RunSettings) -> int:
        return 2 * 4 * run.space.genes

    def memory_advice(self, run: RunSettings) -> str:
        return "use fewer genes"

    def build(self, run: RunSettings, problem: Problem, start: Array | None) -> "Annealer":
        return Annealer(self, problem, start)


class Annealer(NamedTuple):
    """Any pytree will do. Its state is a genome and a temperature."""

    settings: Annealing
    problem: Problem
    start: Array | None

    def init(self, key: Array) -> Any:
        genome = self.problem.space.init(key) if self.start is None else self.start
        return genome.astype(float), jnp.asarray(self.settings.temperature, float)

    def step(self, key: Array, state: Any) -> tuple[Any, Report]:
        (genome, temperature), (move_key, score_key, coin_key) = state, jax.random.split(key, 3)
        proposal = genome + self.settings.step * jax.random.normal(move_key, genome.shape)
        both = jnp.stack([genome, proposal])
        scores = self.problem.score(score_key, both)
        gain = scores.fitness[1] - scores.fitness[0]
        accepts = jax.random.uniform(coin_key) < jnp.exp(gain / temperature)
        state = jnp.where(accepts, proposal, genome), temperature * self.settings.cooling
        return state, Report.of(both, scores)

    def candidate(self, state: Any) -> Array:
        return state[0]

    def validate(self, key: Array, genome: Array) -> Scores:
        return self.problem.validate(key, genome)
