"""The background of the games that are played outdoors."""

import numpy as np
import pygame
from pygame import Surface

from viewer import theme


@theme.cached(4)
def hills(width: int, height: int) -> Surface:
    """Return a strip whose two ends meet."""
    strip, turn = Surface((2 * width, 2 * height)), np.linspace(0, 2 * np.pi, 200)
    strip.fill(theme.PANEL)
    far = 0.33 + 0.2 * np.sin(2 * turn) + 0.1 * np.sin(5 * turn + 1)
    near = 0.68 + 0.12 * np.sin(3 * turn + 2) + 0.05 * np.sin(7 * turn)
    for ridge, share in ((far, 0.5), (near, 1.0)):
        outline = [*zip(turn / np.pi * width, 2 * height * ridge, strict=True)]
        corners = [(2 * width, 2 * height), (0, 2 * height)]
        pygame.draw.polygon(strip, theme.mix(theme.PANEL, theme.RAISED, share), outline + corners)
    return pygame.transform.smoothscale(strip, (width, height))
