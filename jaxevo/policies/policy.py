"""What the engine needs from a policy."""

from typing import Any, Protocol

from jax import Array

from games_jax import Game


class Policy(Protocol):
    """One individual's way of choosing actions, as a `component`."""

    @property
    def observation_size(self) -> int:
        """Length of the observations that it takes."""

    @property
    def action_count(self) -> int:
        """Its actions are the integers below this."""

    @property
    def genes(self) -> int:
        """Length of a genome."""

    def init(self, key: Array) -> Array:
        """Return a random genome."""

    def decode(self, genome: Array) -> Any:
        """Unpack a genome into the weights that `act` takes. This runs once an episode."""

    def blank_memory(self) -> Any:
        """Return the memory with which an episode starts: any pytree, `()` for none."""

    def act(self, weights: Any, memory: Any, observation: Array) -> tuple[Array, Any]:
        """Return an action and the next memory."""


class PolicySettings(Protocol):
    """A config's `[policy]` table: a policy that has yet to learn the sizes of its game."""

    def build(self, game: Game) -> Policy:
        """Return the policy for `game`."""
