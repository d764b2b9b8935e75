"""How XPilot looks."""

from collections.abc import Sequence, Set
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import pygame
from pygame import Rect

from games_jax import XPilot
from games_jax.xpilot import senses
from games_jax.xpilot.game import CONTROLS
from games_jax.xpilot.state import HALF_VIEW, HULL
from jaxevo.recipes.xpilot.board import HELMS
from viewer import controls, theme
from viewer.canvas import Canvas
from viewer.games import xpilot_instruments as instruments
from viewer.games.drawing import Drawing
from viewer.games.xpilot_arena import Camera, draw_arena, draw_overview
from viewer.sight import Sight
from viewer.theme import Colour

# Heights of the view, and the room around two ships, in the game's pixels.
_CLOSEST, _FARTHEST, _ROOM = 480, 1200, 280
_SMALLEST_SHIP, _SMALLEST_ON_A_TILE = 1.6, 0.65  # pixels of the window for each of the game's
_TALLEST_TILE = 220
_LONGEST_STROKE = 200  # of a trail: a ship that moved further has crossed an edge
_TURN_SPEED, _POWER = 16.0, 30.0  # gentler than XPilot's defaults, for a keyboard


class Wake(NamedTuple):
    """What a trail keeps of a step."""

    places: Any
    frame: Any
    helm: Any


class XPilotDrawing(Drawing):
    """The ships with their shots and trails, seen by a camera that follows them."""

    aspect = 1.4
    steps_per_second = 30.0
    human_steps_per_second = 20.0
    unhurried_share = 0.6
    trail_steps, trail_spacing = 60, 3
    instruments_height = instruments.HEIGHT

    @staticmethod
    def view(game: XPilot, state: Any) -> Any:
        nose, ways = state.ships.nose, jnp.asarray(senses.COMPASS_FEELERS)
        ways = ways if game.observation == "advisors" else nose[0] * senses.OWN_FEELERS
        return nose, ways, senses.feel(game.terrain, state.ships.position[0], ways)

    def mark(self, sight: Sight) -> Wake:
        return Wake(sight.state.ships.position, sight.state.frame, instruments.helm_of(sight))

    def camera(self, area: Rect, state: Any) -> Camera:
        """Keep both ships of a pair in view, and otherwise follow the pilot."""
        terrain, places = self.game.terrain, state.ships.position.tolist()
        middle, height = places[0], 2.0 * HALF_VIEW
        if terrain.options.edge_wrap:  # framing a pair would jump whenever the short way changed
            return Camera(area, middle, area.height / height)
        if len(places) == 2:
            apart = places[1] - places[0]
            needed = max(abs(apart.real) * area.height / area.width, abs(apart.imag)) + _ROOM
            height = min(max(needed, _CLOSEST), _FARTHEST)
            middle += apart / 2 * min(_FARTHEST / needed, 1) ** 2
        camera = Camera(area, middle, area.height / height)
        x = _within(middle.real, camera.reach.real, terrain.size.real)
        y = _within(middle.imag, camera.reach.imag, terrain.size.imag)
        return camera._replace(middle=complex(x, y))

    def draw(self, canvas: Canvas, area: Rect, sight: Sight, colour: Colour) -> None:
        terrain, ships = self.game.terrain, sight.state.ships
        camera, is_tile = self.camera(area, sight.state), area.height < canvas.px(_TALLEST_TILE)
        paints = [colour, *[theme.RIVAL] * (len(ships.alive) - 1)]
        # Ships are drawn larger than life where they would be too small to read.
        size = max(camera.scale, canvas.unit * (_SMALLEST_ON_A_TILE if is_tile else _SMALLEST_SHIP))
        draw_arena(canvas, camera, terrain)
        if sight.observation is not None and terrain.walls.any() and ships.alive[0]:
            _draw_feelers(canvas, camera, sight)
        for copy in camera.copies(terrain):
            _draw_trails(canvas, copy, sight.trail, paints, 2.5 * size)
            _draw_shots(canvas, copy, sight.state.shots, terrain.options.shot_life, paints, size)
            _draw_ships(canvas, copy, sight, paints, size)
        if is_tile:
            return
        corner = Rect(0, 0, area.height // 6, area.height // 6)
        corner.bottomright = canvas.inset(area, 14).bottomright
        whole = draw_overview(canvas, corner, camera, terrain)
        for ship in np.flatnonzero(ships.alive):
            canvas.disc(whole.at(ships.position[ship]), canvas.px(3), paints[ship])
        _name_helm(canvas, camera, sight, size)

    def draw_instruments(self, canvas: Canvas, area: Rect, sight: Sight, colour: Colour) -> None:
        instruments.draw_card(canvas, area, sight, colour)

    def sense_names(self) -> Sequence[str]:
        return senses.PILOT_SENSES if self.game.observation == "pilot" else super().sense_names()

    def action_names(self) -> Sequence[str]:
        return [dial.name for dial in CONTROLS]

    def controls(self) -> controls.Controls:
        keys = {controls.LEFT: 1, controls.RIGHT: 2, controls.UP: 4, (pygame.K_SPACE,): 8}
        return _Stick("Turn with ← →, thrust with ↑, fire with Space", keys)


class _Stick(controls.Holds):
    def action(self, held: Set[int]) -> Any:
        left, right, thrust, fire = (super().action(held) >> np.arange(4)) & 1
        return np.array([_TURN_SPEED * (left - right), thrust, _POWER, fire], np.float32)


def _within(middle: float, reach: float, length: float) -> float:
    """Keep a view on the map, or centre the map in a view that is larger."""
    return min(max(middle, reach), length - reach) if 2 * reach < length else length / 2


def _draw_feelers(canvas: Canvas, camera: Camera, sight: Sight) -> None:
    """Each is the brighter the nearer its wall."""
    place, (_, ways, felt) = sight.state.ships.position[0], sight.view
    for end, distance in zip(camera.at(place + ways * felt), felt.tolist(), strict=True):
        nearness = round(max(1 - distance / senses.FEELER, 0) ** 2, 1)
        paint = theme.mix(theme.PANEL, theme.AMBER, 0.2 + 0.7 * nearness)
        canvas.line(camera.at(place), end, paint)
        if distance < senses.FEELER:
            canvas.disc(end, canvas.px(3 + 3 * nearness), theme.AMBER)


def _draw_trails(
    canvas: Canvas, camera: Camera, trail: Wake, paints: Sequence[Colour], width: float
) -> None:
    """They fade with age. A board's has the colours of the advisors that steered."""
    # A new round skips more frames than a trail has, and starts a new one.
    is_recent = trail.frame[-1] - trail.frame <= XPilotDrawing.trail_steps
    places, helms = trail.places[is_recent], trail.helm[is_recent].tolist()
    lengths = abs(np.diff(places, axis=0))
    is_drawn = (lengths > 0) & (lengths < _LONGEST_STROKE)
    pixels = camera.at(places).tolist()
    for age, ship in np.argwhere(is_drawn).tolist():
        is_advised = ship == 0 and helms[age] != instruments.NO_HELM
        paint = instruments.colour_of(helms[age]) if is_advised else paints[ship]
        share = (age + 1) / len(lengths)
        faded = theme.mix(theme.PANEL, paint, 0.1 + 0.75 * share)
        canvas.line(pixels[age][ship], pixels[age + 1][ship], faded, width * (0.5 + share / 2))


def _draw_shots(
    canvas: Canvas, camera: Camera, shots: Any, life: float, paints: Sequence[Colour], size: float
) -> None:
    heads, tails = camera.at(shots.position), camera.at(shots.position - 1.5 * shots.velocity)
    for owner, slot in np.argwhere((shots.age < life) & camera.sees(shots.position)).tolist():
        streak = theme.mix(paints[owner], theme.PANEL, 0.5)
        canvas.line(tails[owner, slot], heads[owner, slot], streak, 1.5 * size)
        canvas.disc(heads[owner, slot], 2.6 * size, paints[owner])


def _draw_ships(
    canvas: Canvas, camera: Camera, sight: Sight, paints: Sequence[Colour], size: float
) -> None:
    ships, noses = sight.state.ships, sight.view[0]
    for ship, paint in enumerate(paints):
        place, arm = ships.position[ship], noses[ship] * size / camera.scale
        if not ships.alive[ship]:
            _draw_blast(canvas, camera.at(place), size, paint)
            continue
        nose, left, right = HULL.tolist()
        stern = 0.55 * (left + right) / 2
        parts = [
            ((nose, left, stern, right), paint),
            ((nose, stern, right), theme.mix(paint, theme.INK, 0.25)),
        ]
        if ship == 0 and sight.action is not None and sight.action[1] > 0.5:
            length = 12 + min(max(float(sight.action[2]), 0), CONTROLS[2].high) / 3
            flame = stern, -10 + 4j, -length, -10 - 4j
            parts.insert(0, (flame, theme.ORANGE))
        for corners, shade in parts:
            canvas.polygon(camera.at(place + arm * np.array(corners)), shade)
        canvas.disc(camera.at(place + arm * 1.5), 2.2 * size, theme.WHITE)


def _draw_blast(canvas: Canvas, centre: np.ndarray, size: float, colour: Colour) -> None:
    turns = np.linspace(0, 2 * np.pi, 18, endpoint=False)
    star = np.stack([np.cos(turns), np.sin(turns)], axis=1) * np.resize([1, 0.5], (len(turns), 1))
    for radius, paint in ((22, theme.CORAL), (14, theme.AMBER)):
        canvas.polygon(centre + radius * size * star, paint)
    canvas.disc(centre, 4 * size, colour)


def _name_helm(canvas: Canvas, camera: Camera, sight: Sight, size: float) -> None:
    """Write under a board's ship which advisor steers it."""
    helm = int(instruments.helm_of(sight))
    if helm != instruments.NO_HELM and sight.state.ships.alive[0]:
        below = camera.at(sight.state.ships.position[0]) + np.array([0, 20 * size])
        canvas.text(HELMS[helm], below, 14, instruments.colour_of(helm), anchor="midtop", bold=True)
