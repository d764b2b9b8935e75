"""Pouring the episodes of many runs into one queue, so that they share the evaluator's lanes."""

import dataclasses
import functools
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import custom_vmap

from games_jax import Game
from games_jax.component import component
from jaxevo.evaluation.episode import Rollouts
from jaxevo.evaluation.evaluator import evaluate
from jaxevo.evaluation.layout import Layout
from jaxevo.evaluation.problem import GameProblem
from jaxevo.policies import Policy

Tree = TypeVar("Tree")


@component
class PooledProblem(GameProblem):
    """A problem for `vmap` over runs that share a policy. Unless it `is_wanted`, nobody plays."""

    is_wanted: bool = True

    def play(
        self,
        game: Game,
        policy: Policy,
        genomes: Array,
        keys: Array,
        layout: Layout,
        count: Array | None = None,
    ) -> Rollouts:
        count = jnp.where(self.is_wanted, len(genomes) if count is None else count, 0)
        keys = jnp.broadcast_to(keys, (len(genomes), keys.shape[-1]))

        @custom_vmap
        def play(*job: Any) -> Rollouts:
            game, policy, genomes, keys, count, max_steps = job
            return evaluate(game, policy, genomes, keys, layout, count=count, max_steps=max_steps)

        play.def_vmap(functools.partial(_play_runs, layout))
        return play(game, policy, genomes, keys, count, self.max_steps)


def playing_only_if(is_wanted: Array | bool, tree: Tree) -> Tree:
    """Under `vmap`, a finished loop and a branch not taken still run. Have them play nothing."""

    def is_pooled(node: Any) -> bool:
        return isinstance(node, PooledProblem)

    def marked(node: Any) -> Any:
        return dataclasses.replace(node, is_wanted=is_wanted) if is_pooled(node) else node

    return jax.tree.map(marked, tree, is_leaf=is_pooled)


def _play_runs(layout: Layout, runs: int, batched: Any, *job: Any) -> tuple[Rollouts, Any]:
    game, policies, genomes, keys, counts, max_steps = jax.tree.map(
        lambda leaf, is_batched: leaf if is_batched else lax.broadcast(leaf, (runs,)),
        job,
        tuple(batched),
    )
    rows = genomes.shape[1]
    is_wanted = (jnp.arange(rows)[None] < counts[:, None]).ravel()
    order = jnp.argsort(~is_wanted, stable=True)

    def queued(leaf: Array) -> Array:
        leaf = jnp.repeat(leaf, rows) if leaf.ndim == 1 else leaf.reshape(-1, *leaf.shape[2:])
        return leaf[order]

    game, genomes, keys = jax.tree.map(queued, (game, genomes, keys))
    policy, max_steps = jax.tree.map(lambda leaf: leaf[0], (policies, max_steps))
    count = is_wanted.sum()
    played = evaluate(game, policy, genomes, keys, layout, count=count, max_steps=max_steps)
    places = jnp.argsort(order)
    outcomes = jax.tree.map(lambda column: column[places].reshape(runs, rows, -1), played)
    return outcomes, jax.tree.map(lambda _: True, outcomes)
