"""The fitness of every throw on a grid, to lay a search over."""

import math

import jax
import jax.numpy as jnp
import numpy as np

from games_jax import Jumpers
from jaxevo.evaluation import computing_in, evaluate
from jaxevo.policies.plan import ActionPlan

# Steps times bodies, over all throws: about a second on one core. A limit on the work rather than
# on the time gives the same picture on every machine.
_MOST_WORK = 4_400_000
_FEWEST_POINTS, _MOST_POINTS = 5, 32  # along each axis


def surveyed(game: object, policy: ActionPlan) -> np.ndarray | None:
    """Return the fitness at the middle of each cell of a grid, as [angle, force].

    Only a single throw has such a landscape, and only if its scene is not too slow to simulate.
    """
    if not isinstance(game, Jumpers) or game.birds > 1:
        return None
    throws = _MOST_WORK // (game.scene.steps * len(game.scene.bodies))
    points = min(math.isqrt(throws), _MOST_POINTS)
    if points < _FEWEST_POINTS:
        return None
    middles = (np.arange(points) + 0.5) / points
    axes = [low + (high - low) * middles for low, high in policy.bounds]
    plans = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1, dtype=np.float32)
    with computing_in(32):
        played = evaluate(game, policy, jnp.reshape(plans, (-1, 2)), jax.random.key(0)[None])
    return np.asarray(played.fitness).reshape(points, points)
