"""How XPilot looks."""

import functools
from collections.abc import Sequence, Set
from typing import Any

import jax.numpy as jnp
import numpy as np
import pygame
from pygame import Rect, Surface

from games_jax import XPilot
from games_jax.xpilot import senses
from games_jax.xpilot.game import CONTROLS
from games_jax.xpilot.state import BLOCK, HULL
from games_jax.xpilot.terrain import Terrain
from jaxevo.recipes.xpilot.board import HELMS, Bridge
from viewer import controls, theme
from viewer.canvas import Canvas
from viewer.games.drawing import Drawing
from viewer.sight import Sight
from viewer.theme import Colour

_WIDEST_VIEW = 100  # blocks; a larger map scrolls
_SMALLEST_SHIP = 0.75  # pixels on screen for each of the game's
_HELM_COLOURS = {"attack": theme.CORAL, "defend": theme.BLUE, "maneuver": theme.LIME}
_TURN_SPEED, _POWER = 16.0, 30.0  # gentler than XPilot's defaults, for a keyboard


class XPilotDrawing(Drawing):
    """The arena with its gravity, and the ships with their shots."""

    steps_per_second = 30.0
    human_steps_per_second = 20.0
    unhurried_share = 0.6

    @staticmethod
    def view(game: XPilot, state: Any) -> Any:
        nose, ways = state.ships.nose, jnp.asarray(senses.COMPASS_FEELERS)
        ways = ways if game.observation == "advisors" else nose[0] * senses.OWN_FEELERS
        return nose, ways, senses.feel(game.terrain, state.ships.position[0], ways)

    def draw(self, canvas: Canvas, area: Rect, sight: Sight, colour: Colour) -> None:
        terrain, ships, (noses, ways, felt) = self.game.terrain, sight.state.ships, sight.view
        blocks = max(terrain.letters.shape)
        scale = area.width / BLOCK / min(blocks, _WIDEST_VIEW)
        middle = terrain.size / 2 if blocks <= _WIDEST_VIEW else complex(ships.position[0])

        def at(place: Any) -> tuple[float, float]:
            offset = scale * (complex(place) - middle)
            return area.centerx + offset.real, area.centery - offset.imag

        canvas.surface.blit(
            _arena(terrain, round(scale * BLOCK * blocks)), at(1j * terrain.size.imag)
        )
        if sight.observation is not None and terrain.walls.any():
            for way, distance in zip(ways, felt, strict=True):
                end = at(ships.position[0] + way * distance)
                canvas.line(at(ships.position[0]), end, theme.LINE)
                if distance < senses.FEELER:
                    canvas.disc(end, canvas.px(3), theme.MUTED)
        paints = [colour, *[theme.RIVAL] * (len(noses) - 1)]
        shots = sight.state.shots
        for owner, slot in np.argwhere(shots.age < terrain.options.shot_life).tolist():
            place = shots.position[owner, slot]
            canvas.line(
                at(place - shots.velocity[owner, slot]),
                at(place),
                theme.mix(paints[owner], theme.PANEL, 0.4),
            )
            canvas.disc(at(place), max(4 * scale, min(2, area.width / 200)), paints[owner])
        size = max(min(_SMALLEST_SHIP, area.width / 600) / scale, 1)
        for place, nose, is_alive, paint in zip(
            ships.position, noses, ships.alive, paints, strict=True
        ):
            if is_alive:
                canvas.polygon([at(place + size * nose * corner) for corner in HULL], paint)
                continue
            for spark in size * np.exp(2j * np.pi * np.arange(10) / 10):
                canvas.line(at(place + 8 * spark), at(place + 22 * spark), theme.CORAL)
        if sight.action is not None and sight.action[1] > 0.5 and ships.alive[0]:
            flame = (-11 + 4j, -11 - 4j, -13 - sight.action[2] / 3)
            canvas.polygon(
                [at(ships.position[0] + size * noses[0] * z) for z in flame], theme.AMBER
            )
        _draw_helm(canvas, area, sight.memory)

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


def _draw_helm(canvas: Canvas, area: Rect, memory: Any) -> None:
    """Name the advisor that has the helm, if the first player is a board."""
    if isinstance(memory, Bridge):
        role = HELMS[memory.helm]
        corner = canvas.inset(area, 30).topleft
        canvas.text(f"helm: {role}", corner, 17, _HELM_COLOURS[role], anchor="topleft", bold=True)


@functools.lru_cache(maxsize=4)
def _arena(terrain: Terrain, longer_side: int) -> Surface:
    height, width = terrain.letters.shape
    block = max(2 * longer_side // max(width, height), 2)
    picture = Surface((block * width, block * height))
    # Gravity tints its block, and a stroke in every few shows its direction.
    strength = np.sqrt(np.minimum(abs(terrain.gravity[::-1].T) / 3, 1))[..., None]
    tint = np.array(theme.PANEL) + 0.4 * strength * (np.array(theme.BLUE) - theme.PANEL)
    pygame.transform.smoothscale(pygame.surfarray.make_surface(tint), picture.get_size(), picture)

    def at(x: int, y: int, offset: complex) -> tuple[float, float]:
        return block * (x + 0.5 + offset.real), block * (height - y - 0.5 - offset.imag)

    stride = max(min(width, _WIDEST_VIEW) // 30, 2)
    for y, x in (stride * np.argwhere(abs(terrain.gravity[::stride, ::stride]) > 0.02)).tolist():
        tip = at(x, y, 0.45 * stride * complex(np.sign(terrain.gravity[y, x])))
        pygame.draw.line(picture, theme.mix(theme.BLUE, theme.PANEL, 0.45), at(x, y, 0), tip, 2)
        pygame.draw.circle(picture, theme.mix(theme.BLUE, theme.PANEL, 0.3), tip, 2)
    square = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]) / 2
    for y, x in np.argwhere(terrain.walls).tolist():
        solid = square[(square * np.conj(terrain.slopes[y, x])).real < 0.1]
        pygame.draw.polygon(
            picture, theme.mix(theme.LINE, theme.MUTED, 0.25), [at(x, y, z) for z in solid]
        )
    shrink = longer_side / max(picture.get_size())
    return pygame.transform.smoothscale(
        picture, [round(side * shrink) for side in picture.get_size()]
    )
