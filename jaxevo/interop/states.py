"""Other libraries' states and observations, in the form that a compiled loop needs."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


def settled(state: Any) -> Any:
    """Make an array with a definite type of each number in a first state."""
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), state)


def shaped_like(model: Any, state: Any) -> Any:
    """Keep a state's types and shapes as `reset` made them."""
    return jax.tree.map(
        lambda old, new: jnp.asarray(new, old.dtype).reshape(old.shape), model, state
    )


def flattened(observation: Any) -> Array:
    """Return an array, or a pytree of them, as one vector of float32."""
    leaves = jax.tree.leaves(observation)
    return jnp.concatenate([jnp.ravel(leaf).astype(np.float32) for leaf in leaves])
