"""Options that several commands share."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
from tyro.conf import UseAppendAction, arg
from tyro.constructors import PrimitiveConstructorSpec

from jaxevo.errors import JaxevoError


def named(metavar: str) -> Any:
    """Describe an option whose default, None, would mean nothing to a reader."""
    return arg(metavar=metavar, help_behavior_hint="")


def _whole_number(words: list[str]) -> int:
    """Read a count, which may be written as 1e3. A seed has more digits than a float."""
    return (
        int(words[0])
        if words[0].isdecimal()
        else msgspec.convert(float(words[0]), int, strict=False)
    )


_WHOLE: Any = PrimitiveConstructorSpec(
    nargs=1,
    metavar="N",
    instance_from_str=_whole_number,
    is_instance=lambda value: isinstance(value, int),
    str_from_instance=lambda value: [str(value)],
)
Number = Annotated[int | None, named("N"), _WHOLE]
Whole = Annotated[int, arg(metavar="N"), _WHOLE]
Seconds = Annotated[float | None, named("SECONDS")]
ChampionPath = Annotated[Path, arg(metavar="DIR|FILE")]
OptionalChampion = Annotated[Path | None, named("DIR|FILE")]
Opponent = Annotated[str | None, named("DIR|FILE|NAME")]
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
        except (ValueError, RecursionError):
            overrides[key] = text
    return overrides
