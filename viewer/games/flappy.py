"""How the two Flappy Birds look."""

from collections.abc import Sequence, Set
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pygame
from pygame import Rect, Surface

from games_jax import Flappy, FlappyGL
from games_jax.flappy import state as browser
from games_jax.flappy_gl import state as opengl
from viewer import controls, theme
from viewer.canvas import Canvas, smooth_sprite
from viewer.games.drawing import Drawing
from viewer.games.scenery import hills
from viewer.sight import Sight
from viewer.theme import Colour

_PIPES_IN_VIEW = np.arange(-2, 8)  # counted from the first one not yet passed
_CURRENT = 2
_FLAPPING = "Flap with Space or ↑", {(pygame.K_SPACE, *controls.UP): 1}


class Flight(NamedTuple):
    """A bird and its pipes, in the world's pixels with y pointing down."""

    y: Any
    climb: Any  # from -1, diving, to 1
    ticks: Any
    pipe_lefts: Any
    gap_tops: Any
    target: Any  # the point that the bird senses


class Measures(NamedTuple):
    """A game's fixed measures. The stage shows `window`."""

    window: Rect
    ceiling: int
    ground: int
    bird_x: int
    bird_radius: float
    pipe_width: int
    ticks_per_speed: int


class _Birds(Drawing):
    """Hills, pipes, and any number of birds."""

    world: Measures
    unit = "pipes"
    colour = theme.AMBER
    steps_per_second = human_steps_per_second = 60.0
    unhurried_share = 0.8

    def draw(self, canvas: Canvas, area: Rect, sight: Sight, colour: Colour) -> None:
        self.draw_together(canvas, area, jax.tree.map(lambda leaf: leaf[None], sight), [colour])

    def draw_together(
        self, canvas: Canvas, area: Rect, sights: Sight, colours: Sequence[Colour]
    ) -> None:
        world, flights = self.world, sights.view
        scale = area.width / world.window.width
        origin = area.topleft - scale * np.array(world.window.topleft)
        leader = int(np.argmax(flights.ticks))
        travelled = flights.ticks * (self.game.speed / world.ticks_per_speed)
        self._draw_course(canvas, area, sights.of_player(leader), scale * travelled[leader])
        # The fallen stay where they fell, so they slide away with the pipes.
        places = np.stack([world.bird_x + travelled - travelled[leader], flights.y], axis=1)
        places = (origin + scale * places).tolist()
        if sights.observation is not None and not sights.state.done[0]:
            _draw_target(canvas, places[0], origin + scale * flights.target[0])
        size, has_fallen = (
            round(3.4 * world.bird_radius * scale),
            sights.state.done & ~sights.state.won,
        )
        tilts = np.round(5 * np.clip(flights.climb, -1, 1)).astype(int).tolist()
        for index in reversed(range(len(places))):
            if places[index][0] > area.left - size:
                colour = theme.LINE if has_fallen[index] else colours[index]
                canvas.stamp(_bird(max(size, 3), colour, tilts[index]), places[index])

    def _draw_course(self, canvas: Canvas, area: Rect, sight: Sight, travelled: float) -> None:
        world, flight = self.world, sight.view
        scale = area.width / world.window.width

        def y_of(world_y: float) -> int:
            return round(area.top + scale * (world_y - world.window.top))

        ground, ceiling = y_of(world.ground), y_of(world.ceiling)
        skyline = hills(area.width, max((ground - ceiling) // 3, 1))
        for copy in (0, 1):
            left = area.left + copy * area.width - round(travelled / 5) % area.width
            canvas.surface.blit(skyline, (left, ground - skyline.get_height()))
        for number, (left, top) in enumerate(zip(flight.pipe_lefts, flight.gap_tops, strict=True)):
            x, width = area.left + scale * (left - world.window.left), scale * world.pipe_width
            if sight.state.score + _PIPES_IN_VIEW[number] >= 0 and x < area.right:
                gap = y_of(top), y_of(top + self.game.gap)
                _draw_pipe(canvas, Rect(round(x), area.top, round(width), area.height), *gap)
        for edge in (
            Rect(area.left, ground, *area.size),
            Rect(*area.topleft, area.width, ceiling - area.top),
        ):
            canvas.box(edge, theme.LINE)

    def action_names(self) -> Sequence[str]:
        return "glide", "flap"

    def controls(self) -> controls.Controls:
        return controls.Taps(*_FLAPPING, idle=0)


class FlappyDrawing(_Birds):
    """The browser game."""

    world = Measures(
        window=Rect(0, 0, browser.WIDTH, browser.GROUND + 2 * browser.BIRD_RADIUS),
        ceiling=0,
        ground=browser.GROUND + browser.BIRD_RADIUS,
        bird_x=browser.BIRD_X,
        bird_radius=browser.BIRD_RADIUS,
        pipe_width=browser.PIPE_WIDTH,
        ticks_per_speed=browser.TICKS_PER_SECOND,
    )
    aspect = world.window.width / world.window.height

    @staticmethod
    def view(game: Flappy, state: Any) -> Flight:
        lefts, centres = game.pipes(state, _PIPES_IN_VIEW)
        target = jnp.stack([state.target_x, state.course.height])
        climb = -state.velocity / game.flap_strength
        return Flight(state.y, climb, state.ticks, lefts, centres - game.gap / 2, target)

    def sense_names(self) -> Sequence[str]:
        rich = "gap ahead", "below gap", "falling", "height", "next gap"
        return rich[: self.game.observation_size]


class FlappyGLDrawing(_Birds):
    """The OpenGL game, upright, without the empty margins of its window."""

    world = Measures(
        window=Rect(165, opengl.FLOOR - 15, 600, opengl.CEILING - opengl.FLOOR + 30),
        ceiling=opengl.HEIGHT - opengl.CEILING,
        ground=opengl.HEIGHT - opengl.FLOOR,
        bird_x=opengl.BIRD_X,
        bird_radius=1.4 * opengl.BIRD_RADIUS,  # out to the corners of its square
        pipe_width=opengl.PIPE_WIDTH,
        ticks_per_speed=1,
    )
    aspect = world.window.width / world.window.height

    @staticmethod
    def view(game: FlappyGL, state: Any) -> Flight:
        lefts, openings = game.pipes(state, _PIPES_IN_VIEW)
        y, tops = opengl.HEIGHT - state.y, opengl.HEIGHT - openings - game.gap
        target = jnp.stack([lefts[_CURRENT], tops[_CURRENT] + game.gap])
        return Flight(y, game.rise(state) / 5, state.distance + state.dead, lefts, tops, target)

    def sense_names(self) -> Sequence[str]:
        rich = "gap ahead", "above gap", "rising", "since jump", "height", "next gap", "in pipe"
        return rich[: self.game.observation_size]

    def controls(self) -> controls.Controls:
        return _PatientTaps(self.game)


class _PatientTaps(controls.Taps):
    """Keeps a press that comes during the cooldown, until the bird can jump."""

    def __init__(self, game: FlappyGL) -> None:
        super().__init__(*_FLAPPING, idle=0, memory=1)
        self._game, self._can_jump = game, True

    def waits(self, state: Any) -> bool:
        self._can_jump = bool(self._game.can_jump(state))
        return False

    def action(self, held: Set[int]) -> int:
        return super().action(held) if self._can_jump else 0


def _draw_target(canvas: Canvas, bird: Sequence[float], target: np.ndarray) -> None:
    corner, faint = (target[0], bird[1]), theme.mix(theme.TEXT, theme.PANEL, 0.45)
    canvas.line(bird, corner, faint)
    canvas.line(corner, target, faint)
    canvas.disc(target, canvas.px(5), theme.CORAL)


def _draw_pipe(canvas: Canvas, column: Rect, gap_top: int, gap_bottom: int) -> None:
    green = theme.mix(theme.TEAL, theme.PANEL, 0.45)
    lip, shaft = column.width // 4, column.inflate(-column.width // 7, 0)
    shine = Rect(shaft.left + shaft.width // 6, shaft.top, shaft.width // 8, shaft.height)
    for top, bottom, lip_top in (
        (column.top, gap_top, gap_top - lip),
        (gap_bottom, column.bottom, gap_bottom),
    ):
        for part, colour in ((shaft, green), (shine, theme.mix(green, theme.TEAL, 0.4))):
            canvas.box(Rect(part.left, top, part.width, max(bottom - top, 0)), colour)
        canvas.box(
            Rect(column.left, lip_top, column.width, lip),
            theme.mix(green, theme.TEAL, 0.7),
            lip / 4,
        )


@theme.cached(512)
def _bird(size: int, colour: Colour, tilt: int) -> Surface:
    def paint(large: Surface, width: int) -> None:
        turn, middle = np.exp(-0.11j * tilt) * width / 3.4, complex(width, width) / 2

        def at(*points: complex) -> list[tuple[float, float]]:
            return [((middle + turn * z).real, (middle + turn * z).imag) for z in points]

        dark, radius = theme.mix(colour, theme.INK, 0.3), abs(turn)
        pygame.draw.polygon(large, dark, at(-0.7 - 0.3j, -1.5 - 0.45j, -1.35 + 0.2j, -0.7 + 0.3j))
        pygame.draw.polygon(large, theme.ORANGE, at(0.8 - 0.2j, 1.5 + 0.1j, 0.8 + 0.4j))
        pygame.draw.circle(large, colour, at(0)[0], radius)
        pygame.draw.polygon(
            large, dark, at(0.05 + 0.1j, -0.7, -0.5 + (0.75j if tilt > 0 else -0.5j))
        )
        pygame.draw.circle(large, theme.WHITE, at(0.42 - 0.32j)[0], 0.32 * radius)
        pygame.draw.circle(large, theme.INK, at(0.52 - 0.32j)[0], 0.15 * radius)

    return smooth_sprite(size, (*colour, 0), paint)
