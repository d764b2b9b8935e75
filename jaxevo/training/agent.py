"""A champion at play, a move at a time, for a loop of your own."""

from typing import Any

import jax
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from games_jax import Game
from jaxevo.errors import JaxevoError
from jaxevo.evaluation.devices import claim_devices, single_precision
from jaxevo.policies import Policy


class Agent:
    """Plays one episode."""

    @single_precision()
    def __init__(self, game: Game, policy: Policy, genome: np.ndarray) -> None:
        claim_devices()
        self._game, self._policy, self._genome = game, policy, genome
        self._memory = policy.blank_memory()

    @property
    def has_memory(self) -> bool:
        """Whether an action depends on earlier observations."""
        return bool(jax.tree.leaves(self._memory))

    @single_precision()
    def act(self, observation: ArrayLike) -> Any:
        """Return the action for the next observation: an integer, or a list of floats."""
        observation = np.asarray(observation, np.float32)
        if observation.shape != (self._game.observation_size,):
            raise JaxevoError(
                f"an observation of {self._game.name} is {self._game.observation_size} numbers, "
                f"not an array of shape {observation.shape}."
            )
        action, self._memory = _act(self._policy, self._genome, self._memory, observation)
        return action.tolist()


@jax.jit
def _act(policy: Policy, genome: Array, memory: Any, observation: Array) -> tuple[Array, Any]:
    return policy.act(policy.decode(genome), memory, observation)
