"""Maps: the original project's three arenas, and XPilot's own .xp files."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from games_jax.component import explained
from games_jax.files import read_at_most
from games_jax.xpilot import xp_file

MOST_BLOCKS_EACH_WAY = 500
_DEFAULT_SIZE = 100  # blocks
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
_LABELS = ("mapname", "mapauthor", "mapdata")
_ALIASES = {
    "firerepeat": "firerepeatrate",
    "shots": "maxplayershots",
    "playerwallbrake": "playerwallbouncebrakefactor",
    "maxunshieldedbouncespeed": "maxunshieldedwallbouncespeed",
    "maxunshieldedbounceangle": "maxunshieldedplayerwallbounceangle",
}
# XPilot brings each of these to between 0 and a limit, so maps may well exceed it.
_CLAMPED = {
    "maxUnshieldedWallBounceSpeed": 10_000,
    "maxUnshieldedPlayerWallBounceAngle": 180,
    "playerWallBounceBrakeFactor": 1,
}
_READERS: dict[type, Callable[[str], Any]] = {
    bool: xp_file.as_switch,
    int: xp_file.as_integer,
    float: xp_file.as_real,
    tuple: xp_file.as_point,
}
# A tab, or a letter in UTF-8, is not as many blocks wide as it looks.
_MISLEADING = re.compile(r"\t|[\xc2-\xf4][\x80-\xbf]")


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="camel"):
    """The map options that are simulated, with XPilot's defaults.

    Configs and champions store this and `Map` as tables, so a field keeps its name for good, and
    a new one needs a default.
    """

    map_width: _Blocks = _DEFAULT_SIZE
    map_height: _Blocks = _DEFAULT_SIZE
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
_READ = {*_SIMULATED, "extraborder"}


class Map(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A grid of blocks, top row first, in the letters of the .xp format."""

    name: str
    rows: tuple[str, ...]
    options: Options
    ignored_options: tuple[str, ...] = ()
    missing_sizes: tuple[str, ...] = ()  # those whose default cut off some of the file's blocks

    @property
    def unsimulated(self) -> list[str]:
        """What the map has that makes no difference here."""
        letters = set("".join(self.rows))
        found = [name for name, kinds in _UNSIMULATED_BLOCKS.items() if letters & set(kinds)]
        for size in self.missing_sizes:
            found.append(f"the blocks beyond {_DEFAULT_SIZE}, since {size} is not given")
        if self.ignored_options:
            found.append(f"the options {', '.join(self.ignored_options)}")
        return found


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
    entries = xp_file.read_entries(data, _READ, _ALIASES)
    grid = _grid(entries.get("mapdata", ""))
    table = _option_table(entries)
    options = _converted(table, Options)
    width, height = options.map_width, options.map_height
    rows = [row[:width].ljust(width) for row in (grid + [""] * height)[:height]]
    if _value("extraBorder", entries.get("extraborder", "no"), bool):
        rows = ["x" * (width + 2), *(f"x{row}x" for row in rows), "x" * (width + 2)]
        options = _converted(table | {"mapWidth": width + 2, "mapHeight": height + 2}, Options)
    drawn = {"mapWidth": max(map(len, grid)), "mapHeight": len(grid)}
    return Map(
        name=entries.get("mapname", name),
        rows=tuple(rows),
        options=options,
        ignored_options=tuple(key for key in entries if key not in _READ and key not in _LABELS),
        missing_sizes=tuple(
            size for size, blocks in drawn.items() if size not in table and blocks > _DEFAULT_SIZE
        ),
    )


def _grid(text: str) -> list[str]:
    """Return the rows of `mapData`, less the space after and below its last blocks."""
    if not text.strip():
        raise ValueError("it has no map: the option mapData is missing or empty")
    rows = [row.rstrip() for row in text.rstrip().split("\n")]
    for number, row in enumerate(rows, 1):
        if odd := _MISLEADING.search(row):
            raise ValueError(
                f"mapData, row {number}, column {odd.start() + 1}: a block is a space or an "
                f"ASCII sign, not {odd[0]!a}"
            )
    return [re.sub(r"[^ -~]", " ", row) for row in rows]


def _option_table(entries: dict[str, str]) -> dict[str, Any]:
    """Return the values of the simulated options that a file sets."""
    table = {}
    for key, field in _SIMULATED.items():
        if key in entries:
            table[field.encode_name] = _value(field.encode_name, entries[key], type(field.default))
    for option, limit in _CLAMPED.items():
        if option in table:
            table[option] = min(max(table[option], 0), limit)
    return table


def _value(option: str, text: str, kind: type) -> Any:
    try:
        return _READERS[kind](text)
    except ValueError as error:
        raise ValueError(f"{option}: {error}") from None


def _converted(table: Any, kind: Any) -> Any:
    try:
        return msgspec.convert(table, kind, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(explained(error)) from None
