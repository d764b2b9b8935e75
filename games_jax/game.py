"""What the engine needs from a game."""

from typing import Any, Protocol

from jax import Array


class GameState(Protocol):
    """A pytree of arrays that holds one episode in progress, its random key included."""

    @property
    def done(self) -> Array:
        """Whether the episode has ended. The engine steps no further."""

    @property
    def won(self) -> Array:
        """Whether it ended in the best way that the game allows."""

    @property
    def score(self) -> Array:
        """Progress in the game's own unit, such as apples."""


class Game(Protocol):
    """One player's rules: a `component` whose leaves are the game's traced parameters."""

    @property
    def name(self) -> str:
        """What configs and champion files call the game."""

    @property
    def rules_version(self) -> int:
        """Rises when a change to the rules or senses would make old champions play otherwise."""

    @property
    def observation_size(self) -> int:
        """Length of the vector that `observe` returns."""

    @property
    def action_count(self) -> int:
        """Actions are the integers below this."""

    def reset(self, key: Array) -> Any:
        """Return the first `GameState`. The key decides every random draw of the episode."""

    def observe(self, state: Any) -> Array:
        """Return what the player senses, as float32."""

    def step(self, state: Any, action: Array) -> Any:
        """Return the state one move later."""

    def fitness_of(self, state: Any) -> Array:
        """Rate a finished episode; higher is better."""

    def record(self, states: Any, actions: Any) -> dict[str, Any]:
        """Describe an episode in JSON types, with its `actions` and every random draw.

        The arguments are NumPy arrays stacked over time, with one more state than actions.
        """


def lined_up(game: Game, population: int) -> Game:
    """Return the game that a population plays together, with a parameter for each place.

    A game whose players start apart, as birds on one course do, says so with a `lined_up` method.
    """
    return game.lined_up(population) if hasattr(game, "lined_up") else game
