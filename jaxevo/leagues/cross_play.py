"""Every player against every other: a cross-play table, and the ratings that it gives."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np
from msgspec import Meta

from games_jax import TwoPlayerGame
from games_jax.component import Count, component, static
from games_jax.game import title_of
from jaxevo import notebook, plugins, registry
from jaxevo.champions import Champion
from jaxevo.champions.blueprint import require_kept_in_duels, split_code
from jaxevo.champions.champion import load_changed, opponent_for
from jaxevo.champions.match import count_cut_off
from jaxevo.champions.opponents import Roster, rules_for_duels, scripted_names
from jaxevo.config.config import Seed
from jaxevo.config.tables import from_table
from jaxevo.errors import JaxevoError
from jaxevo.evaluation import Rollouts, claim_devices, computing_in, evaluate, judging_layout
from jaxevo.evaluation.duels import RANDOM, Duel, Networks, Players, Scripted, paired_keys
from jaxevo.evaluation.problem import require_finite
from jaxevo.evaluation.streams import Stream, seed_words, stream_key
from jaxevo.leagues.fixtures import MOST_DUELS
from jaxevo.leagues.ratings import rate
from jaxevo.runs import Run, RunFolder
from jaxevo.runs.history import read_history

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Entrant = Champion | Run | str | os.PathLike[str]

_MOST_PLAYERS = 128


@component
class _Request:
    episodes: Annotated[int, Meta(ge=2, le=1_000_000, multiple_of=2)] = static(default=2)
    seed: Seed = static(default=0)
    devices: Count | None = static(default=None)


@dataclasses.dataclass(frozen=True, eq=False)
class LeagueTable:
    """The results of a round-robin league, with the players in the order that they were given.

    Attributes:
        game: The name of the game.
        names: The players' names.
        episodes: The number of duels that each pair of players played.
        wins: `wins[i, j]` is the number of times that player i beat player j.
        draws: `draws[i, j]` is the number of draws between players i and j.
        elo: Each player's Elo rating. The mean rating is 0, and a lead of 400 points means odds of
            ten to one.
        elo_low: The lower end of each rating's 95% interval.
        elo_high: The upper end of each rating's 95% interval.
        cut_off: The number of duels that lasted until `max_episode_steps`.
    """

    game: str
    names: list[str]
    episodes: int
    wins: np.ndarray
    draws: np.ndarray
    elo: np.ndarray
    elo_low: np.ndarray
    elo_high: np.ndarray
    cut_off: int

    @property
    def shares(self) -> np.ndarray:
        """A matrix of the fraction of the points that player i took against player j.

        A draw counts as half a win, and the diagonal is NaN.
        """
        shares = (self.wins + self.draws / 2) / self.episodes
        return np.where(np.eye(len(shares), dtype=bool), np.nan, shares)

    def plot(self, theme: plugins.Theme = "dark") -> "Figure":
        """Return a Matplotlib figure of the results and ratings, in a "dark" or "light" theme."""
        return plugins.viewer().league_figure(self, theme)

    def _repr_html_(self) -> str:
        return notebook.picture(self.plot("light"), "the league's results and ratings")


def league(
    *players: Entrant,
    episodes: int = 200,
    seed: int = 0,
    devices: int | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> LeagueTable:
    """Play a round robin between champions on test episodes, and give them Elo ratings.

    Args:
        players: Champions, runs, the paths of either, `"random"`, or the names of the game's
            scripted players. They all play the first champion's game. If the only champion given is
            a run, all the champions in its history take part.
        episodes: The number of duels for each pair of players. It must be even, because each
            episode is played from both sides.
        seed: The seed that chooses the episodes.
        devices: The number of CPU cores or GPUs to use. By default, all of them.
        overrides: Changes to the game's settings, and the location of any code of your own, such as
            `{"game.name": "pong.py:Pong"}`.

    Raises:
        JaxevoError: A player cannot be loaded, or cannot play that game.

    >>> league("shipped-board", "random", episodes=2).names
    ['shipped-board', 'random']
    """
    request = from_table(_Request, {"episodes": episodes, "seed": seed, "devices": devices})
    host, entrants = _entrants(players, overrides or {})
    rules = rules_for_duels(host.game)
    require_kept_in_duels(host.game, overrides or {})
    pairs = _pairs(len(entrants), request.episodes)
    roster = Roster.of([_team(rules, host, name, player) for name, player in entrants])
    limit = host.encoding.max_episode_steps
    with computing_in(host.encoding.precision):
        played = _play(Duel(rules), roster, pairs, request, limit)
    leads, cut_off = played.score, count_cut_off(rules, limit, played.steps)
    require_finite(rules, leads)
    wins, draws = np.zeros((2, len(entrants), len(entrants)), int)
    first, second = pairs.T
    wins[first, second], wins[second, first] = (leads > 0).sum(axis=1), (leads < 0).sum(axis=1)
    draws[first, second] = draws[second, first] = request.episodes - (wins + wins.T)[first, second]
    names = [name for name, _ in entrants]
    return LeagueTable(
        title_of(rules), names, request.episodes, wins, draws, *rate(wins + draws / 2), cut_off
    )


def _pairs(players: int, episodes: int) -> np.ndarray:
    """Return the two players' numbers for each pair, or refuse a league that is out of bounds."""
    if not 2 <= players <= _MOST_PLAYERS:
        advice = "Add another run or champion, or random" if players < 2 else "Leave some out"
        raise JaxevoError(
            f"a league has from 2 to {_MOST_PLAYERS} players, and this one has {players}. {advice}."
        )
    pairs = np.transpose(np.triu_indices(players, 1))
    if len(pairs) * episodes > MOST_DUELS:
        raise JaxevoError(
            f"episodes: a league has at most {MOST_DUELS:,} duels, so with {players} players it "
            f"must be at most {MOST_DUELS // len(pairs) // 2 * 2:,}."
        )
    return pairs


def _play(
    duel: Duel, roster: Roster, pairs: np.ndarray, request: _Request, max_steps: int | None
) -> Rollouts:
    """Return the results of each pair's duels, which all start alike."""
    players = Players.of(duel, roster.teams, roster.teams)
    layout = judging_layout(players, claim_devices(request.devices))
    stream = stream_key(seed_words(request.seed), Stream.TEST)
    keys = jax.jit(paired_keys)(duel, stream, np.arange(request.episodes, dtype=np.int32))
    seats, count = roster.numbers[pairs], jnp.int32(len(pairs))
    return jax.device_get(
        evaluate(duel, players, seats, keys, layout, count=count, max_steps=max_steps)
    )


def _entrants(
    players: Sequence[Entrant], overrides: Mapping[str, Any]
) -> tuple[Champion, list[tuple[str, Entrant]]]:
    """Return the champion whose game is played, and each player with its name."""
    first = next((player for player in players if _is_saved(player)), None)
    if first is None:
        paths = " or ".join(str(player) for player in players if player != RANDOM)
        given = f"there is none at {paths}" if paths else "none was given"
        raise JaxevoError(f"a league needs a run folder or a champion file, and {given}.")
    if isinstance(first, Champion | Run):
        for kind in split_code(overrides)[0]:
            raise JaxevoError(
                f"{kind}.name: the first champion is already loaded with its code, so leave it out."
            )
        host = _champion_of(first).with_settings(overrides)
    else:
        host = load_changed(first, overrides)
    scripts = scripted_names(rules_for_duels(host.game))
    saved = [player for player in players if player not in scripts]
    entrants: list[tuple[str, Entrant]] = []
    for place, player in enumerate(players):
        if saved == [player] and (history := _history(player, host)):
            entrants += [(f"generation {one.generation:,}", one) for one in history]
        elif isinstance(player, Champion):
            entrants.append((f"champion {place + 1}", player))
        else:
            entrants.append((str(player.folder if isinstance(player, Run) else player), player))
    return host, entrants


def _is_saved(player: Entrant) -> bool:
    if isinstance(player, Champion | Run):
        return True
    if not isinstance(player, str | os.PathLike):
        kind = type(player).__name__
        raise JaxevoError(f"a {kind} is no player. Give each as an argument of its own.")
    if player == RANDOM:  # even beside a folder of that name
        return False
    return str(player) in registry.built_in("champion") or Path(player).exists()


def _champion_of(player: Champion | Run) -> Champion:
    return player.champion if isinstance(player, Run) else player


def _history(player: Entrant, latest: Champion) -> list[Champion]:
    if isinstance(player, Champion):
        return []
    folder = RunFolder(Path(player.folder if isinstance(player, Run) else player))
    if not folder.history.is_file():
        return []
    earlier = read_history(folder.history, {}, latest.blueprint)
    return [*(one for one in earlier if one.generation < latest.generation), latest]


def _team(rules: TwoPlayerGame, host: Champion, name: str, player: Entrant) -> Networks | Scripted:
    try:
        return opponent_for(rules, player, lent=host.blueprint.player)
    except JaxevoError as error:
        raise JaxevoError(str(error) if name in str(error) else f"{name}: {error}") from None
