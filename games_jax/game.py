"""What the engine needs from a game."""

from typing import Any, NamedTuple, Protocol

import jax.numpy as jnp
from jax import Array


class Dial(NamedTuple):
    """One number of a continuous action. `step` is the smallest change worth trying."""

    name: str
    low: float
    high: float
    step: float | None = None

    def clip(self, value: Array) -> Array:
        """Return the nearest value in range."""
        return jnp.clip(value, self.low, self.high)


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
    """One player's rules: a `component` whose leaves are the game's traced parameters.

    A game may also have any of these:
        dials: A tuple of `Dial`. An action is then a vector of `action_count` floats.
        turns: How many actions a fixed plan needs. The observation's first value says which is due.
        lower_is_better: True if that holds for the score. Fitness is always the higher the better.
        is_deterministic: True if every episode is the same, so that one is enough for a test.
        traits_of(state): Named floats that describe a finished episode.
        descriptors, objectives: The traits that MAP-Elites and NSGA-II use by default.
        drawing: A `viewer.games.Drawing` class.
        lined_up(population): The game with a parameter for each place, for players who start apart.
        as_duel(), versus(rival), is_duel, swapped(key): For two players; see `XPilot`.
        unit: What the score counts.
        review(): A warning about its settings, or None. It may play, so it is asked once a run.
        non_finite_means: Makes a score that is not finite an error, with this explanation.
    """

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
    """Return the game that a population plays together, with a parameter for each place."""
    return game.lined_up(population) if hasattr(game, "lined_up") else game


def dials_of(game: Game) -> tuple[Dial, ...]:
    """Return the numbers of a continuous action, or none if the actions are discrete."""
    return getattr(game, "dials", ())


def score_sign(game: Game) -> int:
    """Return the factor that makes a better score a higher one."""
    return -1 if getattr(game, "lower_is_better", False) else 1
