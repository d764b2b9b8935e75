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
from games_jax.xpilot.senses import SensesName
from jaxevo.algorithms.algorithm import Elites
from jaxevo.evaluation import GameProblem, Layout, Problem, Rollouts, Scores, judging_layout
from jaxevo.genomes import Space
from jaxevo.policies import Policy
from jaxevo.recipes.xpilot.board import SELECTOR, BoardSettings
from jaxevo.recipes.xpilot.mixed_duel import OneOf, Seated, mixed_duel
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
    takes_running_scales: ClassVar[bool] = False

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
        alone, league, rivals = self.alone, self.league, []
        if league.boards:
            rivals.append(self._boards(board_key, league.boards))
        if league.earlier and self.hall is not None:
            selves = self.hall[random.below(self_key, len(self.hall), (league.earlier,))]
            rivals.append(_Rivals.of(self._game.observation, alone.policy, selves, self_key))
        bot_keys = alone.training_keys(bot_key, len(genomes))
        played = self._duels(genomes, bot_keys, rivals, self.layout, count)
        against_bot = jax.tree.map(lambda column: column[:, : alone.episodes], played)
        overall = alone.means(played)
        return alone.scores_of(against_bot, bot_keys)._replace(
            fitness=overall.fitness, score=overall.score, steps=overall.steps
        )

    def validate(self, key: Array, genome: Array) -> Scores:
        if not self.league.boards:
            return self.alone.validate(key, genome)
        episodes = self.alone.validation_episodes
        bot_keys, boards = random.split(key, episodes), self._boards(key, episodes)
        layout = judging_layout(self.alone.policy, self.layout.devices)
        # With a count, the devices are dealt duels in turn, and so each gets both kinds.
        played = self._duels(genome[None], bot_keys, [boards], layout, jnp.int32(1))
        return self.alone.means(jax.tree.map(jnp.ravel, played))._replace(steps=jnp.int32(0))

    def _boards(self, key: Array, count: int) -> "_Rivals":
        board = BoardSettings().build(dataclasses.replace(self._game, observation="advisors"))
        flips = random.uniform(key, (count, board.genes)) < self.league.board_variety
        is_bit = np.arange(board.genes) < board.genes - SELECTOR.genes
        varied = jnp.where(flips & is_bit[None], 1 - board.shipped()[None], board.shipped()[None])
        return _Rivals.of("advisors", board, varied, key)

    def _duels(
        self,
        genomes: Array,
        bot_keys: Array,
        rivals: list["_Rivals"],
        layout: Layout,
        count: Array | None,
    ) -> Rollouts:
        """Have each genome meet the bot, and then each rival. Results are [genomes, duels]."""
        population, bots = len(genomes), bot_keys.shape[-1]
        second = OneOf(*(kind.policy for kind in rivals))
        seconds = jnp.vstack([second.padded(kind.genomes) for kind in rivals])
        counts = [bots, *(len(kind.genomes) for kind in rivals)]
        kinds = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        own_rows, duels = jnp.indices((population, len(kinds)), np.int32)
        seats = jnp.stack([own_rows.ravel(), jnp.maximum(duels - bots, 0).ravel()], axis=1)
        keys = jnp.hstack(
            [
                jnp.broadcast_to(keys, (population, keys.shape[-1]))
                for keys in (bot_keys, *(kind.keys for kind in rivals))
            ]
        )
        senses = tuple(kind.senses for kind in rivals)
        game = mixed_duel(self._game, senses, jnp.tile(kinds, population))
        jobs = None if count is None else count * len(kinds)
        policy = Seated(self.alone.policy, second, genomes, seconds)
        played = self.alone.play(game, policy, seats, keys.reshape(-1, 1), layout, jobs)
        return jax.tree.map(lambda column: column.reshape(population, -1), played)


class _Rivals(NamedTuple):
    """Rivals of one kind. Everyone meets a rival in the same episode, which is its key's."""

    senses: SensesName
    policy: Policy
    genomes: Array
    keys: Array

    @staticmethod
    def of(senses: SensesName, policy: Policy, genomes: Array, key: Array) -> "_Rivals":
        return _Rivals(senses, policy, genomes, random.fold_in(key, jnp.arange(len(genomes))))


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
            self.evolution.init(key),
            jnp.tile(first.astype(float), (self.league.kept, 1)),
            jnp.int32(0),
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
