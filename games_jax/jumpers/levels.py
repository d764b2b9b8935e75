"""Getting a scene: a built-in tower, a JSON file or a table. Each is checked before it is used."""

import json
import math
import re
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from games_jax.component import explained
from games_jax.files import read_at_most
from games_jax.jumpers.physics.world import MOST_SUBSTEPS
from games_jax.jumpers.scene import MATERIALS, MOST_BODIES, Body, Role, Scene, Walls
from games_jax.jumpers.tables import WALLS, rows_of_bodies, tables

_MOST_MEBIBYTES = 16
_ALLOWED_OVERLAP = 0.03  # metres
_STOREY = 2.4


def tower(storeys: int, material: Role = "wood") -> Scene:
    """Return storeys of two posts and a beam, with a pig on top.

    >>> len(tower(3).bodies)
    10
    """
    if not 1 <= storeys <= (MOST_BODIES - 1) // 3:
        raise ValueError(f"a tower has 1 to {(MOST_BODIES - 1) // 3} storeys")
    boards = ((18.9, 1.0, (0.4, 2.0)), (21.1, 1.0, (0.4, 2.0)), (20.0, 2.2, (3.0, 0.4)))
    bodies = [
        Body(shape="box", role=material, position=(x, round(_STOREY * storey + y, 6)), size=size)
        for storey in range(storeys)
        for x, y, size in boards
    ]
    top = round(_STOREY * storeys, 6)
    return Scene(
        name=f"tower{storeys}-{material}".removesuffix("-wood"),
        walls=Walls(ceiling=max(20.0, top + 8)),
        bodies=(*bodies, Body(shape="circle", role="pig", position=(20.0, top + 0.5), radius=0.5)),
    )


def read_scene(source: Any) -> Scene:
    """Return the scene that a name such as `tower5-ice`, a path or a table gives.

    Raises:
        ValueError: The message names the body and the field at fault.
    """
    if not isinstance(source, str):
        return _checked(source)
    if built_in := re.fullmatch(r"tower(\d{1,9})(?:-(wood|ice|stone))?", source):
        material: Any = built_in[2] or "wood"
        return tower(int(built_in[1]), material)
    try:
        data = read_at_most(Path(source), _MOST_MEBIBYTES)
        return _checked(_unwrapped(json.loads(data, object_pairs_hook=_without_repeats)))
    except OSError as error:
        raise ValueError(
            f"{source}: {error.strerror}. Give a JSON file, or tower3, tower5-ice or the like"
        ) from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"{source} is not valid JSON: {error}") from None
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"{key} is given twice in one object. Keep one")
        table[key] = value
    return table


def _unwrapped(table: Any) -> Any:
    """A file may hold other data beside its `scene`, but no field that was meant for it."""
    if not isinstance(table, dict) or "scene" not in table:
        return table
    if strays := [key for key in table if key in Scene.__struct_fields__]:
        raise ValueError(f"{strays[0]} is beside `scene`. Move it inside")
    return table["scene"]


def _checked(table: Any) -> Scene:
    try:
        scene = msgspec.convert(table, Scene, strict=False)
    except msgspec.ValidationError as error:
        choices = f". A shape is box or circle, and a role one of {', '.join(MATERIALS)}"
        raise ValueError(explained(error) + (choices if "enum" in str(error) else "")) from None
    _require_no_overlap(scene)
    bird = scene.bird
    speed = scene.launch.force_range[1] / (bird.density * math.pi * bird.radius**2)
    if speed * scene.dt > MOST_SUBSTEPS / 2 * bird.radius:
        raise ValueError(
            f"launch.force_range: at {speed:,.0f} m/s the bird would cross over "
            f"{MOST_SUBSTEPS // 2} of its radii in a step. Lower the force or dt, or raise "
            "bird.radius or bird.density"
        )
    return scene


def _require_no_overlap(scene: Scene) -> None:
    walls = scene.walls
    names = [f"bodies[{index}]" for index in np.argsort(rows_of_bodies(scene))]
    names = [*(f"the {wall}" for wall in WALLS), *names, "bird"]
    shapes, bodies = tables(scene)
    for name, x, y in list(zip(names, bodies.x, bodies.y, strict=True))[len(WALLS) :]:
        if not (walls.left < x < walls.right and walls.floor < y < walls.ceiling):
            raise ValueError(f"{name}.position: ({x:g}, {y:g}) is outside the walls")
    # Row i, column j: how far body j is beyond each pair of body i's faces.
    turn, centre = bodies.cosine + 1j * bodies.sine, bodies.x + 1j * bodies.y
    offset, tilt = (centre - centre[:, None]) / turn[:, None], turn / turn[:, None]
    width, height, radius = shapes[:3]
    gap_x = abs(offset.real) - width[:, None] - abs(tilt.real) * width - abs(tilt.imag) * height
    gap_y = abs(offset.imag) - height[:, None] - abs(tilt.imag) * width - abs(tilt.real) * height
    by_faces = np.maximum(gap_x, gap_y)
    by_corner = np.where((gap_x > 0) & (gap_y > 0), np.hypot(gap_x, gap_y), by_faces)
    gaps = (
        np.where(radius > 0, by_corner, np.maximum(by_faces, by_faces.T)) - radius - radius[:, None]
    )
    for lower, higher in np.argwhere(np.triu(gaps < -_ALLOWED_OVERLAP, 1)):
        if higher >= len(WALLS):
            raise ValueError(
                f"{names[higher]}.position: it overlaps {names[lower]} by "
                f"{-gaps[lower, higher]:.2f} m. Move one of them"
            )
