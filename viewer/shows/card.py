"""A card that is painted again only when it would look different."""

from collections.abc import Callable, Hashable

from pygame import Rect, Surface

from viewer import theme
from viewer.canvas import Canvas


class CachedCard:
    """Keeps a picture until its size, the theme or its `subject` changes, or it is forgotten."""

    def __init__(self) -> None:
        self._picture = Surface((0, 0))
        self.forget()

    def forget(self) -> None:
        """Have it painted again the next time."""
        self._look: Hashable = None

    def draw(
        self, canvas: Canvas, area: Rect, paint: Callable[[Canvas], None], subject: Hashable = None
    ) -> None:
        """Put it on a canvas. `paint` is given a canvas of the card's own size."""
        look = area.size, canvas.unit, theme.BACKGROUND, subject
        if look != self._look:
            self._picture, self._look = Surface(area.size), look
            self._picture.fill(theme.BACKGROUND)
            paint(Canvas(self._picture, canvas.unit))
        canvas.surface.blit(self._picture, area)
