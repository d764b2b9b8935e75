"""The palette of the window, the recordings and the plots.

Read a colour when you draw, as `theme.TEAL`, since `using` changes it.
"""

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterator
from typing import TypeVar

from jaxevo.plugins import Theme

Colour = tuple[int, int, int]
Result = TypeVar("Result")

BACKGROUND: Colour = (13, 17, 28)
PANEL: Colour = (23, 30, 46)
RAISED: Colour = (30, 39, 59)
LINE: Colour = (52, 64, 92)
MUTED: Colour = (146, 158, 184)
TEXT: Colour = (233, 238, 248)

TEAL: Colour = (61, 214, 176)
AMBER: Colour = (255, 200, 87)
BLUE: Colour = (90, 169, 255)
CORAL: Colour = (255, 107, 107)
VIOLET: Colour = (180, 144, 255)
LIME: Colour = (178, 226, 96)
PINK: Colour = (255, 143, 199)
ORANGE: Colour = (255, 153, 84)
RIVAL = VIOLET
SERIES = (TEAL, AMBER, BLUE, CORAL, VIOLET, LIME, PINK, ORANGE, TEXT, MUTED)

# The same in every theme, for eyes and shading.
WHITE, INK = TEXT, BACKGROUND

_LIGHT: dict[str, Colour] = {
    "BACKGROUND": (255, 255, 255),
    "PANEL": (246, 247, 250),
    "RAISED": (228, 232, 240),
    "LINE": (192, 200, 214),
    "MUTED": (84, 94, 114),
    "TEXT": (20, 25, 38),
    "TEAL": (0, 148, 115),
    "AMBER": (222, 148, 0),
    "BLUE": (0, 108, 196),
    "CORAL": (214, 58, 52),
    "VIOLET": (126, 82, 204),
    "LIME": (104, 152, 16),
    "PINK": (204, 84, 150),
    "ORANGE": (196, 96, 20),
}
_PALETTES = {"dark": {name: globals()[name] for name in _LIGHT}, "light": _LIGHT}
_NAMES = {colour: name for palette in _PALETTES.values() for name, colour in palette.items()}


@contextlib.contextmanager
def using(name: Theme) -> Iterator[None]:
    """Give this module's colours the values that they have in a theme."""
    colours = _PALETTES[name]
    name_of = {globals()[key]: key for key in colours}
    series = tuple(colours[name_of[colour]] for colour in SERIES)
    new = {**colours, "RIVAL": colours["VIOLET"], "SERIES": series}
    old = {key: globals()[key] for key in new}
    globals().update(new)
    try:
        yield
    finally:
        globals().update(old)


def current(colour: Colour) -> Colour:
    """Return this theme's value of a colour that was read in another. Others stay as they are."""
    return globals()[_NAMES[colour]] if colour in _NAMES else colour


def cached(size: int) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Like `functools.lru_cache`, for a function whose result has the theme's colours in it."""

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        @functools.lru_cache(maxsize=size)
        def in_theme(_background: Colour, *arguments: Hashable) -> Result:
            return function(*arguments)

        return functools.wraps(function)(lambda *arguments: in_theme(BACKGROUND, *arguments))

    return decorate


def mix(first: Colour, second: Colour, share: float) -> Colour:
    """Return the colour that lies `share` of the way from the first to the second."""
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue


def series(index: int) -> Colour:
    """Return the colour of one of several things of a kind."""
    return SERIES[index % len(SERIES)]
