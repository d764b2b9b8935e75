"""The commands. Each one's signature and docstring are its options and its help."""

import dataclasses
import json as json_module
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import UseAppendAction, arg

import jaxevo
from jaxevo.errors import JaxevoError
from jaxevo.presets import preset_texts

_NO_DEFAULT_SHOWN = ""
Number = Annotated[int | None, arg(metavar="N", help_behavior_hint=_NO_DEFAULT_SHOWN)]
Seconds = Annotated[float | None, arg(metavar="SECONDS", help_behavior_hint=_NO_DEFAULT_SHOWN)]
Settings = Annotated[
    UseAppendAction[tuple[str, ...]],
    arg(name="set", metavar="KEY=VALUE", help_behavior_hint="(repeatable)"),
]


def list_presets() -> None:
    """List the presets."""
    presets = preset_texts()
    width = max(map(len, presets))
    for name, text in presets.items():
        print(f"{name:{width}}  {text.splitlines()[0].removeprefix('# ')}")


def train(
    source: Annotated[str, arg(metavar="PRESET|FILE.toml")],
    /,
    out: Annotated[Path | None, arg(metavar="DIR", help_behavior_hint=_NO_DEFAULT_SHOWN)] = None,
    seed: Number = None,
    generations: Number = None,
    time_limit: Seconds = None,
    start_from: Annotated[
        Path | None, arg(metavar="DIR|FILE", help_behavior_hint=_NO_DEFAULT_SHOWN)
    ] = None,
    settings: Settings = (),
) -> None:
    """Train a champion.

    Args:
        source: A name from `jaxevo list`, or a config file.
        out: The run folder to make. By default, an unused one under runs/.
        seed: Decides every random draw of the run.
        generations: Stop after this many, in place of the config's stopping rule.
        time_limit: Stop after this much training, in place of the config's stopping rule.
        start_from: A champion to start from. The run takes over its network.
        settings: Change a setting, as in game.size=12 or policy.hidden=[32,16].
    """
    run = jaxevo.train(
        source,
        out=out,
        seed=seed,
        generations=generations,
        time_limit=time_limit,
        start_from=start_from,
        overrides=_parsed(settings),
    )
    _print_run(run)


def resume(
    folder: Annotated[Path, arg(metavar="DIR")],
    /,
    generations: Number = None,
    time_limit: Seconds = None,
    settings: Settings = (),
) -> None:
    """Go on with a run that was stopped or killed, or train a finished one further.

    Args:
        folder: The run folder.
        generations: Stop at this total, in place of the run's stopping rule.
        time_limit: Stop at this total of training time, in place of the run's stopping rule.
        settings: Change devices, checkpoint_seconds or a stop setting.
    """
    overrides = _parsed(settings)
    _print_run(
        jaxevo.resume(folder, generations=generations, time_limit=time_limit, overrides=overrides)
    )


def evaluate(
    champion: Annotated[Path, arg(metavar="DIR|FILE")],
    /,
    episodes: Annotated[int, arg(metavar="N")] = 1000,
    seed: Annotated[int, arg(metavar="N")] = 0,
    settings: Settings = (),
    json: bool = False,
    record: Annotated[
        Path | None, arg(metavar="FILE.json", help_behavior_hint=_NO_DEFAULT_SHOWN)
    ] = None,
) -> None:
    """Score a champion on episodes that it has never seen.

    Args:
        champion: A run folder or a champion file.
        episodes: How many to play.
        seed: Chooses the episodes.
        settings: Change a game setting, as in game.size=12, or devices.
        json: Print one JSON object.
        record: Also write every episode's moves and random draws to this file.
    """
    overrides = _parsed(settings)
    devices = overrides.pop("devices", None)
    player = jaxevo.load(champion).with_settings(overrides)
    result = player.evaluate(episodes, seed=seed, devices=devices, record=record)
    if json:
        print(json_module.dumps(dataclasses.asdict(result)))
        return
    print(f"{result.episodes:,} unseen games of {player.game.name}, {result.steps:,} steps")
    print(f"won    {result.win_rate:.1%}")
    print(
        f"score  mean {result.score_mean:.2f}, min {result.score_min:g}, max {result.score_max:g}"
    )


def _parsed(settings: Sequence[str]) -> dict[str, Any]:
    overrides = {}
    for setting in settings:
        key, equals, text = (piece.strip() for piece in setting.partition("="))
        if not (key and equals):
            raise JaxevoError(f"--set {setting}: write KEY=VALUE, as in --set population=100.")
        try:
            overrides[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            overrides[key] = text  # a bare word
    return overrides


def _print_run(run: "jaxevo.Run") -> None:
    champion = run.champion
    print(f"stopped at generation {run.generations:,}: {run.steps:,} steps in {run.seconds:.1f} s")
    print(
        f"champion of generation {champion.generation:,}: score {champion.validation_score:.2f}, "
        f"won {champion.validation_win_rate:.1%} of {run.config.validation.episodes:,} "
        "validation games"
    )
    print(f"saved in {run.folder}")


COMMANDS: dict[str, Callable[..., None]] = {
    "list": list_presets,
    "train": train,
    "resume": resume,
    "eval": evaluate,
}
