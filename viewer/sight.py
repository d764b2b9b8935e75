"""All that a frame shows of a player, worked out in one compiled call."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import Game
from games_jax.game import has_won
from games_jax.random import without_keys
from games_jax.two_players import StandsIn
from jaxevo.evaluation import Replay, computing_in
from jaxevo.evaluation.duels import (
    Duel,
    Networks,
    Players,
    first_players_legal_actions,
    first_players_observation,
)
from jaxevo.evaluation.episode import Episode
from jaxevo.policies import Policy
from jaxevo.policies.actions import NetworkPolicy, hidden_state
from jaxevo.policies.policy import Inspectable, InspectableGraph, act_legally

View = Callable[[Any, Any], Any]


class Sight(NamedTuple):
    """One player as NumPy values, or many as arrays. `view` is what the drawing asked for."""

    state: Any
    view: Any
    fitness: Any
    is_over: Any = False  # ended, or cut off
    has_won: Any = False
    observation: Any = None  # None hides the senses
    action: Any = None
    activations: Any = ()
    memory: Any = ()
    side: Any = 0  # the player's, in a game of two
    trail: Any = ()  # the drawing's `mark` of recent steps, stacked from the oldest to this one

    @property
    def score(self) -> Any:
        """The player's own. In a game of two, the state's is side 0's."""
        return np.where(self.side, 0 - self.state.score, self.state.score)

    def of_player(self, index: int) -> "Sight":
        """Pick one out of many."""
        return jax.tree.map(lambda column: column[index], self)


def shown_game(game: Any) -> Any:
    """Return the game that a drawing is given: for a duel, its rules, or their game for one."""
    rules = game.rules if isinstance(game, Duel) else game
    return rules.for_one if isinstance(rules, StandsIn) else rules


def _plain(view: View, game: Game, state: Any) -> Sight:
    own, side = state, None
    if isinstance(game, Duel):
        own, side = state.inner, state.side
    return Sight(
        without_keys(own),
        view(shown_game(game), own),
        jnp.asarray(game.fitness_of(state)),
        state.done,
        has_won(state),
        side=0 if side is None else side,
    )


@functools.partial(jax.jit, static_argnums=0)
def _of_many(view: View, game: Game, episodes: Episode) -> Sight:
    axes = jax.tree.map(lambda leaf: 0 if jnp.ndim(leaf) else None, game)
    sights = jax.vmap(functools.partial(_plain, view), (axes, 0))(game, episodes.state)
    return sights._replace(is_over=episodes.is_over)


@functools.partial(jax.jit, static_argnums=0)
def _of_one(view: View, game: Game, policy: Policy, genome: Array, episode: Episode) -> Sight:
    weights, memory = policy.decode(genome), episode.memory
    observation = first_players_observation(game, episode.state)
    legal = first_players_legal_actions(game, episode.state)
    if isinstance(policy, Players):  # show the first player's mind
        (team,) = policy.firsts
        assert isinstance(team, Networks)
        policy, weights, memory = team.policy, weights[0].weights[0], memory[0][0]
    return _plain(view, game, episode.state)._replace(
        observation=observation,
        memory=hidden_state(memory),
        action=act_legally(policy, weights, memory, observation, legal)[0],
        activations=_activations(policy, weights, memory, observation),
        is_over=episode.is_over,
    )


def _activations(policy: Policy, weights: Any, memory: Any, observation: Array) -> Any:
    if isinstance(policy, InspectableGraph):
        return [policy.node_values(weights, memory, observation)]
    if isinstance(policy, Inspectable):
        return policy.activations(weights, memory, observation)
    if isinstance(policy, NetworkPolicy):
        return [policy.forward(weights, hidden_state(memory), observation)[0]]
    return ()


_of_state = jax.jit(_plain, static_argnums=0)


def sight_of_state(view: View, game: Game, state: Any) -> Sight:
    """Look at a game that no policy plays."""
    return jax.device_get(_of_state(view, game, state))


def sight_at(view: View, replay: Replay, step: int) -> Sight:
    """Look at a replay after `step` moves."""
    episode = replay.at(step)
    with computing_in(replay.precision):
        if replay.is_group:
            return jax.device_get(_of_many(view, replay.game, episode))
        return jax.device_get(_of_one(view, replay.game, replay.policy, replay.genomes, episode))
