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
from jaxevo.policies.policy import act_legally


class Agent:
    """Plays one episode."""

    def __init__(
        self,
        policy: Policy,
        genome: np.ndarray,
        precision: Precision | None,
        seed: int = 0,
        is_masked: bool = False,
    ) -> None:
        claim_devices()
        self._policy, self._genome, self._precision = policy, genome, precision
        self._is_masked = is_masked
        with computing_in(precision):
            self._memory = seeded(policy.blank_memory(), jax.random.key(seed))

    @property
    def has_memory(self) -> bool:
        """Whether an action depends on earlier observations, or on earlier draws."""
        return bool(jax.tree.leaves(self._memory))

    def act(self, observation: ArrayLike, legal: ArrayLike | None = None) -> Any:
        """Return the action for the next observation, as `Champion.act` does."""
        observation, size = (
            np.asarray(observation, self._genome.dtype),
            self._policy.observation_size,
        )
        if observation.size != size or observation.ndim == 0:
            raise JaxevoError(
                f"an observation is {size} numbers, not an array of shape {observation.shape}."
            )
        mask = self._checked(legal)
        with computing_in(self._precision):
            action, self._memory = _act(
                self._policy, self._genome, self._memory, observation.ravel(), mask
            )
        return action.tolist()

    def _checked(self, legal: ArrayLike | None) -> np.ndarray | None:
        if not self._is_masked and legal is None:
            return None
        mask, count = np.asarray(legal, bool), self._policy.action_count
        if not self._is_masked:
            raise JaxevoError("legal: this champion's game has no legal_action_mask.")
        if mask.shape != (count,) or not mask.any():
            raise JaxevoError(f"legal: give the game's mask, {count} booleans with a true one.")
        return mask


@jax.jit
def _act(
    policy: Policy, genome: Array, memory: Any, observation: Array, legal: Array | None
) -> tuple[Array, Any]:
    return act_legally(policy, policy.decode(genome), memory, observation, legal)
