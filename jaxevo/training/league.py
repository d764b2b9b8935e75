"""Evolving a duellist against a mix of opponents, its own earlier selves among them."""

import dataclasses
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax import random
from games_jax.component import Count, Share, component, part, static
from games_jax.indexing import put
from jaxevo.algorithms import Space
from jaxevo.evaluation import GameProblem, Layout, Outcome, Scores, Verdict, evaluate
from jaxevo.evaluation.means import mean
from jaxevo.policies import BoardSettings, Pair, Policy
from jaxevo.policies.board import SELECTOR
from jaxevo.training.evolution import Evolution, EvolutionState
from jaxevo.training.trainer import Report, Sample

Duels = Annotated[int, Meta(ge=0, le=10_000)]


@component
class League:
    """Duels that each individual flies in a generation, besides its `episodes` against the bot.

    A board is the shipped one with a share `board_variety` of its bits flipped. An earlier self is
    one of the last `kept` candidates, of which one is kept every `keep_every` generations.
    """

    boards: Duels = static(default=0)
    earlier: Duels = static(default=0)
    board_variety: Share = 0.15
    kept: Annotated[int, Meta(ge=1, le=1024)] = static(default=16)
    keep_every: Count = 10

    @property
    def has_duels(self) -> bool:
        """Whether there is a league at all."""
        return bool(self.boards or self.earlier)


@component
class LeagueProblem:
    """A `GameProblem` with more duels. Validation has the bot and the boards in equal numbers."""

    alone: GameProblem = part()
    league: League = part()
    hall: Array | None = None

    @property
    def space(self) -> Space:
        return self.alone.space

    @property
    def layout(self) -> Layout:
        return self.alone.layout

    def score(self, key: Array, genomes: Array, count: Array | None = None) -> Scores:
        bot_key, board_key, self_key = random.split(key, 3)
        alone, league = self.alone.score(bot_key, genomes, count), self.league
        duels = []
        if league.boards:
            duels.append(self._against_boards(board_key, genomes, league.boards))
        if league.earlier and self.hall is not None:
            rivals = self.hall[random.below(self_key, len(self.hall), (league.earlier,))]
            duels.append(self._duels(self_key, genomes, self.alone.game, self.alone.policy, rivals))
        played = jax.tree.map(lambda *columns: jnp.hstack(columns), *duels)
        share = self.alone.episodes / (self.alone.episodes + played.score.shape[1])
        return alone._replace(
            fitness=share * alone.fitness + (1 - share) * mean(played.fitness),
            score=share * alone.score + (1 - share) * mean(played.score),
            steps=jnp.hstack([alone.steps, played.steps]),
        )

    def validate(self, key: Array, genome: Array) -> Verdict:
        alone = self.alone.validate(key, genome)
        if not self.league.boards:
            return alone
        played = self._against_boards(key, genome[None], self.alone.validation_episodes)
        return Verdict(
            (alone.score + mean(played.score[0])) / 2, (alone.win_rate + mean(played.won[0])) / 2
        )

    def _against_boards(self, key: Array, genomes: Array, count: int) -> Outcome:
        own: Any = self.alone.game
        game = dataclasses.replace(own, observation="advisors")
        board = BoardSettings().build(game.as_duel())
        flips = random.uniform(key, (count, board.genes)) < self.league.board_variety
        is_bit = np.arange(board.genes) < board.genes - SELECTOR.genes
        rivals = jnp.where(flips & is_bit[None], 1 - board.shipped()[None], board.shipped()[None])
        return self._duels(key, genomes, game, board, rivals)

    def _duels(
        self, key: Array, genomes: Array, game: Any, policy: Policy, rivals: Array
    ) -> Outcome:
        """Have each genome meet each rival. Everyone meets a rival in the same episode."""
        own: Any = self.alone.game
        pairs = jnp.hstack(
            [jnp.repeat(genomes, len(rivals), 0), jnp.tile(rivals, (len(genomes), 1))]
        )
        keys = random.fold_in(key, jnp.arange(len(pairs))[:, None] % len(rivals))
        played = evaluate(
            own.versus(game), Pair(self.alone.policy, policy), pairs, keys, self.layout
        )
        return jax.tree.map(lambda column: column.reshape(len(genomes), -1), played)


class LeagueState(NamedTuple):
    """The search, and a ring of its earlier candidates."""

    evolution: EvolutionState
    hall: Array
    generation: Array


@component
class LeagueTrainer:
    """`Evolution` on a `LeagueProblem`, whose hall it keeps."""

    evolution: Evolution = part()
    league: League = part()

    @property
    def start(self) -> Array | None:
        return self.evolution.start

    @property
    def genomes_per_generation(self) -> int:
        return self.evolution.genomes_per_generation

    def init(self, key: Array) -> LeagueState:
        first = self.evolution.problem.space.init(key) if self.start is None else self.start
        return LeagueState(
            self.evolution.init(key), jnp.tile(first, (self.league.kept, 1)), jnp.int32(0)
        )

    def step(self, key: Array, state: LeagueState) -> tuple[LeagueState, Report, Sample]:
        evolved, report, sample = self._with(state.hall).step(key, state.evolution)
        turn, since = jnp.divmod(state.generation, self.league.keep_every)
        hall = put(state.hall, turn % self.league.kept, self.evolution.candidate(evolved))
        hall = jnp.where(since == 0, hall, state.hall)
        return LeagueState(evolved, hall, state.generation + 1), report, sample

    def has_converged(self, state: LeagueState) -> Array:
        return self.evolution.has_converged(state.evolution)

    def candidate(self, state: LeagueState) -> Array:
        return self.evolution.candidate(state.evolution)

    def validate(self, key: Array, genome: Array) -> Verdict:
        return self._with(None).validate(key, genome)

    def _with(self, hall: Array | None) -> Evolution:
        alone: Any = self.evolution.problem
        return dataclasses.replace(self.evolution, problem=LeagueProblem(alone, self.league, hall))
