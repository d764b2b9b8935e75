"""The protocol that a game must follow, and the optional ones that it may add.

A game follows a protocol by having its members, and does not need to inherit from it.
"""

import functools
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

State = TypeVar("State")

DEFAULT_EPISODE_STEPS = 100_000


class Dial(NamedTuple):
    """A named range of values, for one number of a continuous action or for a trait.

    Attributes:
        name: The name of the number.
        low: The lowest value.
        high: The highest value.
        step: The smallest change worth trying, if there is one. Local searches use it as their step
            size.
    """

    name: str
    low: float
    high: float
    step: float | None = None

    def clip(self, value: Array) -> Array:
        """Clip a value to the range."""
        return jnp.clip(value, self.low, self.high)


@runtime_checkable
class GameState(Protocol):
    """The state of one episode, as a pytree of arrays that includes any random key it needs."""

    @property
    def done(self) -> Array:
        """Whether the episode has ended. The engine then stops stepping it."""

    @property
    def score(self) -> Array:
        """The score so far, in the game's own unit, such as apples eaten."""


@runtime_checkable
class WinnableState(Protocol):
    """The state of a game that can be won. Other games have no win rate."""

    @property
    def won(self) -> Array:
        """Whether the episode has ended in a win."""


@runtime_checkable
class Game(Protocol):
    """A single-player game, or environment, as a `component` whose fields are its settings.

    The methods are pure JAX functions, and are written for one episode. The engine adds the batch.
    """

    @property
    def observation_size(self) -> int:
        """The length of the vector that `observe` returns."""

    @property
    def action_count(self) -> int:
        """The number of discrete actions, or for a `Continuous` game, the length of an action.

        Discrete actions are the integers from 0 to `action_count` - 1.
        """

    def reset(self, key: Array) -> Any:
        """Return the initial `GameState`. The key determines every random draw of the episode."""

    def observe(self, state: Any) -> Array:
        """Return the player's observation, as floats of shape [observation_size]."""

    def step(self, state: Any, action: Array) -> Any:
        """Apply an action, and return the next state."""

    def fitness_of(self, state: Any) -> Array:
        """Return the fitness of an episode, given its final state. Higher is better."""


@runtime_checkable
class Named(Protocol):
    """A part with a display name. Without one, the name of its class is shown."""

    @property
    def name(self) -> str:
        """The name that messages and pictures use for the part."""


@runtime_checkable
class Titled(Protocol):
    """A class that represents many games, such as an adapter for a library of environments."""

    @property
    def title(self) -> str:
        """The name of the particular game that the settings select."""


@runtime_checkable
class Versioned(Protocol):
    """A game whose rules have a version number. Any other game counts as version 1."""

    @property
    def rules_version(self) -> int:
        """The version of the rules.

        Raise it when a change to the rules or the observations would make saved champions play
        differently.
        """


@runtime_checkable
class Continuous(Protocol):
    """A game with continuous actions, each of which is a vector of floats."""

    @property
    def dials(self) -> tuple[Dial, ...]:
        """The name and range of each number in an action. If empty, the actions are discrete."""


@runtime_checkable
class Masked(Protocol):
    """A game with discrete actions, some of which may be illegal in a given state."""

    def legal_action_mask(self, state: Any) -> Array:
        """Return whether each action is legal. At least one must be, until the episode ends."""


@runtime_checkable
class Unscaled(Protocol):
    """A game whose observations may not be scaled for a network, as in many other libraries."""

    @property
    def has_raw_observations(self) -> bool:
        """Whether gradient-following strategies should normalise the observations by default."""


@runtime_checkable
class Shaped(Protocol):
    """A game whose observation is an array, such as a grid, that `observe` has flattened."""

    @property
    def observation_shape(self) -> tuple[int, ...]:
        """The shape before flattening. For a grid, (height, width) or (height, width, channels)."""


@runtime_checkable
class Plannable(Protocol):
    """A game that an `ActionPlan`, which is a fixed list of actions, can play.

    The first value of the observation must be the index of the action that is due.
    """

    @property
    def turns(self) -> int:
        """The number of actions in a plan."""


@runtime_checkable
class HasHorizon(Protocol):
    """A game with a known maximum episode length. Other games are cut off at 100,000 steps."""

    @property
    def longest_episode(self) -> ArrayLike:
        """An upper bound on the steps in an episode. It may be traced, and must be below 2**31."""


@runtime_checkable
class TimeLimited(Protocol):
    """A game whose episodes can be truncated by a limit that the player cannot observe.

    The limit may be on time or on the score.
    """

    def is_truncated(self, state: Any) -> Array:
        """Return whether such a limit ended the episode, rather than a death or a goal."""


@runtime_checkable
class ScoreDirection(Protocol):
    """A game in which a lower score may be better. A higher fitness is better in every game."""

    @property
    def lower_is_better(self) -> bool:
        """Whether the score is a cost, so that a lower score is better."""


@runtime_checkable
class ScoreUnit(Protocol):
    """A game whose score is printed with a unit."""

    @property
    def unit(self) -> str:
        """The unit that is printed after a score, such as "m"."""


@runtime_checkable
class Deterministic(Protocol):
    """A game that can declare that it has no randomness."""

    @property
    def is_deterministic(self) -> bool:
        """Whether an episode does not depend on its key, so that playing one is enough."""


@runtime_checkable
class HasTraits(Protocol):
    """A game that measures traits, which are named numbers that describe an episode.

    MAP-Elites uses traits as behaviour descriptors, and NSGA-II uses them as objectives.
    """

    def traits_of(self, state: Any) -> dict[str, Array]:
        """Return the traits of a finished episode, as floats by name."""


@runtime_checkable
class HasDescriptors(Protocol):
    """A game that provides default behaviour descriptors, the axes of a MAP-Elites grid."""

    @property
    def descriptors(self) -> tuple[Dial, ...]:
        """The name and range of each trait that is an axis of the grid."""


@runtime_checkable
class HasObjectives(Protocol):
    """A game that provides default objectives for NSGA-II."""

    @property
    def objectives(self) -> tuple[str, ...]:
        """The names of the traits to maximise. A minus sign before a name minimises that trait."""


@runtime_checkable
class HasSenses(Protocol):
    """A game with a setting that chooses among several kinds of observation.

    A run can start only from a champion that has the same kind.
    """

    @property
    def observation(self) -> Any:
        """The setting that chooses the kind of observation."""


@runtime_checkable
class Recordable(Protocol):
    """A game that writes its own episode records, which include its random draws.

    For any other game, a record holds only the score and the actions.
    """

    def record(self, states: Any, actions: Any) -> dict[str, Any]:
        """Return a JSON-compatible record of an episode, with its `actions` and random draws.

        The arguments hold NumPy arrays that are stacked over time, with one more state than
        actions.
        """


@runtime_checkable
class Drawable(Protocol):
    """A game that the viewer can draw."""

    @property
    def drawing(self) -> type | str:
        """A `viewer.games.Drawing` class, or its `module:Class`, to import it only when needed."""


@runtime_checkable
class LinesUp(Protocol):
    """A game whose players start apart."""

    def lined_up(self, population: int) -> Game:
        """Return the game with a parameter for each place in a population."""


@runtime_checkable
class Reviewed(Protocol):
    """A game that can tell when its settings are doubtful."""

    def review(self) -> str | None:
        """Return a warning, if there is one. It may play, so it is asked once a run."""


@runtime_checkable
class Overflowing(Protocol):
    """A game whose score is NaN when it has run out of room. That ends a run with an error."""

    @property
    def non_finite_means(self) -> str:
        """The error's text."""


@runtime_checkable
class MayBeForTwo(Protocol):
    """A class that says whether it is a `games_jax.TwoPlayerGame`, and not a `Game`."""

    @property
    def is_two_player(self) -> bool:
        """Whether these settings make it one."""


def name_of(part: object) -> str:
    """Return what messages and pictures call a game, or another part."""
    return part.name if isinstance(part, Named) else type(part).__name__


def title_of(game: object) -> str:
    """Return the name that tells a game from every other."""
    return game.title if isinstance(game, Titled) else name_of(game)


def rules_version_of(game: object) -> int:
    """Return the version of a game's rules."""
    return game.rules_version if isinstance(game, Versioned) else 1


def dials_of(game: object) -> tuple[Dial, ...]:
    """Return the numbers of a continuous action, or none if the actions are discrete."""
    return game.dials if isinstance(game, Continuous) else ()


def legal_action_mask_of(game: object, state: Any) -> Array | None:
    """Return which actions are legal, or None if all always are."""
    return game.legal_action_mask(state) if isinstance(game, Masked) else None


def observation_shape_of(game: Game) -> tuple[int, ...]:
    """Return the shape that a game's observation has for a network that takes shapes."""
    return tuple(game.observation_shape) if isinstance(game, Shaped) else (game.observation_size,)


def longest_episode_of(game: object) -> ArrayLike:
    """Return the number of steps after which an episode is cut off, by default."""
    return game.longest_episode if isinstance(game, HasHorizon) else DEFAULT_EPISODE_STEPS


def score_sign(game: object) -> int:
    """Return the factor that makes a better score a higher one."""
    return -1 if isinstance(game, ScoreDirection) and game.lower_is_better else 1


def is_deterministic(game: object) -> bool:
    """Tell whether every episode of a game is the same."""
    return isinstance(game, Deterministic) and game.is_deterministic and not is_two_player(game)


def is_two_player(game: object) -> bool:
    """Tell whether a game's methods are those of a `TwoPlayerGame`."""
    return isinstance(game, MayBeForTwo) and game.is_two_player


def lined_up(game: Game, population: int) -> Game:
    """Return the game that a population plays together, with a parameter for each place."""
    return game.lined_up(population) if isinstance(game, LinesUp) else game


def has_won(state: Any) -> Array:
    """Tell whether an episode is won, which it never is in a game with no notion of winning."""
    return state.won if isinstance(state, WinnableState) else jnp.zeros_like(state.done)


def is_truncated(game: Game, state: Any) -> Array:
    """Tell whether the game's own limit on time or score has ended an episode."""
    if isinstance(game, TimeLimited):
        return state.done & game.is_truncated(state)
    return jnp.zeros_like(state.done)


def first_state(game: Any, key: Array) -> Any:
    """Call `reset`, and make arrays of any Python numbers in the state."""
    return jax.tree.map(jnp.asarray, game.reset(key))


@functools.partial(jax.jit, inline=True)  # all its callers then share one trace
def next_state(game: Any, state: State, action: Array) -> State:
    """Call `step`, and keep each number at its width, which JAX's 64-bit mode may have raised."""

    def at_same_width(old: Array, new: ArrayLike) -> Array:
        new = jnp.asarray(new)
        for kind in (jnp.integer, jnp.floating, jnp.complexfloating):
            if jnp.issubdtype(old.dtype, kind) and jnp.issubdtype(new.dtype, kind):
                return new.astype(old.dtype)
        return new

    return jax.tree.map(at_same_width, state, game.step(state, action))


def is_winnable(game: Game) -> bool:
    """Tell whether a game has a notion of winning."""
    return is_two_player(game) or isinstance(first_state_shapes(game), WinnableState)


def first_state_shapes(game: Game) -> Any:
    """Return the shapes and types of a game's state, without playing."""
    return _any_first_state.eval_shape(game)


@jax.jit
def _any_first_state(game: Game) -> Any:
    return first_state(game, jax.random.key(0))
