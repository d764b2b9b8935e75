"""`jaxevo landscape`. It loads JAX only when it is run."""

import json as json_module
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from tyro.conf import arg

from jaxevo import plugins
from jaxevo.cli.options import Settings, Whole, named, parse_settings

if TYPE_CHECKING:
    from jaxevo.recipes.jumpers.landscape import Landscape

_WEAK_POINTS_SHOWN = 5


def survey_landscape(
    scene: Annotated[str, arg(metavar="SCENE.json")],
    /,
    angles: Whole = 48,
    forces: Whole = 32,
    shake: Annotated[float, arg(metavar="STEPS")] = 2.0,
    settings: Settings = (),
    json: bool = False,
    out: Annotated[Path | None, named("FILE.png")] = None,
) -> None:
    """Try a grid of throws on a Jumpers scene, and find its weak points.

    Args:
        scene: A scene file, or a built-in tower such as tower5 or tower8-stone.
        angles: How many, evenly spaced over the scene's range.
        forces: How many, likewise.
        shake: A shaky hand's standard deviation, in the scene's angle and force steps.
        settings: Change a game setting, as in game.destructible=true, or devices.
        json: Print one JSON object, with the whole grid.
        out: Also draw the landscape and the weak points in this file.
    """
    from jaxevo.champions.blueprint import game_from
    from jaxevo.config.tables import from_table
    from jaxevo.recipes.jumpers.landscape import Survey, landscape

    overrides = parse_settings(settings)
    grid = {
        "angles": angles,
        "forces": forces,
        "shake": shake,
        "devices": overrides.pop("devices", None),
    }
    game: Any = game_from({"name": "jumpers", "scene": scene}, overrides)
    found = landscape(game, from_table(Survey, grid, "--"))
    if found.warning:
        warnings.warn(found.warning, stacklevel=1)
    print(json_module.dumps(found.as_table()) if json else landscape_summary(found))
    if out:
        plugins.viewer().draw_landscape(found, out)


def landscape_summary(found: "Landscape") -> str:
    """Say how a level can be brought down."""
    scene = found.game.scene
    lines = [
        f"{scene.name}: {found.mean_height.size:,} throws in {found.seconds:.2f} s. "
        f"Undisturbed, the mean height is {found.undisturbed_height:.2f} m",
        f"toppled by      {found.toppled_share:.1%} of the throws",
    ]
    for name, throw in (("best", found.best_throw), ("most forgiving", found.most_forgiving_throw)):
        lines.append(
            f"{name:16}angle {throw['angle']:.3f}, force {throw['force']:.1f}: "
            f"{throw['height']:.2f} m; with a shaky hand {throw['shaken_height']:.2f} m, "
            f"and topples {throw['shaken_toppled_share']:.0%}"
        )
    for point in found.weak_points[:_WEAK_POINTS_SHOWN]:
        if point["hits"]:
            body = scene.bodies[point["body"]]
            lines.append(
                f"weak point      bodies[{point['body']}], {body.role} at {body.position}: takes "
                f"{point['damage']:.0%} of the height, over {point['hits']:,} first hits"
            )
    return "\n".join(lines)
