"""An evolved graph, with its neurons in columns by depth, as they carry the signal."""

from collections.abc import Sequence

import numpy as np
import pygame
from pygame import Rect

from jaxevo.genomes.graph import GraphShape
from viewer import theme
from viewer.canvas import Canvas, Point, cut
from viewer.shows import neurons
from viewer.sight import Sight

_FAINTEST = 0.2  # every link shows, since the wiring is what there is to see
_MOST_LINKS = 400
_ARC = np.linspace(0, 1, 17)[:, None]


class GraphPicture:
    """One genome's graph, laid out once and drawn in every frame."""

    def __init__(self, shape: GraphShape, genome: np.ndarray) -> None:
        listed = shape.expressed(genome)
        hidden, outputs = listed[: -shape.outputs], listed[-shape.outputs :]
        self._links = [(source, one.node) for one in listed for source in one.sources]
        self._weights = np.concatenate([one.weights for one in listed])
        self._caption = f"hidden: {len(hidden)}  ·  connections: {len(self._links)}"

        depths = dict.fromkeys(range(shape.inputs), 0)
        for one in hidden:  # a source that has no depth yet is a recurrent one
            depths[one.node] = 1 + max((depths.get(node, 0) for node in one.sources), default=0)
        last = max(depths.values()) + 1
        self._depths = depths | {one.node: last for one in outputs}
        self._columns = [
            [node for node, own in self._depths.items() if own == depth]
            for depth in range(last + 1)
        ]
        self._columns[0] = self._most_telling(self._columns[0])
        if shape.inputs > len(self._columns[0]):
            self._caption += f"  ·  {len(self._columns[0])} of {shape.inputs} inputs"

    def draw(
        self, canvas: Canvas, area: Rect, sight: Sight, names: tuple[Sequence[str], Sequence[str]]
    ) -> None:
        """Draw it with the values that its nodes have now."""
        footer, area = cut(area, "bottom", canvas.px(20))
        canvas.text(self._caption, footer.midleft, 13, theme.MUTED)
        values = np.nan_to_num(np.float32(sight.activations[0]))
        places = self._places(canvas, area, sight)
        signals = values[[source for source, _ in self._links]]
        for link, colour in neurons.link_colours(self._weights, signals, _FAINTEST)[-_MOST_LINKS:]:
            source, target = self._links[link]
            if source not in places:
                continue
            if self._depths[source] < self._depths[target]:
                neurons.draw_link(canvas, places[source], places[target], colour)
            else:
                _draw_arc(canvas, places[source], places[target], colour)
        columns = [[places[node] for node in nodes] for nodes in self._columns]
        for column, nodes in zip(columns, self._columns, strict=True):
            neurons.draw_neurons(canvas, area, column, values[nodes])
        inputs = self._columns[0]
        neurons.label_senses(
            canvas, area, columns[0], [names[0][i] for i in inputs], values[inputs]
        )
        neurons.label_actions(canvas, columns[-1], names[1], sight.action)

    def _most_telling(self, inputs: list[int]) -> list[int]:
        """Of more inputs than fit, keep those with the largest weights."""
        sources = np.array([source for source, _ in self._links], int)
        totals = np.bincount(sources, abs(self._weights), len(inputs))[: len(inputs)]
        return sorted(np.argsort(-totals, stable=True)[: neurons.MOST_IN_A_COLUMN].tolist())

    def _places(self, canvas: Canvas, area: Rect, sight: Sight) -> dict[int, Point]:
        xs = np.linspace(*neurons.span(canvas, area, sight.action), len(self._columns)).tolist()
        places: dict[int, Point] = {}
        for depth, (x, nodes) in enumerate(zip(xs, self._columns, strict=True)):
            if depth in (0, len(xs) - 1):
                places.update(zip(nodes, neurons.column(canvas, area, x, len(nodes)), strict=True))
                continue
            # Hidden columns are staggered, or a link that skips one would run through its neuron.
            rows = np.arange(len(nodes)) + 0.2 + 0.6 * (0.618 * depth % 1)
            ys = area.top + area.height * (0.05 + 0.9 * rows / len(nodes))
            places.update(zip(nodes, ((x, y) for y in ys.tolist()), strict=True))
        return places


def _draw_arc(canvas: Canvas, start: Point, stop: Point, colour: theme.Colour) -> None:
    """Draw a link that does not lead forward, or a loop if both ends are one."""
    bulge = canvas.px(34)
    a, b, c, d = np.array([start, start, stop, stop]) + bulge * np.array(
        [[0, 0], [1, -1], [-1, -1], [0, 0]]
    )
    t, s = _ARC, 1 - _ARC
    bezier = s**3 * a + 3 * s**2 * t * b + 3 * s * t**2 * c + t**3 * d
    pygame.draw.aalines(canvas.surface, colour, False, bezier.tolist())
    canvas.disc(bezier[-4].tolist(), canvas.px(2.5), colour)  # marks the end that it feeds
