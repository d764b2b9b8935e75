"""What the engine needs from a game, and what else a game may offer.

Each optional ability is a protocol of its own. A game has it by having its members, with nothing
to inherit.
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
    """A named range: one number of a continuous action, or a trait.

    Attributes:
        name: What the number is called.
        low: Its least value.
        high: Its greatest value.
        step: The smallest change worth trying, if there is one.
    """

    name: str
    low: float
    high: float
    step: float | None = None

    def clip(self, value: Array) -> Array:
        """Return the nearest value in range."""
        return jnp.clip(value, self.low, self.high)


@runtime_checkable
class GameState(Protocol):
    """A pytree of arrays that holds one episode in progress, its random key included."""

    @property
    def done(self) -> Array:
        """Whether the episode has ended. The engine steps no further."""

    @property
    def score(self) -> Array:
        """Progress in the game's own unit, such as apples."""


@runtime_checkable
class WinnableState(Protocol):
    """The state of a game that can be won. Other games have no win rate."""

    @property
    def won(self) -> Array:
        """Whether the episode has ended in the best way that the game allows."""


@runtime_checkable
class Game(Protocol):
    """One player's rules, as a `component` whose fields are the game's settings.

    The methods are pure JAX, and are written for one episode. The engine adds the batch.
    """

    @property
    def observation_size(self) -> int:
        """Length of the vector that `observe` returns."""

    @property
    def action_count(self) -> int:
        """Actions are the integers below this, or with `Continuous`, vectors of this length."""

    def reset(self, key: Array) -> Any:
        """Return the first `GameState`. The key decides every random draw of the episode."""

    def observe(self, state: Any) -> Array:
        """Return what the player senses, as floats of shape [observation_size]."""

    def step(self, state: Any, action: Array) -> Any:
        """Return the state one move later."""

    def fitness_of(self, state: Any) -> Array:
        """Rate a finished episode; higher is better."""


@runtime_checkable
class Named(Protocol):
    """A part with a name for people to read. Without one, its class's name is shown."""

    @property
    def name(self) -> str:
        """The name."""


@runtime_checkable
class Titled(Protocol):
    """A class that stands for many games, such as an adapter for a library of them."""

    @property
    def title(self) -> str:
        """The name of the one that its settings choose."""


@runtime_checkable
class Versioned(Protocol):
    """A game whose rules may be corrected. Without this, its version is 1."""

    @property
    def rules_version(self) -> int:
        """Rises when a change to the rules or senses would make old champions play otherwise."""


@runtime_checkable
class Continuous(Protocol):
    """A game whose action is a vector of floats."""

    @property
    def dials(self) -> tuple[Dial, ...]:
        """The range of each number. With none, the actions are discrete after all."""


@runtime_checkable
class Masked(Protocol):
    """A game with discrete actions, of which not all are always allowed."""

    def legal_action_mask(self, state: Any) -> Array:
        """Return a boolean for each action. At least one is true until the episode ends."""


@runtime_checkable
class Unscaled(Protocol):
    """A game whose observations were not made for networks, as other libraries' often are not."""

    @property
    def has_raw_observations(self) -> bool:
        """Whether a strategy that follows a gradient should normalise them, by default."""


@runtime_checkable
class Shaped(Protocol):
    """A game whose observation is an array, such as a grid, that `observe` has flattened."""

    @property
    def observation_shape(self) -> tuple[int, ...]:
        """That array's shape. A grid's is (height, width), or (height, width, channels)."""


@runtime_checkable
class Plannable(Protocol):
    """A game that a fixed list of actions can play. Its first observation says which is due."""

    @property
    def turns(self) -> int:
        """How many actions the list needs."""


@runtime_checkable
class HasHorizon(Protocol):
    """A game that knows how long it can last. Others are cut off at `DEFAULT_EPISODE_STEPS`."""

    @property
    def longest_episode(self) -> ArrayLike:
        """A number of steps that no episode exceeds. It may be traced, and is below 2**31."""


@runtime_checkable
class TimeLimited(Protocol):
    """A game with a limit on time or score that is no part of what the player senses."""

    def is_truncated(self, state: Any) -> Array:
        """Tell whether such a limit has ended the episode, and not a death or a goal."""


@runtime_checkable
class ScoreDirection(Protocol):
    """A game whose score may be a cost. Fitness is always the higher the better."""

    @property
    def lower_is_better(self) -> bool:
        """Whether it is one."""


@runtime_checkable
class ScoreUnit(Protocol):
    """A game whose score is printed with a unit."""

    @property
    def unit(self) -> str:
        """What the score counts."""


@runtime_checkable
class Deterministic(Protocol):
    """A game that may have no chance in it."""

    @property
    def is_deterministic(self) -> bool:
        """Whether every episode is the same, so that one is enough."""


@runtime_checkable
class HasTraits(Protocol):
    """A game that describes its episodes, for MAP-Elites and NSGA-II."""

    def traits_of(self, state: Any) -> dict[str, Array]:
        """Return named floats about a finished episode."""


@runtime_checkable
class HasDescriptors(Protocol):
    """A game that suggests a grid for MAP-Elites."""

    @property
    def descriptors(self) -> tuple[Dial, ...]:
        """The traits, with their ranges."""


@runtime_checkable
class HasObjectives(Protocol):
    """A game that suggests objectives for NSGA-II."""

    @property
    def objectives(self) -> tuple[str, ...]:
        """The traits, with a minus before one to minimise."""


@runtime_checkable
class HasSenses(Protocol):
    """A game with a choice of senses. A run can start only from a champion with the same ones."""

    @property
    def observation(self) -> Any:
        """The setting that chooses them."""


@runtime_checkable
class Recordable(Protocol):
    """A game whose records hold its random draws. Other games' hold only the actions."""

    def record(self, states: Any, actions: Any) -> dict[str, Any]:
        """Describe an episode in JSON types, with its `actions` and every random draw.

        The arguments are NumPy arrays stacked over time, with one more state than actions.
        """


@runtime_checkable
class Drawable(Protocol):
    """A game that can be watched."""

    @property
    def drawing(self) -> type | str:
        """A `viewer.games.Drawing` class, or `module:Class` to import one only when needed."""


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
