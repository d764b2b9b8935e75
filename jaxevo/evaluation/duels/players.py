"""Both sides of a duel as one policy."""

import dataclasses
import functools
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import Game
from games_jax.component import static
from games_jax.game import is_two_player
from games_jax.two_players import TakesTurns, opening_moves_of, senses_of
from jaxevo.evaluation.duels.duel import Duel, Position
from jaxevo.evaluation.duels.teams import Networks, Scripted, Team, as_action
from jaxevo.policies import Policy


class Seated(NamedTuple):
    """Who has a seat in an episode: the number of a team, and weights for each team."""

    team: Array
    weights: list[Any]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Players:
    """The policy of a `Duel`. Its genome is two numbers, so that no duel needs a copy of weights.

    Each number picks a player among one seat's teams, whose members are counted in a row.
    """

    genes: ClassVar[int] = 2

    firsts: tuple[Team, ...]
    seconds: tuple[Team, ...]
    observation_size: int = static()
    action_count: int = static()

    @staticmethod
    def of(duel: Duel, firsts: list[Team], seconds: list[Team]) -> "Players":
        """Return the policy in which any of the first teams' members can meet any of the rest."""
        return Players(tuple(firsts), tuple(seconds), duel.observation_size, duel.action_count)

    @property
    def seats(self) -> tuple[tuple[Team, ...], ...]:
        """The first player's teams, and the second's."""
        return self.firsts, self.seconds

    @property
    def weights_per_lane(self) -> int:
        teams = (team for seat in self.seats for team in seat if isinstance(team, Networks))
        return self.genes + sum(team.policy.genes for team in teams)

    def init(self, key: Array) -> Array:
        return jnp.zeros(self.genes)

    def decode(self, genome: Array) -> list[Seated]:
        numbers = genome.astype(np.int32)
        return [_seated(teams, numbers[place]) for place, teams in enumerate(self.seats)]

    def blank_memory(self) -> list[list[Any]]:
        return [[team.blank_memory() for team in teams] for teams in self.seats]

    def act(self, weights: list[Seated], memory: Any, observation: Any) -> tuple[Array, Any]:
        position: Position = observation
        rules, state = position
        side = 0 if state.side is None else state.side

        def move_of(place: int, memory: Any) -> tuple[Array, Any]:
            action, own = self._move(place, weights[place], memory[place], position)
            if self._may_open_at_random(rules):
                action = self._opened(action, place, weights, position)
            return action, [own if seat == place else old for seat, old in enumerate(memory)]

        if isinstance(rules, TakesTurns):
            moves = [functools.partial(move_of, place) for place in (0, 1)]
            return lax.cond(Duel(rules).is_first_players_turn(state), *moves, memory)
        first, memory = move_of(0, memory)
        second, memory = move_of(1, memory)
        by_side = jnp.where(side == 0, first, second), jnp.where(side == 0, second, first)
        return jnp.stack(by_side), memory

    def _move(self, place: int, seated: Seated, memory: Any, position: Position) -> Any:
        def move_as(number: int, team: Team) -> tuple[Array, Any]:
            sensed = position.state.for_player(place, functools.partial(team.sense, position))
            after = list(memory)
            action, after[number] = team.act(seated.weights[number], memory[number], sensed)
            return as_action(position.rules, action), after

        moves = [functools.partial(move_as, *entry) for entry in enumerate(self.seats[place])]
        return lax.switch(seated.team, moves)

    def _may_open_at_random(self, rules: object) -> bool:
        moves = opening_moves_of(rules)
        has_networks = (any(isinstance(team, Networks) for team in seat) for seat in self.seats)
        return all(has_networks) and not (isinstance(moves, int) and moves == 0)

    def _opened(self, action: Array, place: int, weights: Any, position: Position) -> Array:
        """Replace an action by a random one, early in a duel between two networks."""
        is_due = position.state.steps < opening_moves_of(position.rules)
        for teams, seated in zip(self.seats, weights, strict=True):
            for number, team in enumerate(teams):
                if not isinstance(team, Networks):
                    is_due &= seated.team != number

        def at_random() -> Array:
            return position.state.for_player(place, functools.partial(Scripted().sense, position))

        return lax.cond(is_due, at_random, lambda: action)


def _seated(teams: tuple[Team, ...], number: Array) -> Seated:
    starts = np.cumsum([0, *(team.size for team in teams)], dtype=np.int32)[:-1]
    weights = [team.decode(number - start) for team, start in zip(teams, starts, strict=True)]
    return Seated(jnp.sum(number >= starts[1:], dtype=np.int32), weights)


def as_played(game: Any, policy: Policy, genomes: Any) -> tuple[Game, Policy, Any]:
    """Return what the evaluator takes for some genomes to play with no opponent named.

    In a game of two, each then meets the random player.
    """
    if not is_two_player(game):
        return game, policy, genomes
    duel = Duel(game)
    players = Players.of(duel, [Networks(policy, genomes, senses_of(game))], [Scripted()])
    return duel, players, np.outer(np.arange(len(genomes)), [1, 0]).astype(np.float32)
