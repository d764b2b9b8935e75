"""The promises of a policy."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import Game, random
from games_jax.contract import (
    agree,
    in_a_batch,
    require,
    require_array,
    require_protocol,
    require_same_types,
)
from games_jax.game import dials_of
from jaxevo.policies import Policy

_OBSERVATIONS = 16


def check_policy(policy: Policy, game: Game | None) -> None:
    """Have random genomes act on random observations, and raise `ContractError` at a fault."""
    require_protocol(policy, Policy)
    is_continuous = None if game is None else bool(dials_of(game))
    genomes, actions, are_same = jax.device_get(_act_at_random(policy))
    require(np.isfinite(genomes).all(), "init must return finite genes")
    if is_continuous:
        shape, what = (policy.action_count,), f"an action of {policy.action_count} floats"
        require_array(actions[0, ...], shape, jnp.floating, "act", what)
        require(np.isfinite(actions).all(), "an action is not finite")
    elif is_continuous is not None:
        require_array(actions[0, ...], (), jnp.integer, "act", "an action that is one integer")
        is_in_range = (actions >= 0) & (actions < policy.action_count)
        require(is_in_range.all(), f"an action must be from 0 to {policy.action_count - 1}")
    require(are_same.all(), "act gives another result the second time, or under vmap")


@jax.jit
def _act_at_random(policy: Policy) -> tuple[Array, Array, Array]:
    def act_once(key: Array) -> tuple[Array, Array, Array]:
        genome_key, observation_key = random.split(key, 2)
        genome = policy.init(genome_key)
        require_array(genome, (policy.genes,), jnp.floating, "init", f"{policy.genes} floats")
        observation = random.uniform(observation_key, (policy.observation_size,))
        arguments = policy.decode(genome), policy.blank_memory(), observation
        result = policy.act(*arguments)
        require(
            isinstance(result, tuple) and len(result) == 2,
            "act must return an action and the next memory",
        )
        require_same_types(arguments[1], result[1], "memory", ("blank_memory", "act"))
        result = jax.tree.map(jnp.asarray, result)
        return genome, result[0], agree(result, in_a_batch(policy.act, *arguments))

    return jax.lax.map(act_once, random.split(jax.random.key(0), _OBSERVATIONS))
