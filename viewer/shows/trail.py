"""Giving a sight its recent past, whether a show has played up to it or jumped there."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from viewer.games import Drawing
from viewer.sight import Sight


class Trail:
    """Keeps the marks of one episode's recent steps. `look` returns the sight at any of them."""

    def __init__(self, drawing: Drawing, look: Callable[[int], Sight]) -> None:
        self._drawing, self._look = drawing, look
        self._marks: dict[int, Any] = {}

    def sight_at(self, step: int) -> Sight:
        """Return a step's sight, with its `trail` if the drawing asks for one."""
        drawing, spacing = self._drawing, self._drawing.trail_spacing
        if not drawing.trail_steps:
            return self._look(step)
        oldest = max(step - drawing.trail_steps, 0)
        # Marks are at multiples of the spacing, so that the next frame can use them again.
        self._marks = {
            then: self._marks[then] if then in self._marks else drawing.mark(self._look(then))
            for then in range(oldest + -oldest % spacing, step, spacing)
        }
        sight = self._look(step)
        marks = [*self._marks.values(), drawing.mark(sight)]
        if step % spacing == 0:
            self._marks[step] = marks[-1]
        after_players = np.ndim(sight.fitness)
        trail = jax.tree.map(lambda *leaves: np.stack(leaves, after_players), *marks)
        return sight._replace(trail=trail)
