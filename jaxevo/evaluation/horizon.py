"""Training on episodes that are cut short at first, and grow longer with each generation."""

import dataclasses
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.game import longest_episode_of
from jaxevo.evaluation.problem import GameProblem

Tree = TypeVar("Tree")

_MOST_STEPS = 2.0**31 - 2**7  # the largest float32 that an int32 holds


class Horizon(NamedTuple):
    """The steps after which generation 1's episodes end, and those that each generation adds."""

    first: int
    growth: float

    def applied_to(self, tree: Tree, generation: Array) -> Tree:
        """Cut short the episodes of every `GameProblem` in a pytree, as in that generation."""
        grown = self.first + self.growth * (generation - 1).astype(np.float32)
        steps = jnp.minimum(grown, _MOST_STEPS).astype(np.int32)

        def is_problem(node: Any) -> bool:
            return isinstance(node, GameProblem)

        def cut_short(node: Any) -> Any:
            if not is_problem(node):
                return node
            longest = longest_episode_of(node.game) if node.max_steps is None else node.max_steps
            return dataclasses.replace(node, max_steps=jnp.minimum(steps, jnp.int32(longest)))

        return jax.tree.map(cut_short, tree, is_leaf=is_problem)
