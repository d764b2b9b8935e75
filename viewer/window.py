"""The window: its loop, its own keys and its help."""

import os
import sys
from collections.abc import Callable, Sequence

import pygame
from pygame import Rect, Surface
from pygame.event import Event

from jaxevo.plugins import Theme
from viewer import theme
from viewer.canvas import DESIGN_SIZE, Canvas
from viewer.shows.show import Show, draw_frame

FRAMES_PER_SECOND = 60
_LONGEST_FRAME = 0.1  # seconds: after a stall, the game goes on rather than jumps
_SMALLEST_SIZE = (320, 180)
_TOGGLES = (pygame.K_TAB, pygame.K_h, pygame.K_F1, pygame.K_SPACE, pygame.K_t)
_SIGNS_OF_A_DESKTOP = {"DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER"}


def has_display() -> bool:
    """Tell whether a window would be seen. A video driver that the user has named is trusted."""
    if sys.platform == "linux" and not os.environ.keys() & _SIGNS_OF_A_DESKTOP:
        return False  # asking would make Wayland's library print an error
    try:
        pygame.display.init()
    except pygame.error:
        return False
    is_unseen = pygame.display.get_driver() in ("offscreen", "dummy")
    return not is_unseen or "SDL_VIDEODRIVER" in os.environ


class Window:
    """Puts one show on screen. Tab makes the next one, so that each starts from fresh files."""

    def __init__(self, *makers: Callable[[], Show], theme: Theme = "dark") -> None:
        self._makers, self._index, self.theme = makers, 0, theme
        self.show = makers[0]()
        self.is_open, self.shows_help = True, False
        self._held: set[int] = set()

    def run(self) -> None:
        """Open the window, until it is closed."""
        pygame.display.init()
        if pygame.display.get_driver() == "x11":  # going through OpenGL is slow without a GPU
            os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
        pygame.display.set_caption(f"jaxevo: {self.show.title}")
        pygame.display.set_mode(DESIGN_SIZE, pygame.RESIZABLE)
        pygame.key.set_repeat(300, 40)
        clock, seconds = pygame.time.Clock(), 0.0
        try:
            while self.is_open:
                screen = pygame.display.get_surface()
                assert screen is not None
                self.frame(screen, pygame.event.get(), min(seconds, _LONGEST_FRAME))
                pygame.display.flip()
                seconds = clock.tick(FRAMES_PER_SECOND) / 1000
        finally:
            pygame.display.quit()

    def frame(self, screen: Surface, events: Sequence[Event] = (), seconds: float = 0) -> None:
        """Take the events, let time pass, and draw."""
        for event in events:
            self._handle(event)
        self.show.update(0 if self.shows_help else seconds)
        is_roomy = all(map(int.__ge__, screen.get_size(), _SMALLEST_SIZE))
        canvas = Canvas(screen if is_roomy else Surface(_SMALLEST_SIZE))
        with theme.using(self.theme):
            draw_frame(canvas, self.show, "H for help")
            if self.shows_help:
                self._draw_help(canvas)
        if not is_roomy:
            screen.blit(pygame.transform.smoothscale(canvas.surface, screen.get_size()), (0, 0))

    def _handle(self, event: Event) -> None:
        key = event.key if event.type == pygame.KEYDOWN else None
        if event.type == pygame.KEYUP:
            self._held.discard(event.key)
        if key in _TOGGLES:  # while a show loads, the key's repeats pile up
            if key in self._held:
                return
            self._held.add(key)
        if key in (pygame.K_h, pygame.K_F1) or (self.shows_help and key == pygame.K_ESCAPE):
            self.shows_help = not self.shows_help
        elif event.type == pygame.QUIT or key in (pygame.K_ESCAPE, pygame.K_q):
            self.is_open = False
        elif key == pygame.K_t:
            self.theme = "light" if self.theme == "dark" else "dark"
        elif key == pygame.K_TAB and len(self._makers) > 1:
            self._index = (self._index + 1) % len(self._makers)
            self.show = self._makers[self._index]()
        else:
            self.show.handle(event)

    def _draw_help(self, canvas: Canvas) -> None:
        other = {"Tab": "the champion or the population"} if len(self._makers) > 1 else {}
        own = {"T": "the dark or the light theme", "H": "this help", "Esc": "close"}
        keys, pitch = self.show.keys | other | own, canvas.px(32)
        canvas.surface.fill((90, 90, 90), special_flags=pygame.BLEND_MULT)
        card = Rect(0, 0, canvas.px(470), pitch * (len(keys) + 1))
        card.center = canvas.area.center
        canvas.box(card, theme.RAISED, canvas.px(14))
        for row, (key, meaning) in enumerate(keys.items(), 1):
            x, y = card.left + canvas.px(140), card.top + row * pitch
            canvas.text(key, (x, y), 16, theme.AMBER, anchor="midright", bold=True)
            canvas.text(meaning, (x + canvas.px(22), y), 16)
