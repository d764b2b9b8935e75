"""Measuring a game's observations once, so that a network can take them on one scale."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from games_jax import Game, random
from jaxevo.config import Config
from jaxevo.evaluation.duels import as_played, first_players_observation
from jaxevo.evaluation.episode import Episode, advance, begin
from jaxevo.evaluation.streams import Stream, seed_words, stream_key
from jaxevo.policies import Policy
from jaxevo.policies.policy import Normalising

_PLAYERS, _STEPS = 256, 200


def with_measured_observations(config: Config) -> Config:
    """Fill in `policy.centres` and `policy.scales`, if the policy is to be normalised by them."""
    settings = config.policy
    if not (isinstance(settings, Normalising) and settings.needs_measuring):
        return config
    key = stream_key(seed_words(config.seed), Stream.START)
    centres, scales = (tuple(row.tolist()) for row in _measure(config.game, config.space, key))
    return dataclasses.replace(config, policy=settings.measured(centres, scales))


@jax.jit
def _measure(game: Game, policy: Policy, key: Array) -> tuple[Array, Array]:
    keys, size = random.split(key, _PLAYERS), game.observation_size
    genomes = jax.vmap(lambda key: policy.init(random.fold_in(key, 1)))(keys)
    game, policy, genomes = as_played(game, policy, genomes)

    def play(genome: Array, key: Array) -> tuple[Array, Array]:
        weights = policy.decode(genome)

        def step(carry: tuple[Episode, Array], _: None) -> Any:
            episode, is_live = carry
            after = advance(game, policy, weights, episode)[0]
            seen = first_players_observation(game, episode.state)
            return (after, is_live & ~after.is_over), (seen, is_live)

        return lax.scan(step, (begin(game, policy, key), jnp.bool(True)), length=_STEPS)[1]

    seen, is_live = jax.vmap(play)(genomes, keys)
    seen = jnp.where(is_live[..., None], seen, jnp.nan).reshape(-1, size)
    deviations = jnp.nanstd(seen, axis=0)
    return jnp.nanmean(seen, axis=0), jnp.where(deviations > 1e-6, deviations, 1)
