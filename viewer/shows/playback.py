"""Playing a replay like a video: pause, speed and a seek bar."""

import functools

import numpy as np
import pygame
from pygame import Rect
from pygame.event import Event

from jaxevo.evaluation import Replay
from viewer import theme
from viewer.canvas import Canvas, cut
from viewer.games import Drawing
from viewer.shows.trail import Trail
from viewer.sight import Sight, sight_at

KEYS = {
    "Space": "pause or play",
    "← →": "one step back or on",
    "↓ ↑": "slower or faster",
    "Home  End": "go to the start or the end",
    "mouse": "drag the bar to seek",
}
SLOWEST, FASTEST = 1 / 16, 16_384
_SECONDS_EXPLORING = 0.002  # in each frame, until the end is known


class Playback:
    """A place in a replay, which moves with time. `speed` is a multiple of the game's own pace."""

    def __init__(self, drawing: Drawing, replay: Replay, speed: float = 1) -> None:
        self.drawing, self.speed, self.is_paused = drawing, speed, False
        self.bar = Rect(0, 0, 0, 0)
        self._is_dragging = False
        self.load(replay)

    def load(self, replay: Replay) -> None:
        """Start another replay, at the same speed."""
        self.replay, self._position = replay, 0.0
        self._seen: tuple[int, Sight] | None = None
        self._trail = Trail(self.drawing, functools.partial(sight_at, self.drawing.view, replay))

    @property
    def step(self) -> int:
        """The moves made so far."""
        return int(self._position)

    @property
    def has_ended(self) -> bool:
        """Whether there is nothing more to play."""
        return self.replay.is_complete and self.step == self.replay.length

    def sight(self) -> Sight:
        """Return things as they are now."""
        if self._seen is None or self._seen[0] != self.step:
            self._seen = self.step, self._trail.sight_at(self.step)
        return self._seen[1]

    def seek(self, step: float) -> None:
        """Go to a step, or to the nearest that there is."""
        self.replay.explore(until=step)
        self._position = min(max(step, 0), self.replay.length)

    def update(self, seconds: float) -> None:
        """Let this much time pass."""
        self.replay.explore(seconds=_SECONDS_EXPLORING)
        if not (self.is_paused or self._is_dragging):
            self.seek(self._position + seconds * self.speed * self.drawing.steps_per_second)

    def handle(self, event: Event) -> None:
        """Take a key or the mouse."""
        if event.type == pygame.KEYDOWN:
            self._press(event.key)
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._is_dragging = self.bar.collidepoint(event.pos)
        elif event.type == pygame.MOUSEBUTTONUP:
            self._is_dragging = False
        if self._is_dragging and event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEMOTION):
            share = min((event.pos[0] - self.bar.left) / self.bar.width, 1)
            self.seek(round(share * self.replay.length))

    def _press(self, key: int) -> None:
        match key:
            case pygame.K_SPACE if self.has_ended:
                self._position, self.is_paused = 0, False
            case pygame.K_SPACE:
                self.is_paused = not self.is_paused
            case pygame.K_LEFT | pygame.K_RIGHT:
                self.is_paused = True
                self.seek(self.step + (1 if key == pygame.K_RIGHT else -1))
            case pygame.K_UP | pygame.K_DOWN:
                speed = self.speed * (2 if key == pygame.K_UP else 0.5)
                self.speed = min(max(speed, SLOWEST), FASTEST)
            case pygame.K_HOME:
                self.seek(0)
            case pygame.K_END:
                self.replay.explore(seconds=1)
                self.seek(self.replay.length)

    def draw(self, canvas: Canvas, area: Rect) -> Rect:
        """Draw the bar along the foot of `area`, and return the room above it."""
        strip, rest = cut(area, "bottom", canvas.px(22), canvas.px(12))
        size, (x, y) = canvas.px(7), strip.midleft
        if self.is_paused or self.has_ended:
            for left in (x, x + 1.2 * size):
                canvas.box(Rect(left, y - size, 0.7 * size, 2 * size), theme.TEXT)
        else:
            canvas.polygon(np.array([(0, -1), (1.7, 0), (0, 1)]) * size + (x, y), theme.TEXT)
        speed = f"{self.speed:,.0f}" if self.speed >= 10 else f"{self.speed:.2g}"
        canvas.text(f"\N{MULTIPLICATION SIGN}{speed}", (x + canvas.px(26), y), 14)
        total = f"{self.replay.length:,}" + ("" if self.replay.is_complete else "+")
        canvas.text(f"step {self.step:,} of {total}", strip.midright, 14, anchor="midright")
        self.bar = cut(cut(strip, "left", canvas.px(104))[1], "right", canvas.px(230))[1]
        track = self.bar.inflate(0, canvas.px(6) - self.bar.height)
        played = cut(track, "left", round(track.width * self.step / max(self.replay.length, 1)))[0]
        canvas.box(track, theme.LINE, track.height)
        canvas.box(played, theme.TEAL, track.height)
        canvas.disc(played.midright, canvas.px(7), theme.TEXT)
        return rest
