"""A player's senses and choice, joined by its network's weights as they carry the signal."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pygame import Rect

from viewer.canvas import Canvas
from viewer.shows import neurons
from viewer.sight import Sight

_MOST_LINKS = 100  # shown between two layers


def draw_network(
    canvas: Canvas,
    area: Rect,
    sight: Sight,
    weights: Sequence[np.ndarray],
    names: tuple[Sequence[str], Sequence[str]],
) -> None:
    """Draw a column for each layer."""
    memory = np.ravel(sight.memory)
    senses = [*names[0], *(f"memory {index + 1}" for index in range(len(memory)))]
    layers = [
        np.nan_to_num(np.float32(values))[: neurons.MOST_IN_A_COLUMN]
        for values in (np.hstack([sight.observation, memory]), *sight.activations)
    ]
    xs = np.linspace(*neurons.span(canvas, area, sight.action), len(layers)).tolist()
    columns = [
        neurons.column(canvas, area, x, len(values)) for x, values in zip(xs, layers, strict=True)
    ]
    for depth, matrix in enumerate(weights):
        _draw_layer(canvas, columns[depth : depth + 2], matrix, layers[depth])
    for column, values in zip(columns, layers, strict=True):
        neurons.draw_neurons(canvas, area, column, values)
    neurons.label_senses(canvas, area, columns[0], senses, layers[0])
    outputs = columns[-1][: len(sight.activations[-1]) - len(memory)]
    neurons.label_actions(canvas, outputs, names[1], sight.action)


def _draw_layer(canvas: Canvas, ends: Any, weights: np.ndarray, inputs: np.ndarray) -> None:
    starts, stops = ends
    weights = weights[: len(starts), : len(stops)]
    for link, colour in neurons.link_colours(weights, inputs[:, None])[-_MOST_LINKS:]:
        start, stop = divmod(link, len(stops))
        neurons.draw_link(canvas, starts[start], stops[stop], colour)
