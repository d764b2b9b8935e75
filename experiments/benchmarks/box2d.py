"""Jumpers' landscapes beside Box2D's: speed and agreement. Needs g++ and Box2D 2.4's headers."""

import ctypes
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tyro

from games_jax import Jumpers
from games_jax.jumpers import Scene
from games_jax.jumpers.game import TOPPLED
from jaxevo.landscape import Survey, landscape

_EXAMPLES = sorted(Path(__file__).parents[1].glob("examples/scenes/*.json"))
_UNTOUCHED = 0.98  # of the undisturbed height: above it, differences are noise


class Agreement(NamedTuple):
    """How alike two grids of heights are, each as a share of its own undisturbed height."""

    rank_correlation: float
    mean_difference: float
    same_verdict: float

    @staticmethod
    def of(ours: np.ndarray, theirs: np.ndarray) -> "Agreement":
        """Compare them."""
        ranks = [_ranks(np.where(grid > _UNTOUCHED, 1, grid).ravel()) for grid in (ours, theirs)]
        same = np.mean((ours < TOPPLED) == (theirs < TOPPLED))
        return Agreement(np.corrcoef(ranks)[0, 1], abs(ours - theirs).mean(), same)


def _ranks(values: np.ndarray) -> np.ndarray:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[places]


def box2d_heights(scene: Scene, throws: np.ndarray) -> tuple[np.ndarray, float]:
    """Return Box2D's score for each [angle, force], and the seconds that it took."""

    def row(body: Any, material: Any) -> list[float]:
        size = getattr(body, "size", None) or (body.radius, 0)
        surface = material.density, material.friction, material.restitution
        return [body.shape == "circle", *body.position, getattr(body, "angle", 0), *size, *surface]

    walls = scene.walls
    room = walls.left, walls.right, walls.floor, walls.ceiling, walls.friction, walls.restitution
    world = np.array([scene.gravity[1], scene.dt, scene.steps, *room])
    bodies = np.array([*(row(b, b.material) for b in scene.bodies), row(scene.bird, scene.bird)])
    flat = np.ascontiguousarray(throws, float).reshape(-1, 2)
    heights = np.zeros(len(flat))
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_name("box2d_throws.cpp"), f"{folder}/throws.so"
        subprocess.run(
            ["g++", "-O2", "-shared", "-fPIC", source, "-o", built, "-lbox2d"], check=True
        )
        library = ctypes.CDLL(built)
    start = time.perf_counter()
    library.mean_heights(
        world.ctypes, len(bodies), bodies.ctypes, len(flat), flat.ctypes, heights.ctypes
    )
    return heights.reshape(throws.shape[:-1]), time.perf_counter() - start


def main(scenes: tuple[str, ...] = (), /, angles: int = 48, forces: int = 32) -> None:
    """Print a Markdown table. Both sides use one core.

    Args:
        scenes: Files or built-in towers. By default, three towers and the example scenes.
        angles: Of the grid.
        forces: Of the grid.
    """
    print(
        "| Scene | Bodies | Throws a second | Box2D's | Ratio "
        "| Rank correlation | Mean difference | Same verdict |"
    )
    print("|---" * 8 + "|")
    for name in scenes or ("tower2", "tower3", "tower5", *map(str, _EXAMPLES)):
        source: Any = name
        game = Jumpers(source)
        ours = landscape(game, Survey(angles, forces, devices=1))
        throws = np.stack(np.meshgrid(ours.angles, ours.forces, indexing="ij"), axis=-1)
        theirs, seconds = box2d_heights(game.scene, throws)
        undisturbed = box2d_heights(game.scene, np.zeros((1, 2)))[0]
        alike = Agreement.of(ours.mean_height / ours.undisturbed_height, theirs / undisturbed)
        rates = (f"{theirs.size / spent:,.0f}" for spent in (ours.seconds, seconds))
        cells = (
            f"`{game.scene.name}`",
            len(game.scene.bodies),
            *rates,
            f"{seconds / ours.seconds:.1f}",
        )
        print("|", " | ".join(map(str, cells)), "| {:.2f} | {:.1%} | {:.1%} |".format(*alike))


if __name__ == "__main__":
    tyro.cli(main)
