"""Options that several commands share."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import UseAppendAction, arg

from jaxevo.errors import JaxevoError


def named(metavar: str) -> Any:
    """Describe an option whose default, None, would mean nothing to a reader."""
    return arg(metavar=metavar, help_behavior_hint="")


Number = Annotated[int | None, named("N")]
Whole = Annotated[int, arg(metavar="N")]
Seconds = Annotated[float | None, named("SECONDS")]
ChampionPath = Annotated[Path, arg(metavar="DIR|FILE")]
OptionalChampion = Annotated[Path | None, named("DIR|FILE")]
Opponent = Annotated[str | None, named("DIR|FILE|bot")]
Settings = Annotated[
    UseAppendAction[tuple[str, ...]],
    arg(name="set", metavar="KEY=VALUE", help_behavior_hint="(repeatable)"),
]


def parse_settings(settings: Sequence[str]) -> dict[str, Any]:
    """Read each KEY=VALUE, whose value is TOML or a bare word."""
    overrides = {}
    for setting in settings:
        key, equals, text = (piece.strip() for piece in setting.partition("="))
        if not (key and equals):
            raise JaxevoError(f"--set {setting}: write KEY=VALUE, as in --set population=100.")
        try:
            overrides[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            overrides[key] = text
    return overrides
