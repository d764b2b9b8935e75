"""Every game that a config can name: built in, from an installed package, or from a file."""

import functools
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import jax.numpy as jnp

from games_jax import GAMES, Game, component
from jaxevo.errors import JaxevoError
from jaxevo.interop.from_gymnax import GymnaxGame
from jaxevo.training.objective import Objective
from jaxevo.user_code import anchored, is_reference, load_object, place_of

ENTRY_POINTS = "jaxevo.games"


class Catalogue(Mapping[str, type]):
    """It lists the games known so far, and looks further for a name that it is asked about."""

    def __init__(self) -> None:
        self._others: dict[str, type] = {kind.name: kind for kind in (GymnaxGame, Objective)}

    def __getitem__(self, name: str) -> type:
        if is_reference(name):
            name = anchored(name, Path())
            self._others[name] = _renamed(load_object(name), name)
        elif name not in GAMES and name not in self._others:
            for entry in metadata.entry_points(group=ENTRY_POINTS, name=name):
                self._others[name] = _renamed(entry.load(), name)
        return (GAMES | self._others)[name]

    def __iter__(self) -> Iterator[str]:
        # A function's champion names `Objective` as its game, but no config can choose it.
        return (name for name in GAMES | self._others if name != Objective.name)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def values(self) -> Any:
        return (GAMES | self._others).values()


ANY_GAME = Catalogue()


@functools.cache
def _variant(kind: Any, **members: Any) -> type:
    return component(type(kind.__name__, (kind,), {"__module__": kind.__module__, **members}))


def _renamed(kind: Any, name: str) -> type:
    """Files name a game by its `name`, so that must be the way to find it."""
    if not (isinstance(kind, type) and hasattr(kind, "__dataclass_fields__")):
        raise JaxevoError(f"{name} must be a class that is decorated with @games_jax.component.")
    return _variant(kind, name=name)


def rated_by(game: Game, function: Any) -> Game:
    """Return the game with `function(final_state)` as its fitness."""
    return _variant(type(game), fitness_of=_as_method(function))(**vars(game))


@functools.cache
def _as_method(function: Any) -> Any:
    def fitness_of(self: Game, state: Any) -> Any:
        value = function(state)
        if value is None or jnp.shape(value) != ():
            raise JaxevoError(f"{place_of(function)}: a fitness must be one number, not {value!r}.")
        return jnp.asarray(value)

    return fitness_of
