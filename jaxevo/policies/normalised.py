"""A policy that is shown its observations on one scale, and adds them up as it plays."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from games_jax.component import static
from jaxevo.policies.policy import Policy, act_legally

SUMS = "sums of observations"


class Tally(NamedTuple):
    """The inner policy's memory, and the sums of what it was shown and of their squares."""

    inner: Any
    sums: Array
    squares: Array

    @property
    def traits(self) -> dict[str, Array]:
        """The sums, and then the squares."""
        return {SUMS: jnp.concatenate([self.sums, self.squares])}


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Normalised:
    """Subtracts `centres` from an observation, and divides it by `scales`.

    If the genomes have those folded into their weights, it does that only for its sums.
    """

    inner: Policy
    centres: Array
    scales: Array
    is_folded: bool = static(default=False)

    @property
    def observation_size(self) -> int:
        return self.inner.observation_size

    @property
    def action_count(self) -> int:
        return self.inner.action_count

    @property
    def genes(self) -> int:
        return self.inner.genes

    def init(self, key: Array) -> Array:
        return self.inner.init(key)

    def decode(self, genome: Array) -> Any:
        return self.inner.decode(genome)

    def blank_memory(self) -> Tally:
        nothing = jnp.zeros(self.observation_size)
        return Tally(self.inner.blank_memory(), nothing, nothing)

    def act(self, weights: Any, memory: Tally, observation: Array) -> tuple[Array, Tally]:
        return self.act_among(weights, memory, observation, None)

    def act_among(
        self, weights: Any, memory: Tally, observation: Array, legal: Array | None
    ) -> tuple[Array, Tally]:
        shown = (observation - self.centres) / self.scales
        seen = observation if self.is_folded else shown
        action, inner = act_legally(self.inner, weights, memory.inner, seen, legal)
        return action, Tally(inner, memory.sums + shown, memory.squares + shown * shown)
