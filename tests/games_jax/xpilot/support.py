"""Small maps for XPilot's tests."""

from pathlib import Path

from games_jax.xpilot.maps import parse_map

CAVERN = Path(__file__).parents[3] / "experiments" / "examples" / "maps" / "cavern.xp"


def map_of(*rows, **options):
    """Read an .xp file that has these rows, top first, and these options."""
    options = {"mapWidth": len(rows[0]), "mapHeight": len(rows)} | options
    lines = [f"{name}: {value}" for name, value in options.items()]
    return parse_map("\n".join([*lines, "mapData: \\multiline: END", *rows, "END"]).encode())
