"""Pouring the episodes of many runs into one queue, so that they share the evaluator's lanes."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import custom_vmap

from games_jax import Game
from games_jax.component import component
from jaxevo.evaluation.episode import Outcome
from jaxevo.evaluation.evaluator import evaluate
from jaxevo.evaluation.layout import Layout
from jaxevo.evaluation.problem import GameProblem
from jaxevo.policies import Policy


@component
class PooledProblem(GameProblem):
    """A problem for `vmap` over runs that share a policy. Unless it `is_wanted`, nobody plays."""

    is_wanted: bool = True

    @property
    def play(self) -> Callable[..., Outcome]:
        return self._play

    def _play(
        self,
        game: Game,
        policy: Policy,
        genomes: Array,
        keys: Array,
        layout: Layout,
        *,
        count: Array | None = None,
    ) -> Outcome:
        count = jnp.where(self.is_wanted, len(genomes) if count is None else count, 0)
        keys = jnp.broadcast_to(keys, (len(genomes), keys.shape[-1]))

        @custom_vmap
        def play(game: Game, policy: Policy, genomes: Array, keys: Array, count: Array) -> Outcome:
            return evaluate(game, policy, genomes, keys, layout, count=count)

        play.def_vmap(functools.partial(_play_runs, layout))
        return play(game, policy, genomes, keys, count)


def _play_runs(layout: Layout, runs: int, batched: Any, *job: Any) -> tuple[Outcome, Any]:
    game, policies, genomes, keys, counts = jax.tree.map(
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
    policy = jax.tree.map(lambda leaf: leaf[0], policies)
    played = evaluate(game, policy, genomes, keys, layout, count=is_wanted.sum())
    places = jnp.argsort(order)
    outcomes = jax.tree.map(lambda column: column[places].reshape(runs, rows, -1), played)
    return outcomes, jax.tree.map(lambda _: True, outcomes)
