"""A policy: take the action of the nearest of a few remembered observations."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from games_jax import Game
from jaxevo import component, static


@component
class NearestPrototype:
    """A genome holds `per_action` points in the space of observations for each action."""

    observation_size: int = static()
    action_count: int = static()
    per_action: int = static()

    @property
    def genes(self) -> int:
        return self.action_count * self.per_action * self.observation_size

    def init(self, key: Array) -> Array:
        return 0.3 * jax.random.normal(key, (self.genes,))

    def decode(self, genome: Array) -> Array:
        return genome.reshape(-1, self.observation_size)

    def blank_memory(self) -> Any:
        return ()

    def act(self, points: Array, memory: Any, observation: Array) -> tuple[Array, Any]:
        nearest = jnp.argmin(jnp.sum((points - observation[None]) ** 2, axis=1))
        return nearest // self.per_action, memory


@component
class Prototypes:
    """The settings that a config holds. The game decides the other sizes."""

    per_action: int = static(default=2)

    def build(self, game: Game) -> NearestPrototype:
        return NearestPrototype(game.observation_size, game.action_count, self.per_action)
