"""What the commands print for people."""

import collections
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxevo.landscape import Landscape
    from jaxevo.sweeps import SweepResult
    from jaxevo.training import Champion, Evaluation, Run

_WEAK_POINTS_SHOWN = 5
_SETTINGS_SHOWN, _REASONS_SHOWN = 10, 3


def _score(game: Any, value: float) -> str:
    words = [f"{value:.6g}" if abs(value) < 0.1 else f"{value:.2f}", getattr(game, "unit", "")]
    words += ["(lower is better)"] * getattr(game, "lower_is_better", False)
    return " ".join(filter(None, words))


def _constants(champion: "Champion") -> list[str]:
    groups: dict[str, list[str]] = {}
    for key, value in champion.constants.items():
        group, _, name = key.rpartition(".")
        groups.setdefault(group, []).append(f"{name} {value:.6g}")
    return [(f"{group}: " if group else "") + ", ".join(named) for group, named in groups.items()]


def run_summary(run: "Run") -> str:
    """Say how far a run got, and where it is."""
    champion, games = run.champion, run.config.validation.episodes
    found = f"champion of generation {champion.generation:,}: score "
    found += _score(champion.game, champion.validation_score)
    if run.config.game and not getattr(champion.game, "is_deterministic", False):
        found += f", won {champion.validation_win_rate:.1%} of {games:,} validation games"
    stopped = (
        f"stopped at generation {run.generations:,}: {run.steps:,} steps in {run.seconds:.1f} s"
    )
    return "\n".join([stopped, found, *_constants(champion), f"saved in {run.folder}"])


def evaluation_summary(champion: "Champion", result: "Evaluation") -> str:
    """Say how a champion did on test episodes."""
    game = champion.game
    lines = [
        f"{result.episodes:,} unseen games of {game.name}, {result.steps:,} steps",
        f"won    {result.win_rate:.1%}",
        f"score  mean {_score(game, result.score_mean)}, "
        f"min {result.score_min:g}, max {result.score_max:g}",
    ]
    if hasattr(result, "draws"):
        lines.append("duels  {wins:,} won, {losses:,} lost, {draws:,} drawn".format(**vars(result)))
    return "\n".join(lines + _constants(champion))


def landscape_summary(found: "Landscape") -> str:
    """Say how a level can be brought down."""
    scene = found.game.scene
    lines = [
        f"{scene.name}: {found.mean_height.size:,} throws in {found.seconds:.2f} s. "
        f"Undisturbed, the mean height is {found.undisturbed_height:.2f} m",
        f"toppled by      {found.toppled_share:.1%} of the throws",
    ]
    for name, throw in (("best", found.best_throw), ("most forgiving", found.most_forgiving_throw)):
        lines.append(
            f"{name:16}angle {throw['angle']:.3f}, force {throw['force']:.1f}: "
            f"{throw['height']:.2f} m; with a shaky hand {throw['shaken_height']:.2f} m, "
            f"and topples {throw['shaken_toppled_share']:.0%}"
        )
    for point in found.weak_points[:_WEAK_POINTS_SHOWN]:
        if point["hits"]:
            body = scene.bodies[point["body"]]
            lines.append(
                f"weak point      bodies[{point['body']}], {body.role} at {body.position}: takes "
                f"{point['damage']:.0%} of the height, over {point['hits']:,} first hits"
            )
    return "\n".join(lines)


def _interval(row: dict[str, Any]) -> str:
    return "" if row["low"] is None else f"{row['low']:.5g} to {row['high']:.5g}"


def sweep_summary(result: "SweepResult") -> str:
    """Show the head of the ranking, the winner's test scores, and why any trials failed."""
    from jaxevo.sweeps.design import shown

    has_rungs = len({row["rung"] for row in result.ranking}) > 1
    names = ["rank", *result.keys, "seeds", *["rung"] * has_rungs]
    table = [[*names, "interquartile mean", "95% interval"]] + [
        [*(shown(row[name]) for name in names), f"{row['iqm']:.5g}", _interval(row)]
        for row in result.ranking[:_SETTINGS_SHOWN]
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table if result.ranking]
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
