"""A champion at play, a move at a time, for a loop of your own."""

from typing import Any

import jax
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxevo.errors import JaxevoError
from jaxevo.evaluation import claim_devices, computing_in
from jaxevo.evaluation.devices import Precision
from jaxevo.policies import Policy
from jaxevo.policies.actions import seeded


class Agent:
    """Plays one episode."""

    def __init__(
        self, policy: Policy, genome: np.ndarray, precision: Precision | None, seed: int = 0
    ) -> None:
        claim_devices()
        self._policy, self._genome, self._precision = policy, genome, precision
        with computing_in(precision):
            self._memory = seeded(policy.blank_memory(), jax.random.key(seed))

    @property
    def has_memory(self) -> bool:
        """Whether an action depends on earlier observations, or on earlier draws."""
        return bool(jax.tree.leaves(self._memory))

    def act(self, observation: ArrayLike) -> Any:
        """Return the action for the next observation: an integer, or a list of floats."""
        observation, size = (
            np.asarray(observation, self._genome.dtype),
            self._policy.observation_size,
        )
        if observation.size != size or observation.ndim == 0:
            raise JaxevoError(
                f"an observation is {size} numbers, not an array of shape {observation.shape}."
            )
        with computing_in(self._precision):
            action, self._memory = _act(
                self._policy, self._genome, self._memory, observation.ravel()
            )
        return action.tolist()


@jax.jit
def _act(policy: Policy, genome: Array, memory: Any, observation: Array) -> tuple[Array, Any]:
    return policy.act(policy.decode(genome), memory, observation)
