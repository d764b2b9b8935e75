"""Recording a show, with no display."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, BinaryIO

import numpy as np
import pygame
from msgspec import Meta
from PIL import Image

from games_jax.component import CountOrZero, component
from jaxevo.errors import JaxevoError
from jaxevo.storage import replacing
from viewer.canvas import DESIGN_SIZE, Canvas
from viewer.shows.champion import ChampionShow
from viewer.shows.playback import FASTEST, SLOWEST
from viewer.shows.population import PopulationShow
from viewer.shows.show import draw_frame
from viewer.video import FRAMES_PER_SECOND, write_gif, write_mp4

Speed = Annotated[float, Meta(ge=SLOWEST, le=FASTEST)]
_WIDTHS = {".gif": 832, ".mp4": DESIGN_SIZE[0], ".png": DESIGN_SIZE[0]}
_SECONDS_TO_COUNT_STEPS = 0.2
_PAUSE_AT_END = FRAMES_PER_SECOND


@component
class Take:
    """How to record: a film of at most `seconds`, or a picture of one `step`.

    A film without a `speed` starts at the game's own pace, and hurries as it must to reach the end.
    """

    seconds: Annotated[float, Meta(ge=0.1, le=36_000)] = 8.0
    speed: Speed | None = None
    step: CountOrZero | None = None
    width: Annotated[int, Meta(ge=320, le=7680)] | None = None


def require_suitable(path: Path, take: Take) -> None:
    """Refuse a kind of file that cannot be recorded, or options that would do nothing for it."""
    if path.suffix.lower() not in _WIDTHS:
        raise JaxevoError(f"--out {path}: a recording's name ends in .gif, .mp4 or .png.")
    if path.suffix.lower() != ".png" and take.step is not None:
        raise JaxevoError(f"--step is for a .png, and {path} is a film.")
    if path.suffix.lower() == ".png" and take != Take(step=take.step, width=take.width):
        raise JaxevoError(f"--seconds and --speed are for a film, and {path} is a picture.")


def record(show: ChampionShow | PopulationShow, path: Path, take: Take) -> None:
    """Write a GIF, an MP4 or a PNG, as the path's ending says."""
    with replacing(path) as file:
        write(show, file, path.suffix.lower(), take)


def write(show: ChampionShow | PopulationShow, file: BinaryIO, suffix: str, take: Take) -> None:
    """Record into an open file."""
    width = take.width or _WIDTHS[suffix]
    size = width // 2 * 2, width * 9 // 32 * 2  # even, as H.264 needs
    canvas, playback = Canvas(pygame.Surface(size)), show.playback

    def picture(step: float, speed: float = 1) -> Image.Image:
        playback.seek(step)
        playback.speed = speed
        draw_frame(canvas, show)
        return Image.frombytes("RGB", size, pygame.image.tobytes(canvas.surface, "RGB"))

    if suffix == ".png":
        playback.replay.explore(seconds=math.inf if take.step is None else _SECONDS_TO_COUNT_STEPS)
        halfway = np.median(playback.replay.steps) // 2
        picture(halfway if take.step is None else take.step).save(file, "png")
        return
    playback.replay.explore()
    drawing = show.drawing
    pace = drawing.steps_per_second / FRAMES_PER_SECOND
    steps = schedule(playback.replay.length, pace, drawing.unhurried_share, take)

    def frames() -> Iterator[Image.Image]:
        speeds = np.maximum(np.diff(steps, prepend=0)[:-1] / pace, take.speed or 1)
        yield from map(picture, steps, speeds)
        yield from itertools.repeat(picture(steps[-1], take.speed or 1), _PAUSE_AT_END)

    if suffix == ".mp4":
        write_mp4(file, frames(), size)
    else:
        samples = [picture(step) for step in np.quantile(steps, [0.05, 0.3, 0.7, 1])]
        write_gif(file, frames(), samples)


def schedule(length: int, pace: float, unhurried_share: float, take: Take) -> np.ndarray:
    """Return the step for each frame. `pace` is the game's own, in steps a frame."""
    frames = np.arange(round(take.seconds * FRAMES_PER_SECOND))
    steps = frames * pace * (take.speed or 1)
    if take.speed is None and steps[-1] < length:
        hurry = np.clip((frames / frames[-1] - unhurried_share) / (1 - unhurried_share), 0, 1)
        steps += (length - steps[-1]) * hurry**3
        steps[-1] = length
    return np.minimum(steps[: np.searchsorted(steps, length) + 1], length)
