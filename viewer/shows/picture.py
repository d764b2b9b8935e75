"""A still picture, such as a chart, in the window."""

import pygame
from pygame import Rect, Surface
from pygame.event import Event

from viewer.canvas import Canvas, fitted


class PictureShow:
    """Scales with the window."""

    caption = ""

    def __init__(self, title: str, picture: Surface) -> None:
        self.title, self.keys = title, dict[str, str]()
        self._picture = self._scaled = picture

    def handle(self, event: Event) -> None:
        """There is nothing to steer."""

    def update(self, seconds: float) -> None:
        """Nothing moves."""

    def draw(self, canvas: Canvas, area: Rect) -> None:
        place = fitted(area, self._picture.get_width() / self._picture.get_height())
        if self._scaled.get_size() != place.size:
            self._scaled = pygame.transform.smoothscale(self._picture, place.size)
        canvas.surface.blit(self._scaled, place)
