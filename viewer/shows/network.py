"""A player's senses and choice, joined by its network's weights as they carry the signal."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pygame import Rect

from viewer.canvas import Canvas, Point, cut
from viewer.shows import neurons
from viewer.shows.planes import draw_planes
from viewer.sight import Sight

_MOST_LINKS = 100  # shown between two layers
_BETWEEN_LAYERS = 130


def draw_network(
    canvas: Canvas,
    area: Rect,
    sight: Sight,
    weights: Sequence[np.ndarray],
    names: tuple[Sequence[str], Sequence[str]],
) -> None:
    """Draw a column for the senses, and one for each layer."""
    memory = np.ravel(sight.memory)
    senses = [*names[0], *(f"memory {index + 1}" for index in range(len(memory)))]
    layers = [np.hstack([sight.observation, memory]), *sight.activations]
    xs = np.linspace(*neurons.span(canvas, area, sight.action), len(layers)).tolist()
    first, values = _draw_layers(canvas, area, xs, layers, weights, sight, names[1])
    neurons.label_senses(canvas, area, first, senses, values)


def draw_network_on_grid(
    canvas: Canvas,
    area: Rect,
    sight: Sight,
    weights: Sequence[np.ndarray],
    shape: Sequence[int],
    action_names: Sequence[str],
) -> list[Rect]:
    """Draw the senses as planes, and a column for each layer. Return where the planes are."""
    layers, right = sight.activations, neurons.span(canvas, area, sight.action)[1]
    left = max(right - canvas.px(_BETWEEN_LAYERS) * (len(layers) - 1), area.centerx)
    xs = np.linspace(left, right, len(layers)).tolist()
    _draw_layers(canvas, area, xs, layers, weights[1:], sight, action_names)
    room = cut(area, "left", max(left - area.left - canvas.px(36), 1))[0]
    return draw_planes(canvas, room, np.reshape(sight.observation, (*shape[:2], -1)))


def _draw_layers(
    canvas: Canvas,
    area: Rect,
    xs: Sequence[float],
    layers: Sequence[np.ndarray],
    weights: Sequence[np.ndarray],
    sight: Sight,
    action_names: Sequence[str],
) -> tuple[list[Point], np.ndarray]:
    """Draw linked columns, and name the actions. Return the first one's places and values."""
    action, outputs = sight.action, len(layers[-1]) - np.size(sight.memory)
    if outputs > neurons.MOST_IN_A_COLUMN and not np.ndim(action):
        shown = strongest_outputs(layers[-1][:outputs], action)
        layers = [*layers[:-1], layers[-1][shown]]
        weights = [*weights[:-1], weights[-1][:, shown]] if weights else []
        action_names, action = [action_names[one] for one in shown], shown.index(action)
    layers = [np.nan_to_num(np.float32(values))[: neurons.MOST_IN_A_COLUMN] for values in layers]
    columns = [
        neurons.column(canvas, area, x, len(values)) for x, values in zip(xs, layers, strict=True)
    ]
    for depth, matrix in enumerate(weights):
        _draw_layer(canvas, columns[depth : depth + 2], matrix, layers[depth])
    for column, values in zip(columns, layers, strict=True):
        neurons.draw_neurons(canvas, area, column, values)
    neurons.label_actions(canvas, columns[-1][:outputs], action_names, action)
    return columns[0], layers[0]


def strongest_outputs(outputs: np.ndarray, chosen: int) -> list[int]:
    """Return as many as a column holds, in order. The chosen one may be weak, if it is legal."""
    ranked = np.argsort(-np.float32(outputs), kind="stable")
    others = ranked[ranked != chosen][: neurons.MOST_IN_A_COLUMN - 1]
    return sorted([int(chosen), *others.tolist()])


def _draw_layer(canvas: Canvas, ends: Any, weights: np.ndarray, inputs: np.ndarray) -> None:
    starts, stops = ends
    weights = weights[: len(starts), : len(stops)]
    for link, colour in neurons.link_colours(weights, inputs[:, None])[-_MOST_LINKS:]:
        start, stop = divmod(link, len(stops))
        neurons.draw_link(canvas, starts[start], stops[stop], colour)
