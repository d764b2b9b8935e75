"""How Jumpers looks, and its slingshot."""

import cmath
import functools
import math
from collections.abc import Iterator, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
import pygame
from pygame import Rect
from pygame.event import Event

from games_jax import Jumpers
from games_jax.jumpers.tables import rows_of_bodies
from viewer import theme
from viewer.canvas import Canvas
from viewer.controls import Controls
from viewer.games.drawing import Drawing
from viewer.games.scenery import hills
from viewer.sight import Sight
from viewer.theme import Colour

_COLOURS = {"wood": theme.AMBER, "ice": theme.BLUE, "stone": theme.MUTED, "pig": theme.LIME}
_GROUND_SHARE = 0.12  # of the stage's height
_LONGEST_PULL = 0.09  # of its width
_PREVIEW_SECONDS = 0.6
_MARGIN = 3.0  # metres that the camera keeps beside the bodies
_SCORES_IN_A_ROW, _SMALLEST_WITH_SCORES = 12, 400


class Flight(NamedTuple):
    """What a trail keeps of the bird."""

    place: Any
    is_thrown: Any
    throw: Any


class Camera(NamedTuple):
    """Turns places in metres, as complex numbers, into pixels."""

    origin: complex
    scale: float

    def at(self, place: complex) -> tuple[float, float]:
        """Return a place's pixel."""
        pixel = self.origin + self.scale * complex(place).conjugate()
        return pixel.real, pixel.imag

    def place(self, pixel: Sequence[float]) -> complex:
        """Undo `at`."""
        return ((complex(*pixel) - self.origin) / self.scale).conjugate()


class JumpersDrawing(Drawing):
    """The slingshot and the structure, with room for what falls."""

    colour = theme.CORAL
    aspect = 1.4
    unhurried_share = 0.4
    most_overlaid = 24
    trail_steps, trail_spacing = 240, 4

    def __init__(self, game: Jumpers) -> None:
        super().__init__(game)
        self.unit = game.unit
        self.steps_per_second = self.human_steps_per_second = 1 / game.scene.dt

    @staticmethod
    def view(game: Jumpers, state: Any) -> Any:
        return game.observe(state)[0]  # the number of the throw

    def camera(self, area: Rect, state: Any = None) -> Camera:
        """Frame the scene in `area`, and follow the throw if `state` has one under way."""
        left, right, top = self._extent
        pan = 0.0 if state is None else self._pan(state.world.bodies)
        left, right = left + pan, right + pan
        floor = self.game.scene.walls.floor
        scale = min(area.width / (right - left), (1 - _GROUND_SHARE) * area.height / (top - floor))
        ground = area.bottom - _GROUND_SHARE * area.height
        return Camera(
            complex(area.centerx - scale * (left + right) / 2, ground + scale * floor), scale
        )

    def _pan(self, bodies: Any) -> float:
        """Follow what goes farthest to the right, but never leave any of the structure behind."""
        if not bodies.exists[-1]:  # the slingshot must be in view for the next throw
            return 0.0
        left, right, _ = self._extent
        rows = rows_of_bodies(self.game.scene)
        site = min(body.position[0] for body in self.game.scene.bodies)
        structure = [site, *bodies.x[rows][bodies.exists[rows]].tolist()]
        ahead = np.nanmax([*structure, bodies.x[-1]]) + _MARGIN - right
        return float(max(min(ahead, np.nanmin(structure) - _MARGIN - left), 0))

    @functools.cached_property
    def _extent(self) -> tuple[float, float, float]:
        scene = self.game.scene
        x, y = np.array([body.position for body in (*scene.bodies, scene.bird)]).T
        height = y.max() - scene.walls.floor
        return (
            x.min() - 0.1 * np.ptp(x) - 1.5,
            x.max() + max(height + 2, _MARGIN),
            y.max() + 0.2 * height + 1,
        )

    def mark(self, sight: Sight) -> Flight:
        bodies = sight.state.world.bodies
        place = bodies.x[..., -1] + 1j * bodies.y[..., -1]
        return Flight(place, bodies.exists[..., -1], sight.view)

    def draw(self, canvas: Canvas, area: Rect, sight: Sight, colour: Colour) -> None:
        scene, camera = self.game.scene, self.camera(area, sight.state)
        self._draw_field(canvas, area, camera)
        _draw_flight(canvas, camera, self._flight(sight), colour, canvas.px(3))
        self._draw_structure(canvas, camera, sight)
        self._draw_thrown_bird(canvas, camera, sight, colour)
        if sight.action is not None and not sight.state.world.bodies.exists[-1]:
            self.draw_path(canvas, camera, sight.action)
            _draw_bird(canvas, camera, complex(*scene.bird.position), 1, scene.bird.radius, colour)

    def draw_together(
        self, canvas: Canvas, area: Rect, sights: Sight, colours: Sequence[Colour]
    ) -> None:
        """The first one's structure is solid, and each other's an outline in its bird's colour."""
        camera = self.camera(area, sights.of_player(0).state)
        players = [(sights.of_player(index), colour) for index, colour in enumerate(colours)][::-1]
        self._draw_field(canvas, area, camera)
        for sight, colour in players[:-1]:
            for body, place, turn in self._bodies(sight):
                _outline(canvas, camera, body, place, turn, theme.mix(colour, theme.PANEL, 0.55))
        for sight, colour in players:
            _draw_flight(canvas, camera, self._flight(sight), colour, 1)
        self._draw_structure(canvas, camera, players[-1][0])
        for sight, colour in players:
            self._draw_thrown_bird(canvas, camera, sight, colour)
        self._draw_scores(canvas, area, sights, colours)

    def _flight(self, sight: Sight) -> list[complex]:
        """Return where the latest bird has been: from the slingshot, if the trail is that long."""
        trail = sight.trail
        is_latest = trail.is_thrown & (trail.throw == trail.throw[-1])
        start = [] if is_latest[0] else [complex(*self.game.scene.bird.position)]
        return [*start, *trail.place[is_latest].tolist()]

    def _draw_field(self, canvas: Canvas, area: Rect, camera: Camera) -> None:
        scene, walls = self.game.scene, self.game.scene.walls
        left, top = camera.at(complex(walls.left, walls.ceiling))
        right, ground = camera.at(complex(walls.right, walls.floor))
        canvas.box(area, theme.RAISED)
        canvas.box(Rect(left, top, right - left, ground - top).clip(area), theme.PANEL)
        skyline = hills(area.width, max(area.height // 4, 1))
        sky = Rect(left, ground - skyline.get_height(), right - left, skyline.get_height()).clip(
            area
        )
        canvas.surface.blit(skyline, sky, Rect(0, 0, *sky.size))
        canvas.box(Rect(area.left, ground, *area.size), theme.LINE)
        grass = theme.mix(theme.LIME, theme.LINE, 0.55)
        canvas.box(Rect(area.left, ground, area.width, max(area.height // 100, 1)), grass)
        _draw_slingshot(
            canvas, camera, complex(*scene.bird.position), walls.floor, scene.bird.radius
        )

    def _bodies(self, sight: Sight) -> Iterator[tuple[Any, complex, complex]]:
        """Yield each body that is left, with its place and its turn."""
        scene, bodies = self.game.scene, sight.state.world.bodies
        places, turns = bodies.x + 1j * bodies.y, bodies.cosine + 1j * bodies.sine
        for body, row in zip(scene.bodies, rows_of_bodies(scene).tolist(), strict=True):
            if bodies.exists[row]:
                yield body, complex(places[row]), complex(turns[row])

    def _draw_structure(self, canvas: Canvas, camera: Camera, sight: Sight) -> None:
        for body, place, turn in self._bodies(sight):
            _draw_body(canvas, camera, body, place, turn)

    def _draw_thrown_bird(
        self, canvas: Canvas, camera: Camera, sight: Sight, colour: Colour
    ) -> None:
        bodies, radius = sight.state.world.bodies, self.game.scene.bird.radius
        if bodies.exists[-1]:
            place, turn = (
                complex(bodies.x[-1], bodies.y[-1]),
                complex(bodies.cosine[-1], bodies.sine[-1]),
            )
            _draw_bird(canvas, camera, place, turn, radius, colour)

    def _draw_scores(
        self, canvas: Canvas, area: Rect, sights: Sight, colours: Sequence[Colour]
    ) -> None:
        """Write each bird's score on the ground, if there is room."""
        if area.height < canvas.px(_SMALLEST_WITH_SCORES):
            return
        inner, rows = canvas.inset(area, 16), math.ceil(len(colours) / _SCORES_IN_A_ROW)
        middle = area.bottom - 0.46 * _GROUND_SHARE * area.height
        for index, (score, colour) in enumerate(zip(sights.score.tolist(), colours, strict=True)):
            row, column = divmod(index, _SCORES_IN_A_ROW)
            x = inner.left + column * inner.width / _SCORES_IN_A_ROW
            y = middle + canvas.px(24) * (row - (rows - 1) / 2)
            canvas.disc((x + canvas.px(6), y), canvas.px(6), colour)
            canvas.text(f"{score:.3g}", (x + canvas.px(17), y), 14, bold=index == 0)

    def draw_path(self, canvas: Canvas, camera: Camera, throw: Any) -> None:
        """Dot the start of a throw's arc, as an aid to aiming."""
        scene = self.game.scene
        velocity = cmath.rect(throw[1] * self.game.rules.shapes.inverse_mass[-1], throw[0])
        for time in np.linspace(0, _PREVIEW_SECONDS, 10)[1:]:
            place = (
                complex(*scene.bird.position)
                + (velocity + complex(*scene.gravity) * time / 2) * time
            )
            canvas.disc(camera.at(place), canvas.px(2), theme.MUTED)

    def sense_names(self) -> Sequence[str]:
        return ("throw",)

    def action_names(self) -> Sequence[str]:
        return "angle", "force"

    def controls(self) -> Controls:
        return Slingshot(self)


class Slingshot(Controls):
    """Drag away from where the bird should go, and let go."""

    hint = "Drag the bird back with the mouse, and let go"

    def __init__(self, drawing: JumpersDrawing) -> None:
        self._drawing = drawing
        self._pull: complex | None = None  # as a share of the longest
        self._throw: np.ndarray | None = None
        self._is_loaded = True

    def point(self, event: Event, stage: Rect) -> bool:
        if event.type == pygame.MOUSEBUTTONDOWN and self._is_loaded:
            self._pull = 0j
        if self._pull is None:
            return False
        camera = self._drawing.camera(stage)
        offset = complex(*self._drawing.game.scene.bird.position) - camera.place(event.pos)
        self._pull = offset * camera.scale / (_LONGEST_PULL * stage.width)
        if event.type == pygame.MOUSEBUTTONUP:
            self._throw, self._pull = self._aim(self._pull), None
        return True

    def waits(self, state: Any) -> bool:
        self._is_loaded = bool(self._drawing.game.awaits_throw(state))
        return self._is_loaded and self._throw is None

    def action(self, held: Set[int]) -> Any:
        throw, self._throw = self._throw, None
        return np.zeros(2, np.float32) if throw is None else throw

    def draw(self, canvas: Canvas, stage: Rect) -> None:
        if not self._is_loaded:
            return
        camera, bird = self._drawing.camera(stage), self._drawing.game.scene.bird
        place, turn = complex(*bird.position), 1 + 0j
        if self._pull is not None:
            throw = self._aim(self._pull)
            turn, reach = cmath.rect(1, throw[0]), _LONGEST_PULL * stage.width / camera.scale
            held = place - turn * reach * min(abs(self._pull), 1)
            self._drawing.draw_path(canvas, camera, throw)
            canvas.line(camera.at(place), camera.at(held), theme.TEXT, canvas.px(3))
            words = f"angle {throw[0]:.2f}   force {throw[1]:.0f}"
            canvas.text(words, canvas.inset(stage, 24).topleft, 17)
            place = held
        _draw_bird(canvas, camera, place, turn, bird.radius, theme.current(self._drawing.colour))

    def _aim(self, pull: complex) -> np.ndarray:
        angle, force = self._drawing.game.dials
        middle = (angle.low + angle.high) / 2
        heading = middle + math.remainder(cmath.phase(pull) - middle, math.tau)
        strength = force.low + min(abs(pull), 1) * (force.high - force.low)
        return np.array([np.clip(heading, angle.low, angle.high), strength], np.float32)


def _draw_slingshot(
    canvas: Canvas, camera: Camera, top: complex, floor: float, size: float
) -> None:
    fork, wood = top - 1.6j * size, theme.mix(theme.ORANGE, theme.PANEL, 0.45)
    for end in (complex(top.real, floor), top - 0.9 * size, top + 0.9 * size):
        canvas.line(camera.at(fork), camera.at(end), wood, 0.45 * size * camera.scale)


def _draw_flight(
    canvas: Canvas, camera: Camera, places: Sequence[complex], colour: Colour, width: int
) -> None:
    """Draw a line if `width` is 1, and otherwise dots."""
    points, paint = [camera.at(place) for place in places], theme.mix(colour, theme.PANEL, 0.25)
    if len(points) < 2:
        return
    if width == 1:
        pygame.draw.aalines(canvas.surface, paint, False, points)
        return
    for point in points[:-1]:
        canvas.disc(point, width, paint)


def _corners(
    camera: Camera, place: complex, turn: complex, x: float, y: float
) -> list[tuple[float, float]]:
    """Return the pixels of a box that reaches so far to each side."""
    corners = (complex(x, y), complex(-x, y), complex(-x, -y), complex(x, -y))
    return [camera.at(place + turn * corner) for corner in corners]


def _outline(
    canvas: Canvas, camera: Camera, body: Any, place: complex, turn: complex, colour: Colour
) -> None:
    if body.size:
        corners = _corners(camera, place, turn, body.size[0] / 2, body.size[1] / 2)
        pygame.draw.aalines(canvas.surface, colour, True, corners)
    else:
        canvas.ring(camera.at(place), body.radius * camera.scale, colour)


def _draw_body(canvas: Canvas, camera: Camera, body: Any, place: complex, turn: complex) -> None:
    colour = theme.current(_COLOURS[body.role])
    dark = theme.mix(colour, theme.INK, 0.4)
    if body.size:
        for inset, paint in ((0, dark), (1.2 / camera.scale, colour)):
            x, y = (max(side / 2 - inset, side / 4) for side in body.size)
            canvas.polygon(_corners(camera, place, turn, x, y), paint)
        return
    face = [
        (0.3 + 0.35j, 0.14, theme.INK),
        (-0.3 + 0.35j, 0.14, theme.INK),
        (-0.15j, 0.36, dark),
    ]
    marks = face if body.role == "pig" else [(0.55 + 0j, 0.18, dark)]
    _draw_ball(canvas, camera, place, turn * body.radius, [(0j, 1, colour), *marks])


def _draw_bird(
    canvas: Canvas, camera: Camera, place: complex, turn: complex, radius: float, colour: Colour
) -> None:
    beak = (0.75 + 0.25j, 1.45 - 0.05j, 0.75 - 0.35j)
    canvas.polygon([camera.at(place + turn * radius * corner) for corner in beak], theme.AMBER)
    eye = [(0.4 + 0.35j, 0.3, theme.WHITE), (0.5 + 0.35j, 0.14, theme.INK)]
    _draw_ball(canvas, camera, place, turn * radius, [(0j, 1, colour), *eye])


def _draw_ball(canvas: Canvas, camera: Camera, place: complex, arm: complex, discs: Any) -> None:
    """Draw discs, placed and sized in units of `arm`: the ball's radius, as it is turned."""
    for offset, size, colour in discs:
        canvas.disc(camera.at(place + arm * offset), size * abs(arm) * camera.scale, colour)
