"""Maps: the original project's three arenas, and XPilot's own .xp files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from games_jax.component import explained
from games_jax.files import read_at_most

MOST_BLOCKS_EACH_WAY = 500
_MOST_MEBIBYTES = 4
_Blocks = Annotated[int, Meta(ge=1, le=MOST_BLOCKS_EACH_WAY)]
_Mass = Annotated[float, Meta(ge=0, le=10_000)]
_Share = Annotated[float, Meta(ge=0, le=1)]
_UNSIMULATED_BLOCKS = {
    "fuel stations": "#",
    "cannons": "rcdf",
    "wormholes": "@()",
    "treasures": "*^",
    "targets": "!",
    "checkpoints": "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
    "friction zones": "z",
    "concentrators": "%&",
}
_LABELS = ("mapname", "mapauthor", "mapdata", "extraborder")
_SWITCHES = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="camel"):
    """The map options that are simulated, with XPilot's defaults."""

    map_width: _Blocks = 100
    map_height: _Blocks = 100
    ship_mass: _Mass = 20.0
    shot_mass: _Mass = 0.1
    shot_speed: Annotated[float, Meta(ge=0.1, le=1000)] = 21.0
    shot_life: Annotated[int, Meta(ge=1, le=10_000)] = 60
    fire_repeat_rate: Annotated[int, Meta(ge=0, le=10_000)] = 2
    max_player_shots: Annotated[int, Meta(ge=0, le=10_000)] = 256
    friction: _Share = 0.0
    gravity: Annotated[float, Meta(ge=-100, le=100)] = -0.14
    gravity_angle: Annotated[float, Meta(ge=-720, le=720)] = 90.0
    gravity_point_source: bool = False
    gravity_point: tuple[int, int] = (0, 0)
    shots_gravity: bool = True
    max_unshielded_wall_bounce_speed: Annotated[float, Meta(ge=0, le=10_000)] = 20.0
    max_unshielded_player_wall_bounce_angle: Annotated[float, Meta(ge=0, le=360)] = 30.0
    player_wall_bounce_brake_factor: _Share = 0.89
    edge_wrap: bool = False
    edge_bounce: bool = True
    gravity_clockwise: bool = False
    gravity_anticlockwise: bool = False


_SIMULATED = {field.encode_name.lower(): field for field in msgspec.structs.fields(Options)}


class Map(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A grid of blocks, top row first, in the letters of the .xp format."""

    name: str
    rows: tuple[str, ...]
    options: Options
    ignored_options: tuple[str, ...] = ()

    @property
    def unsimulated(self) -> list[str]:
        """What the map has that makes no difference here."""
        letters = set("".join(self.rows))
        blocks = [name for name, kinds in _UNSIMULATED_BLOCKS.items() if letters & set(kinds)]
        options = ", ".join(self.ignored_options)
        return [*blocks, f"the options {options}"] if options else blocks


def _arena(name: str, size: int, blocks: dict[tuple[int, int], str], **options: Any) -> Map:
    rows = ("".join(blocks.get((x, y), " ") for x in range(size)) for y in reversed(range(size)))
    shared: Any = {"shot_mass": 0.8, "fire_repeat_rate": 13, "max_player_shots": 20, "gravity": 0.0}
    gentle = {"shots_gravity": False, "max_unshielded_wall_bounce_speed": 5.0, "edge_bounce": False}
    return Map(name, tuple(rows), Options(size, size, **(shared | gentle | options)))


def _built_in() -> Iterator[Map]:
    bases = dict.fromkeys([(4, 25), (7, 22), (11, 11), (16, 3)], "1")
    bases |= dict.fromkeys([(7, 28), (23, 26), (20, 11), (27, 11), (6, 6)], "2")
    wall = {(x, y): "x" for x in range(32) for y in range(32) if {x, y} & {0, 31}}
    yield _arena("box", 32, wall | bases)
    yield _arena("wrapped", 32, bases, edge_wrap=True)
    fence = {
        (x, y): "+" for x in range(99) for y in range(99) if abs(x - 50) + abs(y - 55) in (37, 39)
    }
    shooters = [(35, 87), (69, 85), (14, 70), (88, 66), (15, 42), (85, 40), (35, 23), (64, 20)]
    yield _arena("well", 99, fence | dict.fromkeys(shooters, "2") | {(50, 55): "1"})


ARENAS = {arena.name: arena for arena in _built_in()}


def read_map(source: Any) -> Map | None:
    """Return the map that an arena's name, a path or a table gives.

    Raises:
        ValueError: The message names the file, and the option at fault.
    """
    if not isinstance(source, str):
        return source and _converted(source, Map)
    if source in ARENAS:
        return ARENAS[source]
    try:
        return parse_map(read_at_most(Path(source), _MOST_MEBIBYTES), Path(source).stem)
    except OSError as error:
        raise ValueError(
            f"{source}: {error.strerror}. Give an .xp file, or one of {', '.join(ARENAS)}"
        ) from None
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def parse_map(data: bytes, name: str = "map") -> Map:
    """Read the bytes of an .xp file."""
    if b"\0" in data:
        raise ValueError("it is not 8-bit text. If it is UTF-16, save it as UTF-8")
    entries = dict(_entries(data.removeprefix(b"\xef\xbb\xbf")))
    if not entries.get("mapdata", "").strip():
        raise ValueError("it has no map: the option mapData is missing or empty")
    rows = entries["mapdata"].split("\n")
    for number, row in enumerate(rows, 1):
        if odd := re.search(r"[^ -~]", row.rstrip()):  # the blocks after it would be out of place
            raise ValueError(
                f"mapData, row {number}, column {odd.start() + 1}: a block is a space or an "
                f"ASCII sign, not {odd[0]!a}"
            )
    table: dict[str, Any] = {"mapWidth": max(map(len, rows)), "mapHeight": len(rows)}
    table |= {
        _SIMULATED[key].encode_name: _value(_SIMULATED[key].encode_name, text, _SIMULATED[key].type)
        for key, text in entries.items()
        if key in _SIMULATED
    }
    options = _converted(table, Options)
    width, height = options.map_width, options.map_height
    rows = [row[:width].ljust(width) for row in (rows + [""] * height)[:height]]
    if _value("extraBorder", entries.get("extraborder", "no"), bool):
        rows = ["x" * (width + 2), *(f"x{row}x" for row in rows), "x" * (width + 2)]
        options = _converted(table | {"mapWidth": width + 2, "mapHeight": height + 2}, Options)
    ignored = tuple(key for key in entries if key not in _SIMULATED and key not in _LABELS)
    return Map(entries.get("mapname") or name, tuple(rows), options, ignored)


def _entries(data: bytes) -> Iterator[tuple[str, str]]:
    """Yield each option's name, in lower case, and its text."""
    lines = (line.decode("latin-1") for line in data.splitlines())
    for line in lines:
        key, colon, text = (piece.strip() for piece in line.partition("#")[0].partition(":"))
        if multiline := re.fullmatch(r"\\multiline\s*:\s*(.*)", text, re.IGNORECASE):
            body = []
            while (row := next(lines, None)) is not None and row.strip() != multiline[1]:
                body.append(row)
            if row is None:
                raise ValueError(f"it is cut off: {key} has no closing line {multiline[1]!r}")
            text = "\n".join(body)
        first_word = re.split(r"[\s=]", key)[0]
        if first_word.lower() in _SIMULATED and not (colon and key == first_word):
            raise ValueError(f"{first_word}: write an option as `name: value`, not {line[:40]!r}")
        if colon and key:
            yield key.lower(), text


def _value(key: str, text: str, kind: Any) -> Any:
    try:
        if kind is bool:
            return _SWITCHES[text.lower()]
        if kind == tuple[int, int]:
            return [float(word) for word in re.split(r"[,\s]+", text)]
        return float(text)
    except (KeyError, ValueError):
        expected = "yes or no" if kind is bool else "a number"
        raise ValueError(f"{key}: expected {expected}, not {text[:40]!r}") from None


def _converted(table: Any, kind: Any) -> Any:
    try:
        return msgspec.convert(table, kind, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(explained(error)) from None
