"""Who meets whom, in which episodes; and playing all of that in one evaluation."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import random
from jaxevo.evaluation import Layout, Rollouts, evaluate
from jaxevo.evaluation.duels import Duel, Players, Team, paired_keys

MOST_DUELS = 2**24  # in one evaluation


class Fixtures(NamedTuple):
    """Duels that each player is to play, as [duels] if all play the same, or [players, duels].

    Attributes:
        opponents: Each one's number, among the members of the opposing teams in a row.
        keys: Each one's episode.
    """

    opponents: Array
    keys: Array

    @staticmethod
    def against(duel: Duel, key: Array, opponents: Any, shape: tuple[int, ...]) -> "Fixtures":
        """Meet the opponents in turn, each in one episode from both sides, to fill a shape."""
        *players, duels = shape
        # Not `vmap` over keys: JAX 0.10 can take hours to compile so long a chain of hashes.
        in_pairs = *players, duels + duels % 2
        numbers = jnp.arange(math.prod(in_pairs), dtype=np.int32).reshape(in_pairs)[..., :duels]
        opponents = jnp.asarray(opponents, np.int32)
        in_turn = opponents[..., np.arange(duels) // 2 % opponents.shape[-1]]
        return Fixtures(jnp.broadcast_to(in_turn, shape), paired_keys(duel, key, numbers))

    @staticmethod
    def drawn(duel: Duel, key: Array, first: int, count: Any, shape: tuple[int, ...]) -> "Fixtures":
        """Do that with opponents that are drawn among `count` of them, from the `first`."""
        opponents = first + random.below(key, count, (*shape[:-1], (shape[-1] + 1) // 2))
        return Fixtures.against(duel, key, opponents, shape)

    @staticmethod
    def joined(parts: list["Fixtures"]) -> "Fixtures":
        """Put some after others."""
        return jax.tree.map(lambda *arrays: jnp.concatenate(arrays, axis=-1), *parts)


def play_fixtures(
    duel: Duel,
    players: Team,
    opponents: list[Team],
    fixtures: Fixtures,
    layout: Layout,
    *,
    count: Any = None,
    max_steps: Any = None,
) -> Rollouts:
    """Have each player, or the first `count`, play its fixtures. Results are [players, duels]."""
    shape = players.size, fixtures.keys.shape[-1]
    seats = jnp.indices(shape, np.int32)[0], jnp.broadcast_to(fixtures.opponents, shape)
    played = evaluate(
        duel,
        Players.of(duel, [players], opponents),
        jnp.stack(seats, axis=-1).reshape(-1, Players.genes),
        jnp.broadcast_to(fixtures.keys, shape).reshape(-1, 1),
        layout,
        count=None if count is None else count * shape[1],
        max_steps=max_steps,
    )
    return jax.tree.map(lambda column: column.reshape(shape), played)
