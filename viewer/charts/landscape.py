"""A Jumpers landscape, beside its structure coloured by weakness."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Circle, Rectangle

from jaxevo.landscape import Landscape
from viewer import theme
from viewer.charts.figures import chart, heat, hex_colour

_MOST_NUMBERED_BODIES = 40


def draw(landscape: Landscape, path: Path) -> None:
    """Save the picture."""
    title = f"{landscape.game.scene.name}: {landscape.toppled_share:.0%} of throws topple it"
    with chart(path, 1, 2, title, panel_size=(6.0, 5.0)) as (grid, structure):
        _draw_grid(grid, landscape)
        _draw_structure(structure, landscape)


def _draw_grid(axes: Axes, landscape: Landscape) -> None:
    heights = landscape.mean_height
    limits = landscape.game.scene.walls.floor, max(landscape.undisturbed_height, heights.min())
    mesh = axes.pcolormesh(
        landscape.angles,
        landscape.forces,
        heights.T,
        cmap=heat().reversed(),
        norm=Normalize(*limits),
    )
    axes.figure.colorbar(mesh, label="mean height, m (lower is better)")
    style: Any = {
        "color": hex_colour(theme.TEXT),
        "edgecolors": hex_colour(theme.BACKGROUND),
        "clip_on": False,
        "zorder": 5,
    }
    for name, throw, marker, size in (
        ("best", landscape.best_throw, "*", 260),
        ("most forgiving", landscape.most_forgiving_throw, "o", 110),
    ):
        label = f"{name}: angle {throw['angle']:.3f}, force {throw['force']:.1f}"
        axes.scatter(throw["angle"], throw["force"], size, marker=marker, label=label, **style)
    axes.set(title="The score of each throw", xlabel="angle, radians", ylabel="force")
    axes.figure.legend(loc="outside lower left", ncols=2)


def _draw_structure(axes: Axes, landscape: Landscape) -> None:
    bodies, scale = landscape.game.scene.bodies, ScalarMappable(Normalize(0, 100), heat())
    for point in landscape.weak_points:
        body = bodies[point["body"]]
        fill = heat()(max(point["damage"], 0.0)) if point["hits"] else "none"
        style: Any = {"facecolor": fill, "edgecolor": hex_colour(theme.MUTED), "linewidth": 0.8}
        if body.size:
            corner = np.subtract(body.position, np.divide(body.size, 2))
            turned: Any = {"angle": math.degrees(body.angle), "rotation_point": "center"}
            axes.add_patch(Rectangle(tuple(corner), body.size[0], body.size[1], **turned, **style))
        else:
            axes.add_patch(Circle(body.position, body.radius or 0, **style))
        if len(bodies) <= _MOST_NUMBERED_BODIES:
            x, y = body.position
            ink = hex_colour(theme.BACKGROUND if (point["damage"] or 0) > 0.2 else theme.TEXT)
            axes.text(x, y, str(point["body"]), size=7, color=ink, ha="center", va="center")
    axes.axhline(landscape.game.scene.walls.floor, color=hex_colour(theme.MUTED), linewidth=1)
    axes.set(title="Weak points. Hollow bodies are never hit first", xlabel="m")
    axes.set_aspect("equal", adjustable="datalim")
    axes.autoscale_view()
    axes.figure.colorbar(scale, ax=axes, label="height lost after a first hit here, %")
