"""What the viewer needs from a game's drawing."""

import abc
from collections.abc import Sequence
from typing import Any

from pygame import Rect

from games_jax.game import ScoreUnit, dials_of
from viewer import theme
from viewer.canvas import Canvas
from viewer.controls import Controls
from viewer.sight import Sight
from viewer.theme import Colour


class Drawing(abc.ABC):
    """How one game looks. Only `draw` has to be written; the rest have defaults."""

    unit = "points"
    colour = theme.TEAL  # of a lone player; `draw` is given its value in the theme in use
    aspect = 1.0  # the stage's width over its height
    steps_per_second = 30.0  # for watching
    human_steps_per_second = 10.0
    unhurried_share = 0.25  # of a recording, before it speeds up to reach the end
    shares_stage = False  # whether `draw_together` can show many players in one world
    overlays = False  # whether it can lay a population's separate worlds over one another
    trail_steps = 0  # how far back a sight's `trail` reaches
    trail_spacing = 1  # the steps between its marks
    instruments_height = 0  # of the card for `draw_instruments`, in a 1280 x 720 window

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

    def draw_together(
        self, canvas: Canvas, area: Rect, sights: Sight, colours: Sequence[Colour]
    ) -> None:
        """Draw many players of one episode, the first on top."""
        raise NotImplementedError

    def draw_instruments(self, canvas: Canvas, area: Rect, sight: Sight, colour: Colour) -> None:
        """Fill a card beside a champion that has constants in place of a network."""
        raise NotImplementedError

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
