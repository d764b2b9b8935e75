"""A config's `[league]`: the opponents that each genome meets."""

import dataclasses
from typing import Annotated, Any, ClassVar, Self

from jax import Array
from msgspec import Meta

from games_jax import SettingError, TwoPlayerGame
from games_jax.component import Count, Share, UnusedSettingError, component, parsed, static
from games_jax.game import is_two_player, title_of
from games_jax.two_players import HasDuels, scripts_of, two_player_rules
from jaxevo.champions.opponents import Roster, scripted_names
from jaxevo.config import Config
from jaxevo.config.tables import to_table
from jaxevo.errors import suggestion
from jaxevo.evaluation import GameProblem, Problem
from jaxevo.evaluation.duels import RANDOM, Networks, Scripted
from jaxevo.leagues.fixtures import MOST_DUELS
from jaxevo.leagues.saved import SavedChampion, saved_champions
from jaxevo.leagues.self_play import LeagueProblem, SelfPlay
from jaxevo.trainers import RunSettings, TrainerSettings
from jaxevo.trainers.evolution import EvolutionSettings

Duels = Annotated[int, Meta(ge=0, le=10_000)]

_PEERS, _EARLIER = 4, 12
_BYTES_PER_DUEL = 60


@component
class League:
    """The settings of self-play: the opponents that each genome plays in a generation.

    A duel is one episode between two players, and a genome's fitness is the mean over its duels.
    The hall of fame holds the algorithm's candidates from earlier generations. A single-player game
    that offers duels, such as `XPilot`, can also have a league.

    Attributes:
        peers: The number of duels against members of the same generation. By default 4, or 0 in a
            single-player game.
        earlier: The number of duels against the hall of fame. By default 12, or 0 in a
            single-player game.
        players: The names of scripted opponents: "random", or any of the game's `scripts`. A genome
            plays `Config.episodes` duels against each. By default there are none, except that a
            single-player game keeps its own opponent.
        champions: Saved opponents, as run folders or champion files. A genome plays
            `Config.episodes` duels against each.
        kept: The size of the hall of fame.
        keep_every: The number of generations between entries into the hall of fame.
        epsilon: The largest fraction of random moves that peers and the hall of fame play. Each
            duel draws its own fraction between 0 and this. By default, they play no random moves.
    """

    name: ClassVar[str] = "self_play"
    guest_name: ClassVar[str] = "guests"

    peers: Duels | None = static(default=None)
    earlier: Duels | None = static(default=None)
    players: tuple[str, ...] | None = static(default=None)
    champions: tuple[SavedChampion, ...] = parsed(saved_champions, default=(), lists_champions=True)
    kept: Annotated[int, Meta(ge=1, le=1024)] = static(default=16)
    keep_every: Count = 10
    epsilon: Share | None = None

    def __post_init__(self) -> None:
        if len(set(self.players or ())) < len(self.players or ()):
            raise SettingError("players", "name each only once, and raise episodes for more duels")

    @property
    def guest_duels(self) -> int:
        """Duels against `guests`."""
        return 0

    def guests(self, key: Array, rules: TwoPlayerGame, count: int) -> Networks:
        """For a subclass: make so many opponents, anew in each generation."""
        raise NotImplementedError

    def for_game(self, game: object) -> Self | None:
        """Fill in the defaults. Return None if that leaves a game for one as it is."""
        if is_two_player(game):
            return self._with_defaults(peers=_PEERS, earlier=_EARLIER, players=())
        own = tuple(scripts_of(two_player_rules(game)))
        filled = self._with_defaults(peers=0, earlier=0, players=own)
        has_duels = filled.peers or filled.earlier or filled.champions or filled.guest_duels
        if has_duels or filled.players != own:
            if not isinstance(game, HasDuels):
                raise UnusedSettingError("league", "it needs a game of two, or one with duels")
            return filled
        if filled != type(self)()._with_defaults(peers=0, earlier=0, players=own):
            raise UnusedSettingError("league", "it has no duels, so its settings have no effect")
        return None

    def _with_defaults(self, **defaults: Any) -> Self:
        missing = {key: value for key, value in defaults.items() if vars(self)[key] is None}
        return dataclasses.replace(self, **missing)

    def around(self, algorithm: Any, game: object) -> "LeagueSettings":
        if not isinstance(algorithm, TrainerSettings):
            return LeagueSettings(algorithm, self)
        if is_two_player(game):
            problem = "self-play needs an ask and tell algorithm, such as ga or open_es"
            raise SettingError("algorithm.name", problem)
        raise UnusedSettingError("league", f"{type(algorithm).__name__} has no use for it")

    @property
    def plays_itself(self) -> bool:
        """Whether any opponent comes from the run itself. It then keeps a hall of fame."""
        return bool(self.peers or self.earlier)

    @property
    def named_count(self) -> int:
        """The scripted players and the saved champions."""
        return len(self.players or ()) + len(self.champions)

    @property
    def yardstick(self) -> str:
        names = [*(self.players or ()), *(champion.label for champion in self.champions)]
        return ", ".join([*names, *([self.guest_name] if self.guest_duels else [])]) or RANDOM

    def unused_settings(self) -> tuple[str, ...]:
        """Name the run's settings that these leave with no effect."""
        for_hall = (
            () if self.plays_itself else ("league.kept", "league.keep_every", "league.epsilon")
        )
        return ("layout", *for_hall)


@dataclasses.dataclass(frozen=True)
class LeagueSettings(EvolutionSettings):
    """An algorithm's settings in a league."""

    shares_lanes: ClassVar[bool] = False
    takes_running_scales: ClassVar[bool] = False

    league: League

    def check(self, run: RunSettings) -> None:
        game, league = run.game, self.league
        if isinstance(game, HasDuels) and not is_two_player(game) and not game.is_for_two:
            raise SettingError(
                "league", "it needs a duel of two. Set its numbers of duels to 0, or leave it out"
            )
        if run.fitness is not None:
            raise SettingError(
                "game.fitness", "a league's duels cannot take it. Write the game's own fitness_of"
            )
        known = scripted_names(two_player_rules(game))
        for name in league.players or ():
            if name not in known:
                raise SettingError(
                    "league.players",
                    f"{title_of(game)} has no {name!r}. {suggestion(name, known)} A run folder or "
                    "a champion file belongs in league.champions",
                )
        if run.episodes != 1 and not league.named_count:
            raise UnusedSettingError(
                "episodes",
                "it counts duels with league.players and league.champions, and there are none. "
                "Set league.peers and league.earlier",
            )
        if not self.episodes_each(run):
            raise SettingError("league", "it has no opponent. Raise league.peers or league.earlier")
        if self.genomes_per_generation(run) * self.episodes_each(run) > MOST_DUELS:
            raise SettingError("population", f"a generation has at most {MOST_DUELS:,} duels")
        assert isinstance(run, Config)
        if run.validation.episodes * league.named_count > MOST_DUELS:
            raise SettingError(
                "validation.episodes",
                f"with {league.named_count} named opponents, it must be at most "
                f"{MOST_DUELS // league.named_count:,}",
            )
        self._named(run)
        super().check(run)

    def unused_settings(self, run: RunSettings) -> tuple[str, ...]:
        return (*super().unused_settings(run), *self.league.unused_settings())

    def working_bytes(self, run: RunSettings) -> int:
        population = self.genomes_per_generation(run)
        opponents = 4 * run.space.genes * (population + self.league.kept)
        return (
            super().working_bytes(run)
            + opponents
            + _BYTES_PER_DUEL * population * self.episodes_each(run)
        )

    def build(self, run: RunSettings, problem: Problem, start: Array | None) -> Any:
        assert isinstance(problem, GameProblem)
        duels = LeagueProblem(problem, self.league, self._named(run))
        return SelfPlay(super().build(run, duels, start))

    def episodes_each(self, run: RunSettings) -> int:
        league = self.league
        drawn = (league.peers or 0) + (league.earlier or 0) + league.guest_duels
        return drawn + league.named_count * run.episodes

    def _named(self, run: RunSettings) -> Roster:
        assert isinstance(run, Config)
        rules, lent = two_player_rules(run.game), to_table(run.encoding)
        assert rules is not None
        saved = [champion.team(rules, lent) for champion in self.league.champions]
        return Roster.of([*map(Scripted, self.league.players or ()), *saved])
