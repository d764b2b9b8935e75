"""One drawing for each game, which the game names as its `drawing`."""

import pkgutil
from typing import Any

from games_jax.game import Drawable, name_of
from jaxevo.errors import JaxevoError
from viewer.games.drawing import Drawing, DrawsTogether, HasInstruments, Overlays

__all__ = ["Drawing", "DrawsTogether", "HasInstruments", "Overlays", "drawing_of"]


def drawing_of(game: Any) -> Drawing:
    """Return the game's drawing."""
    if not isinstance(game, Drawable):
        raise JaxevoError(
            f"{name_of(game)} has no drawing. Write a viewer.games.Drawing, and name it as the "
            "game's `drawing`, or keep its moves with `jaxevo eval --record`."
        )
    drawing = game.drawing
    return (pkgutil.resolve_name(drawing) if isinstance(drawing, str) else drawing)(game)
