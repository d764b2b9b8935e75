"""What the window and the recorder can put on screen, and the frame around it."""

from typing import Protocol

from pygame import Rect
from pygame.event import Event

from viewer import theme
from viewer.canvas import Canvas, cut

Keys = dict[str, str]


class Show(Protocol):
    """Something to look at."""

    @property
    def title(self) -> str:
        """What is shown."""

    @property
    def caption(self) -> str:
        """The details, in a line."""

    @property
    def keys(self) -> Keys:
        """What each of its keys does."""

    def handle(self, event: Event) -> None:
        """Take a key or the mouse."""

    def update(self, seconds: float) -> None:
        """Let this much time pass."""

    def draw(self, canvas: Canvas, area: Rect) -> None:
        """Draw all but the heading."""


def draw_frame(canvas: Canvas, show: Show, hint: str = "") -> None:
    """Draw a whole picture."""
    canvas.surface.fill(theme.BACKGROUND)
    heading, body = cut(canvas.inset(canvas.area, 20), "top", canvas.px(28), canvas.px(14))
    title = canvas.text(show.title.rpartition(":")[2], heading.midleft, 22, bold=True)
    after_title = title.right + canvas.px(16), heading.centery + canvas.px(2)
    canvas.text(show.caption, after_title, 15, theme.MUTED)
    canvas.text(hint, (heading.right, after_title[1]), 14, theme.MUTED, anchor="midright")
    show.draw(canvas, body)
