"""The one palette of the window, the recordings and the plots."""

Colour = tuple[int, int, int]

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


def mix(first: Colour, second: Colour, share: float) -> Colour:
    """Return the colour that lies `share` of the way from the first to the second."""
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue


def series(index: int) -> Colour:
    """Return the colour of one of several things of a kind."""
    return SERIES[index % len(SERIES)]
