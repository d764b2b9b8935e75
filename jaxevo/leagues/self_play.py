"""The trainer that scores genomes by duels: with each other, their ancestors and named players."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import random
from games_jax.two_players import senses_of
from jaxevo.algorithms.algorithm import Elites
from jaxevo.champions.opponents import Roster, rules_for_duels
from jaxevo.evaluation import GameProblem, Layout, Rollouts, Scores, judging_layout
from jaxevo.evaluation.duels import Duel, Erratic, Networks, Scripted, Team
from jaxevo.evaluation.means import mean
from jaxevo.genomes import Space, random_genomes
from jaxevo.leagues.fixtures import Fixtures, play_fixtures
from jaxevo.leagues.hall import inducted
from jaxevo.trainers import Report
from jaxevo.trainers.evolution import Evolution, EvolutionState


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class LeagueProblem:
    """A `Problem` whose episodes are duels.

    Attributes:
        alone: The game, the policy, and the counts of episodes.
        league: The `League`, with its defaults filled in.
        named: Its scripted players and saved champions.
        hall: The hall of fame's genomes, during a generation.
    """

    alone: GameProblem
    league: Any
    named: Roster
    hall: Array | None = None

    @property
    def space(self) -> Space:
        return self.alone.space

    @property
    def layout(self) -> Layout:
        return self.alone.layout

    @functools.cached_property
    def _duel(self) -> Duel:
        return Duel(rules_for_duels(self.alone.game))

    def _team(self, genomes: Array) -> Networks:
        return Networks(self.alone.policy, genomes, senses_of(self._duel.rules))

    def _selves(self, genomes: Array) -> Networks:
        """Return genomes of this run as opponents."""
        team, epsilon = self._team(genomes), self.league.epsilon
        return team if epsilon is None else Erratic(**vars(team), epsilon=epsilon)

    def score(self, key: Array, genomes: Array, count: Array | None = None) -> Scores:
        league, duel = self.league, self._duel
        guest_key, outside_key, earlier_key, peer_key = random.split(key, 4)
        teams = self._outsiders(guest_key, league.guest_duels)
        own = sum(team.size for team in teams)
        if league.plays_itself:
            assert self.hall is not None
            teams.append(
                self._selves(jnp.vstack([self.hall, genomes]) if league.peers else self.hall)
            )

        players = () if self.alone.shared_episodes else (len(genomes),)
        parts = self._with_outsiders(outside_key, self.alone.episodes, league.guest_duels, players)
        if league.earlier:
            shape = *players, league.earlier
            parts.append(Fixtures.drawn(duel, earlier_key, own, league.kept, shape))
        if league.peers:
            living, shape = len(genomes) if count is None else count, (*players, league.peers)
            parts.append(Fixtures.drawn(duel, peer_key, own + league.kept, living, shape))
        fixtures = Fixtures.joined(parts)
        played = self._play(genomes, teams, fixtures, self.layout, count)
        return self.alone.scores_of(played, fixtures.keys)

    def validate(self, key: Array, genome: Array) -> Scores:
        """Score a genome against the opponents that never change."""
        teams, fixtures = self._yardstick(key)
        return self._summed_up(self._judge(genome[None], teams, fixtures))

    def contest(self, key: Array, genome: Array, champion: Array) -> tuple[Scores, Array]:
        """Validate a genome, and tell whether it does at least as well as the champion.

        Both meet the hall of fame too. It spans the run, so beating the champion is not enough.
        """
        league, episodes = self.league, self.alone.validation_episodes
        assert self.hall is not None
        teams, fixed = self._yardstick(key)
        members = sum(team.size for team in teams) + np.arange(league.kept)
        duels = 2 * league.kept * -(-episodes // (2 * league.kept))  # as many against each
        famous = Fixtures.against(self._duel, random.fold_in(key, 2), members, (duels,))
        teams, fixtures = [*teams, self._selves(self.hall)], Fixtures.joined([fixed, famous])
        played = self._judge(jnp.stack([genome, champion]), teams, fixtures)

        # A random player that nobody has named is there to show progress, and has no say.
        has_outsiders = league.named_count or league.guest_duels
        leads = played.score[:, 0 if has_outsiders else len(fixed.keys) :]
        wins, lead = jnp.sign(leads).sum(axis=1), mean(leads)
        is_as_good = jnp.where(wins[0] == wins[1], lead[0] >= lead[1], wins[0] > wins[1])
        own = jax.tree.map(lambda column: column[:1, : len(fixed.keys)], played)
        return self._summed_up(own), is_as_good | jnp.isnan(wins[1])

    def _outsiders(self, key: Array, guest_duels: int) -> list[Team]:
        """Return the named players' teams, and then any guests."""
        guests = (guest_duels + 1) // 2
        invited = [self.league.guests(key, self._duel.rules, guests)] if guests else []
        return [*self.named.teams, *invited]

    def _with_outsiders(
        self, key: Array, episodes: int, guest_duels: int, players: tuple[int, ...] = ()
    ) -> list[Fixtures]:
        named = len(self.named.numbers)
        keys = random.split(key, named + 1)
        parts = [
            Fixtures.against(self._duel, keys[place], number[None], (*players, episodes))
            for place, number in enumerate(self.named.numbers)
        ]
        if guest_duels:
            guests = named + np.arange((guest_duels + 1) // 2)
            parts.append(Fixtures.against(self._duel, keys[named], guests, (*players, guest_duels)))
        return parts

    def _yardstick(self, key: Array) -> tuple[list[Team], Fixtures]:
        """Return the named players and guests, or else the random player, and duels with each."""
        guest_key, fixture_key = random.split(key, 2)
        episodes = self.alone.validation_episodes
        guest_duels = episodes if self.league.guest_duels else 0
        if parts := self._with_outsiders(fixture_key, episodes, guest_duels):
            return self._outsiders(guest_key, guest_duels), Fixtures.joined(parts)
        return [Scripted()], Fixtures.against(self._duel, fixture_key, [0], (episodes,))

    def _judge(self, genomes: Array, teams: list[Team], fixtures: Fixtures) -> Rollouts:
        layout = judging_layout(self.alone.policy, self.layout.devices)
        # With a count, the devices are dealt duels in turn, and so each gets every kind.
        return self._play(genomes, teams, fixtures, layout, jnp.int32(len(genomes)))

    def _play(
        self, genomes: Array, teams: list[Team], fixtures: Fixtures, layout: Layout, count: Any
    ) -> Rollouts:
        players, limit = self._team(genomes), self.alone.max_steps
        return play_fixtures(
            self._duel, players, teams, fixtures, layout, count=count, max_steps=limit
        )

    def _summed_up(self, played: Rollouts) -> Scores:
        return self.alone.means(jax.tree.map(jnp.ravel, played))._replace(steps=jnp.int32(0))


class LeagueState(NamedTuple):
    """The search, and the hall of fame with the generation in which each member entered."""

    evolution: EvolutionState
    hall: Array
    generation: Array
    entered: Array


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class SelfPlay:
    """`Evolution` on a `LeagueProblem`, whose hall of fame it fills with its candidates."""

    evolution: Evolution

    @property
    def _problem(self) -> LeagueProblem:
        assert isinstance(self.evolution.problem, LeagueProblem)
        return self.evolution.problem

    @property
    def holds_contests(self) -> bool:
        return self._problem.league.plays_itself

    def init(self, key: Array) -> LeagueState:
        start, kept = self.evolution.start, self._problem.league.kept
        if start is None:
            hall = random_genomes(random.fold_in(key, kept), self._problem.space, kept)
        else:
            hall = lax.broadcast(start, (kept,))
        entered = jnp.zeros(kept, np.int32)
        return LeagueState(self.evolution.init(key), hall.astype(float), jnp.int32(0), entered)

    def step(self, key: Array, state: LeagueState) -> tuple[LeagueState, Report]:
        evolution = dataclasses.replace(self.evolution, problem=self._with(state.hall))
        evolved, report = evolution.step(key, state.evolution)
        generation, members = state.generation + 1, (state.hall, state.entered)
        hall, entered = lax.cond(
            state.generation % self._problem.league.keep_every == 0,
            lambda: inducted(*members, self.evolution.candidate(evolved), generation),
            lambda: members,
        )
        return LeagueState(evolved, hall, generation, entered), report

    def has_converged(self, state: LeagueState) -> Array:
        return self.evolution.has_converged(state.evolution)

    def candidate(self, state: LeagueState) -> Array:
        return self.evolution.candidate(state.evolution)

    def validate(self, key: Array, genome: Array) -> Scores:
        return self._problem.validate(key, genome)

    def contest(
        self, key: Array, state: LeagueState, genome: Array, champion: Array
    ) -> tuple[Scores, Array]:
        return self._with(state.hall).contest(key, genome, champion)

    @property
    def figure_names(self) -> tuple[str, ...]:
        return self.evolution.figure_names

    def figures(self, state: LeagueState) -> Array:
        return self.evolution.figures(state.evolution)

    def elites(self, state: LeagueState) -> Elites | None:
        return self.evolution.elites(state.evolution)

    def _with(self, hall: Array) -> LeagueProblem:
        return dataclasses.replace(self._problem, hall=hall)
