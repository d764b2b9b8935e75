"""Evolving a duellist against a mix of opponents, its own earlier selves among them."""

import dataclasses
from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax import SettingError, XPilot, random
from games_jax.component import Count, Share, UnusedSettingError, component, part, static
from games_jax.indexing import put
from jaxevo.algorithms.algorithm import Elites
from jaxevo.evaluation import GameProblem, Layout, Problem, Rollouts, Scores
from jaxevo.evaluation.means import mean
from jaxevo.genomes import Space
from jaxevo.policies import Pair, Policy
from jaxevo.recipes.xpilot.board import SELECTOR, BoardSettings
from jaxevo.trainers import Report, RunSettings, TrainerSettings
from jaxevo.trainers.evolution import Evolution, EvolutionSettings, EvolutionState

Duels = Annotated[int, Meta(ge=0, le=10_000)]


@component
class XPilotLeague:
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
        return bool(self.boards or self.earlier)

    def around(self, algorithm: Any) -> "LeagueSettings":
        if isinstance(algorithm, TrainerSettings):
            raise UnusedSettingError("league", f"{type(algorithm).__name__} has no use for it")
        return LeagueSettings(algorithm, self)


@dataclasses.dataclass(frozen=True)
class LeagueSettings(EvolutionSettings):
    """An algorithm's settings in a league."""

    shares_lanes: ClassVar[bool] = False

    league: XPilotLeague

    def check(self, run: RunSettings) -> None:
        if not (isinstance(run.game, XPilot) and run.game.is_duel and run.game.ship_count == 2):
            raise SettingError(
                "league", "it needs a duel of two. Set league.boards and league.earlier to 0"
            )
        if run.fitness is not None:
            raise SettingError("game.fitness", "a league's duels cannot take your own function")
        super().check(run)

    def unused_settings(self, run: RunSettings) -> tuple[str, ...]:
        for_boards = () if self.league.boards else ("league.board_variety",)
        for_selves = () if self.league.earlier else ("league.kept", "league.keep_every")
        return (*super().unused_settings(run), *for_boards, *for_selves)

    def build(self, run: RunSettings, problem: Problem, start: Array | None) -> Any:
        return LeagueTrainer(super().build(run, problem, start), self.league)


@component
class LeagueProblem:
    """A `GameProblem` with more duels. Validation has the bot and the boards in equal numbers."""

    alone: GameProblem = part()
    league: XPilotLeague = part()
    hall: Array | None = None

    @property
    def space(self) -> Space:
        return self.alone.space

    @property
    def layout(self) -> Layout:
        return self.alone.layout

    @property
    def _game(self) -> XPilot:
        assert isinstance(self.alone.game, XPilot)
        return self.alone.game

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

    def validate(self, key: Array, genome: Array) -> Scores:
        alone = self.alone.validate(key, genome)
        if not self.league.boards:
            return alone
        played = self._against_boards(key, genome[None], self.alone.validation_episodes)
        return alone._replace(
            fitness=(alone.fitness + mean(played.fitness[0])) / 2,
            score=(alone.score + mean(played.score[0])) / 2,
            win_rate=(alone.win_rate + mean(played.won[0])) / 2,
        )

    def _against_boards(self, key: Array, genomes: Array, count: int) -> Rollouts:
        game = dataclasses.replace(self._game, observation="advisors")
        board = BoardSettings().build(game.as_duel())
        flips = random.uniform(key, (count, board.genes)) < self.league.board_variety
        is_bit = np.arange(board.genes) < board.genes - SELECTOR.genes
        rivals = jnp.where(flips & is_bit[None], 1 - board.shipped()[None], board.shipped()[None])
        return self._duels(key, genomes, game, board, rivals)

    def _duels(
        self, key: Array, genomes: Array, game: Any, policy: Policy, rivals: Array
    ) -> Rollouts:
        """Have each genome meet each rival. Everyone meets a rival in the same episode."""
        pairs = jnp.hstack(
            [jnp.repeat(genomes, len(rivals), 0), jnp.tile(rivals, (len(genomes), 1))]
        )
        keys = random.fold_in(key, jnp.arange(len(pairs))[:, None] % len(rivals))
        played = self.alone.play(
            self._game.versus(game), Pair(self.alone.policy, policy), pairs, keys, self.layout
        )
        return jax.tree.map(lambda column: column.reshape(len(genomes), -1), played)


class LeagueState(NamedTuple):
    """The search, and a ring of its earlier candidates."""

    evolution: EvolutionState
    hall: Array
    generation: Array


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class LeagueTrainer:
    """`Evolution` on a `LeagueProblem`, whose hall of fame it keeps."""

    evolution: Evolution
    league: XPilotLeague

    def init(self, key: Array) -> LeagueState:
        start = self.evolution.start
        first = self.evolution.problem.space.init(key) if start is None else start
        return LeagueState(
            self.evolution.init(key), jnp.tile(first, (self.league.kept, 1)), jnp.int32(0)
        )

    def step(self, key: Array, state: LeagueState) -> tuple[LeagueState, Report]:
        evolved, report = self._with(state.hall).step(key, state.evolution)
        turn, since = jnp.divmod(state.generation, self.league.keep_every)
        hall = put(state.hall, turn % self.league.kept, self.evolution.candidate(evolved))
        hall = jnp.where(since == 0, hall, state.hall)
        return LeagueState(evolved, hall, state.generation + 1), report

    def has_converged(self, state: LeagueState) -> Array:
        return self.evolution.has_converged(state.evolution)

    def candidate(self, state: LeagueState) -> Array:
        return self.evolution.candidate(state.evolution)

    def validate(self, key: Array, genome: Array) -> Scores:
        return self._with(None).validate(key, genome)

    def elites(self, state: LeagueState) -> Elites | None:
        return self.evolution.elites(state.evolution)

    def _with(self, hall: Array | None) -> Evolution:
        alone = self.evolution.problem
        assert isinstance(alone, GameProblem)
        return dataclasses.replace(self.evolution, problem=LeagueProblem(alone, self.league, hall))
