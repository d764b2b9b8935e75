"""Draw the five games side by side, from short runs: `python -m experiments.gallery`."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import pygame
import tyro
from PIL import Image
from pygame import Rect

import jaxevo
from jaxevo.plugins import Theme
from viewer import theme as colours
from viewer.canvas import Canvas
from viewer.games import DrawsTogether
from viewer.shows.champion import ChampionShow
from viewer.shows.population import PopulationShow

_HEIGHT, _GAP, _LABEL = 340, 14, 40
_UNIT = 0.75  # of text and small marks, against those of the window


class Exhibit(NamedTuple):
    """A short run, and the moment of it to show."""

    title: str
    preset: str
    generations: int
    step: int
    aspect: float | None = None  # for a game whose camera fits any stage
    episode: int | None = None  # the champion's; with none, the population plays


EXHIBITS = (
    Exhibit("Snake", "snake", 150, 400, episode=0),
    Exhibit("Flappy Bird", "flappy", 4, 190),
    Exhibit("Flappy Bird, OpenGL", "flappy-gl", 10, 150),
    Exhibit("XPilot", "xpilot-board", 2, 31, aspect=1, episode=3),
    Exhibit("Jumpers", "jumpers", 3, 62, aspect=1.35),
)


def main(
    out: Path = Path("docs/images/gallery.png"), theme: Theme = "dark", runs: Path | None = None
) -> None:
    """Train each game for a few generations, and draw it.

    Args:
        out: The PNG to write.
        theme: Its colours.
        runs: A folder to keep the runs in, and to take them from the next time.
    """
    with tempfile.TemporaryDirectory() as scratch:
        shows = [_show_of(exhibit, runs or Path(scratch)) for exhibit in EXHIBITS]
    widths = [
        round(_HEIGHT * (exhibit.aspect or show.drawing.aspect))
        for exhibit, show in zip(EXHIBITS, shows, strict=True)
    ]
    size = sum(widths) + _GAP * (len(widths) + 1), _GAP + _HEIGHT + _LABEL
    canvas, left = Canvas(pygame.Surface(size), _UNIT), _GAP
    with colours.using(theme):
        canvas.surface.fill(colours.BACKGROUND)
        for exhibit, show, width in zip(EXHIBITS, shows, widths, strict=True):
            stage = Rect(left, _GAP, width, _HEIGHT)
            _draw(canvas, stage, show)
            below = stage.centerx, stage.bottom + _LABEL / 2
            canvas.text(exhibit.title, below, 28, anchor="center", bold=True)
            left += width + _GAP
    Image.frombytes("RGB", size, pygame.image.tobytes(canvas.surface, "RGB")).save(
        out, optimize=True
    )
    print(f"saved in {out}")


def _show_of(exhibit: Exhibit, runs: Path) -> ChampionShow | PopulationShow:
    folder = runs / f"{exhibit.preset}-{exhibit.generations}"
    if not folder.exists():
        jaxevo.train(exhibit.preset, out=folder, generations=exhibit.generations, progress=False)
    show: ChampionShow | PopulationShow
    if exhibit.episode is None:
        show = PopulationShow(folder)
    else:
        show = ChampionShow([jaxevo.load(folder)], episode=exhibit.episode)
    show.playback.seek(exhibit.step)
    return show


def _draw(canvas: Canvas, stage: Rect, show: ChampionShow | PopulationShow) -> None:
    drawing, sight = show.drawing, show.playback.sight()
    with canvas.stage(stage, colours.PANEL):
        if isinstance(show, PopulationShow):
            assert isinstance(drawing, DrawsTogether)
            drawing.draw_together(canvas, stage, sight, show.roll().colours)
        else:
            drawing.draw(canvas, stage, sight, colours.current(drawing.colour))


if __name__ == "__main__":
    tyro.cli(main)
