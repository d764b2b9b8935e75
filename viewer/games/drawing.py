"""What the viewer needs from a game's drawing."""

import abc
from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from pygame import Rect

from games_jax.game import ScoreUnit, dials_of
from viewer import theme
from viewer.canvas import Canvas
from viewer.controls import Controls
from viewer.sight import Sight
from viewer.theme import Colour


class Drawing(abc.ABC):
    """How one game looks. Only `draw` has to be written; the rest have defaults.

    A drawing gains further abilities by having the members of `DrawsTogether`, `Overlays` or
    `HasInstruments`.
    """

    unit = "points"
    colour = theme.TEAL  # of a lone player; `draw` is given its value in the theme in use
    aspect = 1.0  # the stage's width over its height
    steps_per_second = 30.0  # for watching
    human_steps_per_second = 10.0
    unhurried_share = 0.25  # of a recording, before it speeds up to reach the end
    trail_steps = 0  # how far back a sight's `trail` reaches
    trail_spacing = 1  # the steps between its marks

    def __init__(self, game: Any) -> None:
        self.game = game
        if self.unit == Drawing.unit and isinstance(game, ScoreUnit):
            self.unit = game.unit

    @staticmethod
    def view(game: Any, state: Any) -> Any:
        """Work out, in JAX, whatever `draw` needs beyond the state."""
        return ()

    def mark(self, sight: Sight) -> Any:
        """Return the arrays that a trail keeps of a step. The sight may be of many players."""
        return ()

    @abc.abstractmethod
    def draw(self, canvas: Canvas, area: Rect, sight: Sight, colour: Colour) -> None:
        """Draw one player's game, and what it senses if the sight has an observation."""

    def sense_names(self) -> Sequence[str]:
        """Name each value of an observation."""
        return [f"input {index}" for index in range(self.game.observation_size)]

    def action_names(self) -> Sequence[str]:
        """Name each action."""
        numbers = [str(index) for index in range(self.game.action_count)]
        return [dial.name for dial in dials_of(self.game)] or numbers

    def human_game(self) -> Any:
        """Return the same game, with the actions that `controls` gives."""
        return self.game

    def controls(self) -> Controls | None:
        """Return a fresh keyboard for one episode, if people can play this game."""
        return None


@runtime_checkable
class DrawsTogether(Protocol):
    """A drawing that shows many players on one stage, such as birds on one course."""

    def draw_together(
        self, canvas: Canvas, area: Rect, sights: Sight, colours: Sequence[Colour]
    ) -> None:
        """Draw many players of one episode, the first on top."""


@runtime_checkable
class Overlays(DrawsTogether, Protocol):
    """A drawing whose players each change a world of their own, so only a few fit on one stage."""

    @property
    def most_overlaid(self) -> int:
        """How many of a population's worlds `draw_together` lays over one another."""


@runtime_checkable
class HasInstruments(Protocol):
    """A drawing with a card to show beside a champion that has constants in place of a network."""

    @property
    def instruments_height(self) -> int:
        """The card's height in a 1280 x 720 window."""

    def draw_instruments(self, canvas: Canvas, area: Rect, sight: Sight, colour: Colour) -> None:
        """Fill the card."""


def shares_world(drawing: Drawing) -> bool:
    """Tell whether any number of players can be drawn in one and the same world."""
    return isinstance(drawing, DrawsTogether) and not isinstance(drawing, Overlays)
