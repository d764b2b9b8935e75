"""Two policies as one, to play both sides of a duel."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from games_jax import random
from games_jax.component import component, part
from jaxevo.policies.policy import Policy


@component
class Pair:
    """The genome, the observation and the action are each the first's, and then the second's."""

    first: Policy = part()
    second: Policy = part()

    @property
    def observation_size(self) -> int:
        return self.first.observation_size + self.second.observation_size

    @property
    def action_count(self) -> int:
        return self.first.action_count + self.second.action_count

    @property
    def genes(self) -> int:
        return self.first.genes + self.second.genes

    def init(self, key: Array) -> Array:
        one, other = random.split(key, 2)
        return jnp.concatenate([self.first.init(one), self.second.init(other)])

    def decode(self, genome: Array) -> tuple[Any, Any]:
        one, other = jnp.split(genome, [self.first.genes])
        return self.first.decode(one), self.second.decode(other)

    def blank_memory(self) -> tuple[Any, Any]:
        return self.first.blank_memory(), self.second.blank_memory()

    def act(self, weights: Any, memory: Any, observation: Array) -> tuple[Array, Any]:
        one, other = jnp.split(observation, [self.first.observation_size])
        first, second = (
            self.first.act(weights[0], memory[0], one),
            self.second.act(weights[1], memory[1], other),
        )
        return jnp.concatenate([first[0], second[0]]), (first[1], second[1])
