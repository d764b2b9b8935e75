"""A run's latest generation at play, which follows the run while it trains."""

import math
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pygame
from pygame import Rect
from pygame.event import Event

from games_jax.game import is_deterministic, is_two_player, title_of
from jaxevo.evaluation import Replay, computing_in
from jaxevo.evaluation.duels import as_played
from jaxevo.runs import RunFolder, load_generation
from viewer import theme
from viewer.canvas import Canvas, cut
from viewer.games import DrawsTogether, Overlays, drawing_of
from viewer.games.drawing import shares_world
from viewer.shows import casting, panels, playback
from viewer.shows.learning_curve import LearningCurve
from viewer.shows.search_map import search_map_for
from viewer.sight import Sight

_MOST_TILES = 24
_SIDE, _CURVE_HEIGHT = 370, 250
_SHORTEST_TURN, _LONGEST_TURN = 2.0, 8.0  # seconds on show, when a newer generation is waiting


class PopulationShow:
    """Everyone on one course where the game allows it, and otherwise a choice of them."""

    def __init__(self, folder: Path, speed: float = 1, **code: Any) -> None:
        self.folder, self._code = folder, code
        replay = self._newest()
        self.curve = LearningCurve(RunFolder(folder).metrics, self.drawing)
        self.search = search_map_for(self.drawing.game, self.generation.policy)
        self._read_search()
        self.playback = playback.Playback(self.drawing, replay, speed)
        self.tiles: list[Rect] = []

    def _newest(self) -> Replay:
        self._saved_at, self._seconds_shown = self._file_time(), 0.0
        self.generation = generation = load_generation(self.folder, **self._code)
        encoding = generation.blueprint.encoding
        self.drawing = drawing_of(encoding.subject)
        if shares_world(self.drawing):
            self.cast = casting.everyone(generation)
        elif isinstance(self.drawing, Overlays):
            self.cast = casting.spread(generation, self.drawing.most_overlaid)
        else:
            self.cast = casting.spread(generation, _MOST_TILES)
        places = self.cast.places
        game = jax.tree.map(lambda leaf: leaf[places] if np.ndim(leaf) else leaf, generation.game)
        game, policy, genomes = as_played(game, generation.policy, generation.genomes[places])
        with computing_in(encoding.precision):
            return Replay(game, policy, genomes, self.cast.keys, encoding.max_episode_steps)

    def _move_on(self) -> None:
        self.playback.load(self._newest())
        self.curve.read()
        self._read_search()

    def _read_search(self) -> None:
        if self.search:
            self.search.read(RunFolder(self.folder), self.generation.blueprint)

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
        shown, everyone = len(self.cast.places), len(self.generation.genomes)
        if shown < everyone:
            title += f"  ·  {shown} of the {everyone} saved, across the ranks"
        if shown > 1 and not (shares_world(self.drawing) or is_deterministic(self.drawing.game)):
            title += "  ·  each on a different episode"
        return title

    @property
    def keys(self) -> dict[str, str]:
        return playback.KEYS | {"N": "the newest generation"}

    def handle(self, event: Event) -> None:
        if event.type == pygame.KEYDOWN and event.key == pygame.K_n:
            self._move_on()
        self.playback.handle(event)

    def update(self, seconds: float) -> None:
        self.playback.update(seconds)
        self.curve.update(seconds)
        self._seconds_shown += seconds
        turn = _SHORTEST_TURN if self.playback.has_ended else _LONGEST_TURN
        if self._seconds_shown >= turn and not self.playback.is_paused and self.is_behind:
            self._move_on()

    def draw(self, canvas: Canvas, area: Rect) -> None:
        drawing, sights, roll = self.drawing, self.playback.sight(), self.roll()
        area, gap = self.playback.draw(canvas, area), canvas.px(panels.GAP)
        is_together = isinstance(drawing, DrawsTogether)
        aspect = drawing.aspect if is_together else area.width
        stage, side = panels.stage_and_side(canvas, area, aspect, _SIDE)
        if is_together:
            self.tiles = [panels.draw_shared_stage(canvas, stage, drawing, sights, roll.colours)]
        else:
            self._draw_wall(canvas, stage, sights, roll)
        card, rest = cut(side, "top", canvas.px(_CURVE_HEIGHT), gap)
        self.curve.draw(canvas, card, self.generation.number)
        if self.search:
            self.search.draw(canvas, rest, self.generation.genomes[self.cast.places], roll.colours)
        else:
            panels.draw_standings(canvas, rest, sights, roll, drawing.unit)

    def roll(self) -> panels.Roll:
        """Return the players' numbers, and their colours in the theme in use."""
        places = self.cast.places.tolist()
        if shares_world(self.drawing):
            numbers = [place + 1 for place in places]
            return panels.Roll("no.", numbers, [theme.series(place) for place in places])
        # A player must not look like its opponent.
        palette = [colour for colour in theme.SERIES if colour != theme.RIVAL]
        if isinstance(self.drawing, Overlays):  # on one stage, only colour tells them apart
            palette = list(theme.SERIES)
        elif is_two_player(self.drawing.game):
            palette = [theme.current(self.drawing.colour)]
        colours = [palette[index % len(palette)] for index in range(len(places))]
        return panels.Roll("rank", self.cast.ranks.tolist(), colours)

    def _draw_wall(self, canvas: Canvas, area: Rect, sights: Sight, roll: panels.Roll) -> None:
        count, gap, label = len(roll.numbers), canvas.px(8), canvas.px(18)

        def tile_width(columns: int) -> float:
            height = area.height / math.ceil(count / columns) - label - gap / 2
            return min((area.width + gap) / columns - gap, height * self.drawing.aspect)

        columns = max(range(1, count + 1), key=tile_width)
        width = max(int(tile_width(columns)), 1)
        height = max(int(width / self.drawing.aspect), 1)
        left = area.centerx - (columns * (width + gap) - gap) // 2
        self.tiles = []
        for index, (rank, own) in enumerate(zip(roll.numbers, roll.colours, strict=True)):
            row, column = divmod(index, columns)
            top = area.top + row * (area.height // math.ceil(count / columns))
            tile = Rect(left + column * (width + gap), top, width, height)
            sight = sights.of_player(index)
            has_lost = sight.is_over and not sight.has_won
            colour = theme.mix(own, theme.PANEL, 0.6 * has_lost)
            self.tiles.append(panels.draw_stage(canvas, tile, self.drawing, sight, colour))
            canvas.text(f"rank {rank}", tile.bottomleft, 12, theme.MUTED, anchor="topleft")
            canvas.text(panels.figure(sight.score), tile.bottomright, 12, anchor="topright")
