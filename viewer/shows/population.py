"""A run's latest generation at play, which follows the run while it trains."""

import math
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pygame
from pygame import Rect
from pygame.event import Event

from games_jax.game import is_two_player, title_of
from jaxevo.evaluation import Replay, computing_in
from jaxevo.evaluation.duels import as_played
from jaxevo.runs import RunFolder, load_generation
from viewer import theme
from viewer.canvas import Canvas
from viewer.games import drawing_of
from viewer.shows import panels, playback
from viewer.sight import Sight

_MOST_TILES = 24
_SHORTEST_TURN, _LONGEST_TURN = 2.0, 8.0  # seconds on show, when a newer generation is waiting


class PopulationShow:
    """Everyone on one course where the game allows it, and otherwise the fittest on tiles."""

    def __init__(self, folder: Path, speed: float = 1, **code: Any) -> None:
        self.folder, self._code = folder, code
        replay = self._newest()
        self.playback = playback.Playback(self.drawing, replay, speed)
        self.tiles: list[Rect] = []

    def _newest(self) -> Replay:
        self._saved_at, self._seconds_shown = self._file_time(), 0.0
        self.generation = generation = load_generation(self.folder, **self._code)
        encoding = generation.blueprint.encoding
        self.drawing = drawing_of(encoding.subject)
        if self.drawing.shares_stage:
            self.places = np.arange(len(generation.genomes))
            keys = generation.keys[np.zeros_like(self.places)]
        else:
            self.places = np.argsort(-generation.fitness, kind="stable")[:_MOST_TILES]
            keys = generation.keys[self.places]
        game = jax.tree.map(
            lambda leaf: leaf[self.places] if np.ndim(leaf) else leaf, generation.game
        )
        keys = jax.random.wrap_key_data(keys, impl="threefry2x32")
        game, policy, genomes = as_played(game, generation.policy, generation.genomes[self.places])
        with computing_in(encoding.precision):
            return Replay(game, policy, genomes, keys, encoding.max_episode_steps)

    def _file_time(self) -> int | None:
        file = RunFolder(self.folder).generation
        return file.stat().st_mtime_ns if file.exists() else None

    @property
    def is_behind(self) -> bool:
        """Whether the run has saved a newer generation."""
        return self._file_time() not in (self._saved_at, None)

    @property
    def title(self) -> str:
        return title_of(self.drawing.game)

    @property
    def caption(self) -> str:
        title = f"generation {self.generation.number:,}"
        title += " against random" if is_two_player(self.drawing.game) else ""
        shown, everyone = len(self.places), len(self.generation.genomes)
        return f"{title}  ·  the fittest {shown} of {everyone}" if shown < everyone else title

    @property
    def keys(self) -> dict[str, str]:
        return playback.KEYS | {"N": "the newest generation"}

    def handle(self, event: Event) -> None:
        if event.type == pygame.KEYDOWN and event.key == pygame.K_n:
            self.playback.load(self._newest())
        self.playback.handle(event)

    def update(self, seconds: float) -> None:
        self.playback.update(seconds)
        self._seconds_shown += seconds
        turn = _SHORTEST_TURN if self.playback.has_ended else _LONGEST_TURN
        if self._seconds_shown >= turn and not self.playback.is_paused and self.is_behind:
            self.playback.load(self._newest())

    def draw(self, canvas: Canvas, area: Rect) -> None:
        drawing, sights = self.drawing, self.playback.sight()
        area = self.playback.draw(canvas, area)
        aspect = drawing.aspect if drawing.shares_stage else area.width
        stage, side = panels.stage_and_side(canvas, area, aspect, 290)
        if drawing.shares_stage:
            colours = [theme.series(place) for place in self.places.tolist()]
            self.tiles = [panels.draw_shared_stage(canvas, stage, drawing, sights, colours)]
            side.top, side.height = self.tiles[0].top, self.tiles[0].height
        else:
            self._draw_wall(canvas, stage, sights)
        panels.draw_standings(canvas, side, sights, self.places, drawing.unit)

    def _draw_wall(self, canvas: Canvas, area: Rect, sights: Sight) -> None:
        count, gap, label = len(self.places), canvas.px(8), canvas.px(18)

        def tile_width(columns: int) -> float:
            height = area.height / math.ceil(count / columns) - label - gap / 2
            return min((area.width + gap) / columns - gap, height * self.drawing.aspect)

        columns = max(range(1, count + 1), key=tile_width)
        width = max(int(tile_width(columns)), 1)
        height = max(int(width / self.drawing.aspect), 1)
        left = area.centerx - (columns * (width + gap) - gap) // 2
        self.tiles = []
        for index, place in enumerate(self.places.tolist()):
            row, column = divmod(index, columns)
            top = area.top + row * (area.height // math.ceil(count / columns))
            tile = Rect(left + column * (width + gap), top, width, height)
            sight = sights.of_player(index)
            has_lost = sight.is_over and not sight.has_won
            own = self.drawing.colour if is_two_player(self.drawing.game) else theme.series(place)
            colour = theme.mix(own, theme.PANEL, 0.6 * has_lost)
            self.tiles.append(panels.draw_stage(canvas, tile, self.drawing, sight, colour))
            canvas.text(f"no. {place + 1}", tile.bottomleft, 12, theme.MUTED, anchor="topleft")
            canvas.text(panels.figure(sight.score), tile.bottomright, 12, anchor="topright")
