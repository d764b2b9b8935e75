"""From a scene to the solver's tables: four walls, the boxes, the circles, and last the bird."""

import functools
import math
from typing import Any

import msgspec
import numpy as np

from games_jax.jumpers.physics import Bodies, Shapes
from games_jax.jumpers.physics.bodies import Velocities
from games_jax.jumpers.scene import Body, Scene, Walls

WALLS = ("floor", "ceiling", "left wall", "right wall")
_WALL_THICKNESS = 50.0


def _wall_bodies(walls: Walls) -> list[Body]:
    x, y = (walls.left + walls.right) / 2, (walls.floor + walls.ceiling) / 2
    width, height = walls.right - walls.left, walls.ceiling - walls.floor
    thick, half = _WALL_THICKNESS, _WALL_THICKNESS / 2
    boxes = (
        ((x, walls.floor - half), (width + thick, thick)),
        ((x, walls.ceiling + half), (width + thick, thick)),
        ((walls.left - half, y), (thick, height + thick)),
        ((walls.right + half, y), (thick, height + thick)),
    )
    surface: Any = {"friction": walls.friction, "restitution": walls.restitution}
    return [Body(shape="box", position=at, size=size, **surface) for at, size in boxes]


@functools.lru_cache(maxsize=64)
def rows_of_bodies(scene: Scene) -> np.ndarray:
    """Return the solver's row for each of the scene's bodies."""
    order = np.argsort([body.shape == "circle" for body in scene.bodies], kind="stable")
    return len(WALLS) + np.argsort(order)


@functools.lru_cache(maxsize=64)
def tables(scene: Scene, destructible: bool = False) -> tuple[Shapes, Bodies]:
    """Return the shapes, and the bodies at rest. The bird does not exist until it is thrown."""
    scored = [scene.bodies[index] for index in np.argsort(rows_of_bodies(scene))]
    rows = [*_wall_bodies(scene.walls), *scored, Body(**msgspec.structs.asdict(scene.bird))]
    shapes = Shapes(*np.array([_shape(body, destructible) for body in rows], np.float32).T.copy())
    shapes.inverse_mass[: len(WALLS)] = shapes.inverse_inertia[: len(WALLS)] = 0
    shapes.strength[: len(WALLS)] = shapes.strength[-1] = np.inf
    places = [(*body.position, math.cos(body.angle), math.sin(body.angle)) for body in rows]
    x, y, cosine, sine = np.array(places, np.float32).T
    still = Velocities(*np.zeros((3, len(rows)), np.float32))
    exists: Any = np.arange(len(rows)) < len(rows) - 1
    return shapes, Bodies(x, y, cosine, sine, still, exists)


def _shape(body: Body, destructible: bool) -> Shapes:
    (width, height), radius, material = body.size or (0, 0), body.radius or 0, body.material
    mass = material.density * (width * height + math.pi * radius**2)
    inertia = mass * ((width**2 + height**2) / 12 + radius**2 / 2)
    strength = material.strength if destructible or body.strength else math.inf
    surface = material.friction, material.restitution
    return Shapes(width / 2, height / 2, radius, 1 / mass, 1 / inertia, *surface, strength)
