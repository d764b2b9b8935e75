"""What the commands print for people."""

import collections
import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxevo.champions import Champion, Evaluation
    from jaxevo.leagues.cross_play import LeagueTable
    from jaxevo.runs import Run
    from jaxevo.sweeps import SweepResult

_SETTINGS_SHOWN, _REASONS_SHOWN = 10, 3


def _score(game: object, value: float) -> str:
    from games_jax.game import ScoreUnit, score_sign

    text = f"{value:.6g}" if abs(value) < 0.1 else f"{value:.2f}"
    if isinstance(game, ScoreUnit):
        text += f" {game.unit}"
    return f"{text} (lower is better)" if score_sign(game) < 0 else text


def _constants(champion: "Champion") -> list[str]:
    groups: dict[str, list[str]] = {}
    for key, value in champion.constants.items():
        group, _, name = key.rpartition(".")
        shown = f"{value:.6g}" if isinstance(value, float) else value
        groups.setdefault(group, []).append(f"{name} {shown}")
    return [(f"{group}: " if group else "") + ", ".join(named) for group, named in groups.items()]


def run_summary(run: "Run") -> str:
    """Say how far a run got, and where it is."""
    from games_jax.game import is_deterministic, is_winnable

    champion, game = run.champion, run.config.game
    found = f"champion of generation {champion.generation:,}: score "
    found += _score(champion.game, champion.validation_score)
    if run.config.fitness:
        found += f", your fitness {champion.validation_fitness:.6g}"
    if game is not None and not is_deterministic(game):
        games = f"{run.config.validation.episodes:,} validation games"
        if league := run.config.league:
            games = f"validation games against {league.yardstick}"
        won = f", won {champion.validation_win_rate:.1%} of {games}"
        found += won if is_winnable(game) else f" on {games}"
    stopped = (
        f"stopped at generation {run.generations:,}: {run.steps:,} steps in {run.seconds:.1f} s"
    )
    return "\n".join([stopped, found, *_constants(champion), f"saved in {run.folder}"])


def evaluation_summary(champion: "Champion", result: "Evaluation", opponent: str | None) -> str:
    """Say how a champion did on test episodes."""
    from games_jax.game import is_deterministic, is_two_player, is_winnable, title_of
    from jaxevo.champions import DuelEvaluation

    game = champion.game
    games = "identical games" if is_deterministic(game) else "unseen games"
    opponent = opponent or ("random" if is_two_player(game) else None)
    against = f" against {opponent}" if opponent else ""
    lines = [f"{result.episodes:,} {games} of {title_of(game)}{against}, {result.steps:,} steps"]
    if is_winnable(game):
        lines.append(f"won    {result.win_rate:.1%}")
    ends = f"min {result.score_min:g}, max {result.score_max:g}"
    lines.append(f"score  mean {_score(game, result.score_mean)}, {ends}")
    if isinstance(result, DuelEvaluation):
        lines.append(f"duels  {result.wins:,} won, {result.losses:,} lost, {result.draws:,} drawn")
    if result.cut_off:
        lines.append(f"{result.cut_off:,} games lasted until max_episode_steps, and were cut off")
    return "\n".join(lines + _constants(champion))


def league_summary(table: "LeagueTable") -> str:
    """Show each player's rating, and its share of the points against each other one."""
    places = [str(place) for place in range(1, len(table.names) + 1)]
    rows = [["", "player", "Elo", "95% interval", *places]]
    for row, name in enumerate(table.names):
        interval = f"{table.elo_low[row]:z.0f} to {table.elo_high[row]:z.0f}"
        shares = ["-" if math.isnan(share) else f"{100 * share:.0f}" for share in table.shares[row]]
        rows.append([places[row], name, f"{table.elo[row]:z.0f}", interval, *shares])
    heading = f"{table.game}: {table.episodes:,} duels between each two"
    legend = "A numbered column is the row's percentage of the points against that player."
    cut_off = f"{table.cut_off:,} duels lasted until max_episode_steps, and were cut off."
    return "\n".join([heading, *_aligned(rows), legend, *([cut_off] if table.cut_off else [])])


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _interval(row: dict[str, Any]) -> str:
    return "" if row["low"] is None else f"{row['low']:.5g} to {row['high']:.5g}"


def sweep_summary(result: "SweepResult") -> str:
    """Show the head of the ranking, the winner's test scores, and why any trials failed."""
    from jaxevo.sweeps.design import shown

    names = ["rank", *result.keys, "seeds"]
    if any(row["failed"] for row in result.ranking):
        names.append("failed")
    if len({row["rung"] for row in result.ranking}) > 1:
        names.append("rung")
    table = [[*names, "interquartile mean", "95% interval"]] + [
        [*(shown(row[name]) for name in names), f"{row['iqm']:.5g}", _interval(row)]
        for row in result.ranking[:_SETTINGS_SHOWN]
    ]
    lines = _aligned(table) if result.ranking else []
    if hidden := len(result.ranking[_SETTINGS_SHOWN:]):
        lines.append(f"and {hidden:,} more settings")
    if result.winner and (test := result.winner.get("test")):
        lines.append(
            f"the winner on unseen episodes: {test['iqm']:.5g}"
            + (f" ({_interval(test)})" if test["seeds"] > 1 else "")
            + f"; its best champion, of seed {result.winner['seed']}: {test['champion']:.5g}"
        )
    reasons = collections.Counter(row["reason"] for row in result.failures)
    for reason, count in reasons.most_common(_REASONS_SHOWN):
        lines.append(f"failed, {count:,} of {len(result.trials):,} trials: {reason}")
    return "\n".join([*lines, f"saved in {result.folder}"])
