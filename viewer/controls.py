"""Ways of turning a person's keys and mouse into a game's actions."""

import abc
import collections
from collections.abc import Mapping, Set
from typing import Any

import pygame
from pygame import Rect
from pygame.event import Event

from viewer.canvas import Canvas

UP = (pygame.K_UP, pygame.K_w)
DOWN = (pygame.K_DOWN, pygame.K_s)
RIGHT = (pygame.K_RIGHT, pygame.K_d)
LEFT = (pygame.K_LEFT, pygame.K_a)
Actions = Mapping[Any, int]  # by a tuple of the keys that give each


class Controls(abc.ABC):
    """One episode's keyboard and mouse."""

    hint: str

    @abc.abstractmethod
    def action(self, held: Set[int]) -> Any:
        """Return the next step's action."""

    def press(self, key: int) -> bool:
        """Note a key going down, and tell whether it is one of the game's."""
        return False

    def point(self, event: Event, stage: Rect) -> bool:
        """Note a move or a click of the mouse, and tell whether it means anything."""
        return False

    def waits(self, state: Any) -> bool:
        """Tell whether the game must stand still until the person has decided."""
        return False

    def draw(self, canvas: Canvas, stage: Rect) -> None:  # noqa: B027
        """Show a decision in the making."""


def _by_key(actions: Actions) -> dict[int, int]:
    return {key: action for keys, action in actions.items() for key in keys}


class Taps(Controls):
    """Each press is one step's action, in order. Between them comes `idle`, or else the last."""

    def __init__(
        self, hint: str, actions: Actions, idle: int | None = None, memory: int = 3
    ) -> None:
        self.hint, self._actions, self._idle = hint, _by_key(actions), idle
        self._waiting: collections.deque[int] = collections.deque(maxlen=memory)
        self._last = 0

    def press(self, key: int) -> bool:
        if key in self._actions:
            self._waiting.append(self._actions[key])
        return key in self._actions

    def action(self, held: Set[int]) -> int:
        if self._waiting:
            self._last = self._waiting.popleft()
            return self._last
        return self._last if self._idle is None else self._idle


class Choices(Controls):
    """For a game in turns: it stands still until a key has chosen the next action."""

    def __init__(self, hint: str, actions: Actions) -> None:
        self.hint, self._actions = hint, _by_key(actions)
        self.chosen: int | None = None

    def press(self, key: int) -> bool:
        self.chosen = self._actions.get(key, self.chosen)
        return key in self._actions

    def waits(self, state: Any) -> bool:
        return self.chosen is None

    def action(self, held: Set[int]) -> int:
        action, self.chosen = self.chosen or 0, None
        return action


class Holds(Controls):
    """The actions of all held keys are added. With none held, the `idle` ones take turns."""

    def __init__(self, hint: str, actions: Actions, idle: tuple[int, ...] = (0,)) -> None:
        self.hint, self._actions, self._idle = hint, _by_key(actions), collections.deque(idle)
        self._tapped: set[int] = set()  # a tap may be over before the next step

    def press(self, key: int) -> bool:
        self._tapped.add(key)
        return key in self._actions

    def action(self, held: Set[int]) -> int:
        chosen = {self._actions[key] for key in (held | self._tapped) & self._actions.keys()}
        self._tapped.clear()
        self._idle.rotate()
        return sum(chosen) if chosen else self._idle[0]
