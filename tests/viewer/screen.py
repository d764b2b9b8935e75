"""Driving a show through the window's own events, and reading its pixels."""

import numpy as np
import pygame
from pygame.event import Event

from viewer.window import Window


class Screen:
    def __init__(self, *shows, size=(1280, 720)):
        self.window = Window(*(lambda show=show: show for show in shows))
        self.surface = pygame.Surface(size)
        self.wait(0)

    def wait(self, seconds):
        self.window.frame(self.surface, seconds=seconds)

    def send(self, kind, **details):
        self.window.frame(self.surface, [Event(kind, details)])

    def press(self, *keys):
        for key in keys:
            self.send(pygame.KEYDOWN, key=key)
            self.send(pygame.KEYUP, key=key)

    def colour_at(self, point):
        return tuple(self.surface.get_at((round(point[0]), round(point[1]))))[:3]

    def places_of(self, colour, area):
        """Return each [x, y] inside `area` that has this colour, from the area's corner."""
        pixels = pygame.surfarray.array3d(self.surface.subsurface(area))
        return np.argwhere((pixels == colour).all(axis=-1))
