"""Drawing an action, and keeping one within the rules."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import random
from games_jax.game import dials_of
from games_jax.indexing import take


def random_action(game: Any, key: Array, legal: Array | None = None) -> Array:
    """Draw an action uniformly, among the `legal` ones if those are given."""
    if dials := dials_of(game):
        low, high = np.array([(dial.low, dial.high) for dial in dials], np.float32).T
        return low + (high - low) * random.uniform(key, low.shape)
    if legal is None:
        return random.below(key, game.action_count)
    return jnp.argmax(jnp.where(legal, random.uniform(key, legal.shape), 0)).astype(np.int32)


def made_legal(action: Array, legal: Array | None) -> Array:
    """Return the action, or if that is not legal, the first that is."""
    if legal is None:
        return action
    action = jnp.asarray(action, np.int32)
    is_legal = take(legal, action) & (action >= 0) & (action < len(legal))
    return jnp.where(is_legal, action, jnp.argmax(legal).astype(np.int32))
