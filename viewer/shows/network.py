"""A player's senses and choice, joined by its network's weights as they carry the signal."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pygame
from pygame import Rect

from viewer import theme
from viewer.canvas import Canvas
from viewer.sight import Sight

_MOST_NEURONS = 32  # shown in a layer
_MOST_LINKS = 100  # shown between two layers
_NARROWEST_LABELS = 112  # pixels, since text stops shrinking with the window
_SHADES = 24
# By signed strength: a negative index counts from the end.
_RAMP = [theme.mix(theme.PANEL, theme.TEAL, step / _SHADES) for step in range(_SHADES + 1)] + [
    theme.mix(theme.PANEL, theme.CORAL, step / _SHADES) for step in range(_SHADES, 0, -1)
]


def draw_network(
    canvas: Canvas,
    area: Rect,
    sight: Sight,
    weights: Sequence[np.ndarray],
    names: tuple[Sequence[str], Sequence[str]],
) -> None:
    """Draw a column for each layer."""
    memory = np.ravel(sight.memory)
    recalled = [f"memory {index + 1}" for index in range(len(memory))]
    senses, actions, inputs = (
        [*names[0], *recalled],
        names[1],
        np.hstack([sight.observation, memory]),
    )
    is_continuous = np.ndim(sight.action) > 0
    chosen = sight.action if is_continuous else np.arange(len(actions)) == sight.action
    layers = [
        np.nan_to_num(np.float32(values))[:_MOST_NEURONS] for values in (inputs, *sight.activations)
    ]
    xs = np.linspace(
        area.left + min(max(canvas.px(150), _NARROWEST_LABELS), area.width // 2),
        area.right - canvas.px(110 if is_continuous else 62),
        len(layers),
    )
    pitches = [min(area.height / len(values), canvas.px(44)) for values in layers]
    columns = [
        [(x, area.centery + pitch * (row - (len(values) - 1) / 2)) for row in range(len(values))]
        for x, pitch, values in zip(xs.tolist(), pitches, layers, strict=True)
    ]
    for depth, matrix in enumerate(weights):
        _draw_links(canvas, columns[depth : depth + 2], matrix, layers[depth])
    for column, pitch, values in zip(columns, pitches, layers, strict=True):
        radius = max(min(int(0.44 * pitch), canvas.px(9)), 2)
        for place, shade in zip(column, _shades(values / max(abs(values).max(), 1)), strict=True):
            canvas.disc(place, radius, theme.MUTED)
            canvas.disc(place, radius - 1, _RAMP[shade])
    size = min(13, 0.85 * pitches[0] / canvas.unit)
    for (x, y), name, value in zip(columns[0], senses, layers[0], strict=False):
        canvas.text(name, (area.left, y), size, theme.MUTED)
        figure = f"{value + 0:.{2 if abs(value) < 10 else 0}f}"
        canvas.text(figure, (x - canvas.px(16), y), size, anchor="midright")
    # A single output stands for the second of two actions.
    places = columns[-1][: len(sight.activations[-1]) - len(memory)]
    for action, (x, y) in enumerate(places, len(actions) - 1 if len(places) == 1 else 0):
        is_chosen = bool(chosen[action]) and not is_continuous
        words = actions[action] + (f" {chosen[action]:.3g}" if is_continuous else "")
        colour = theme.AMBER if chosen[action] else theme.MUTED
        canvas.text(words, (x + canvas.px(16), y), 13, colour, bold=is_chosen)


def _shades(strengths: np.ndarray) -> list[int]:
    return np.round(_SHADES * strengths).astype(int).tolist()


def _draw_links(canvas: Canvas, ends: Any, weights: np.ndarray, inputs: np.ndarray) -> None:
    """Colour each link by its weight's sign: faint by its size, bright by what it now carries."""
    weights = weights[:_MOST_NEURONS, :_MOST_NEURONS]
    sizes, carried = abs(weights), abs(weights * inputs[:, None])
    strength = 0.22 * sizes / (sizes.max() + 1e-9) + 0.78 * carried / (carried.max() + 1e-9)
    shades, (starts, stops) = _shades((np.sign(weights) * strength).ravel()), ends
    for link in np.argsort(strength, axis=None)[-_MOST_LINKS:].tolist():
        if shades[link]:
            start, stop = divmod(link, len(stops))
            pygame.draw.aaline(canvas.surface, _RAMP[shades[link]], starts[start], stops[stop])
