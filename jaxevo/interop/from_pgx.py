"""A Pgx environment as a game, for one player or for two."""

import functools
import inspect
import math
import warnings
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import SettingError, random
from games_jax.actions import random_action
from games_jax.component import CountOrZero, Options, component, options, parsed
from games_jax.two_players import USUAL_OPENING_MOVES
from jaxevo.errors import suggestion
from jaxevo.evaluation import claim_devices
from jaxevo.interop.libraries import imported
from jaxevo.interop.states import flattened, settled, shaped_like

# In these, a cell's first plane is the player's own stone, and its second the opponent's.
_GAMES_OF_STONES = ("connect_four", "go_9x9", "go_19x19", "hex", "othello", "tic_tac_toe")
_GAMES_OF_CHANCE = ("backgammon", "kuhn_poker", "leduc_holdem")
_IMPLIED_PARAMS = {"go_9x9": {"size": 9}}  # where `pgx.make` departs from a class's defaults
_TRIAL_OPENINGS = 16


class PgxState(NamedTuple):
    """One episode of a Pgx environment.

    Attributes:
        key: Decides the draws of the steps to come.
        inner: Pgx's own state.
        score: The sum of player 0's rewards so far.
        done: Whether it has ended.
    """

    key: Array
    inner: Any
    score: Array
    done: Array


@component
class PgxGame:
    """A Pgx environment. One for two is a `TwoPlayerGame`, whose sides are Pgx's player ids.

    Observation: Pgx's, flattened to float32. `observation_shape` is its own.
    Action: an integer, among the legal ones.
    Score and fitness: the sum of the rewards.
    Ending: the environment terminates or is truncated.

    Attributes:
        env: The name that `pgx.make` takes.
        params: Arguments for the environment's class, such as `{"size": 7}` for Go.
        opening: So many moves of a duel between two networks are random. By default 2, or none in
            a game of chance.

    Example:
        `jaxevo train connect-four --set game.env=othello`
    """

    name: ClassVar[str] = "pgx"
    rules_version: ClassVar[int] = 1

    env: str = parsed(str, default="connect_four")  # TOML reads 2048 as a number
    params: Options | None = options()
    opening: CountOrZero | None = None

    def __post_init__(self) -> None:
        if not self.is_two_player and self.opening is not None:
            raise SettingError("opening", f"{self.env} is a game for one, so leave it out")

    @property
    def opening_moves(self) -> int:
        usual = 0 if self.env in _GAMES_OF_CHANCE else USUAL_OPENING_MOVES
        return usual if self.opening is None else self.opening

    def review(self) -> str | None:
        if not self.opening or not _ends_in_opening(self):
            return None
        return (
            f"game.opening: {self.env} ends within {self.opening:,} random moves, so two networks "
            "never get to play each other. Lower it."
        )

    @property
    def _made(self) -> "_Made":
        return _made(self.env, self.params)

    @property
    def title(self) -> str:
        return self.env

    @property
    def is_two_player(self) -> bool:
        return self._made.environment.num_players == 2

    @property
    def has_raw_observations(self) -> bool:
        return True

    @property
    def drawing(self) -> str:
        if self.env in _GAMES_OF_STONES:
            return "viewer.games.stones:StonesDrawing"
        return "viewer.games.observation:ObservationDrawing"

    @property
    def action_count(self) -> int:
        return self._made.action_count

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return self._made.observation_shape

    @property
    def observation_size(self) -> int:
        return math.prod(self.observation_shape)

    def reset(self, key: Array) -> PgxState:
        first_key, key = random.split(key, 2)
        with jax.enable_x64(False):
            inner = settled(self._made.environment.init(first_key))
        return PgxState(key, inner, jnp.float32(0), jnp.bool(False))

    def observe(self, state: PgxState, side: int = 0) -> Array:
        def while_waiting() -> Array:
            with jax.enable_x64(False), warnings.catch_warnings():
                warnings.filterwarnings("ignore", r"\[Pgx\] `player_id`")  # it has no other way
                return flattened(self._made.environment.observe(state.inner, jnp.int32(side)))

        if not self.is_two_player:
            return flattened(state.inner.observation)
        is_to_move = state.inner.current_player == side
        return lax.cond(is_to_move, lambda: flattened(state.inner.observation), while_waiting)

    def side_to_move(self, state: PgxState) -> Array:
        return state.inner.current_player

    def legal_action_mask(self, state: PgxState, side: int = 0) -> Array:
        return state.inner.legal_action_mask

    def step(self, state: PgxState, action: Array) -> PgxState:
        key, step_key = random.split(state.key, 2)
        with jax.enable_x64(False):
            inner = self._made.environment.step(state.inner, jnp.int32(action), step_key)
        inner = shaped_like(state.inner, inner)
        score = state.score + inner.rewards[0].astype(np.float32)
        return PgxState(key, inner, score, inner.terminated | inner.truncated)

    def is_truncated(self, state: PgxState) -> Array:
        return state.inner.truncated

    def fitness_of(self, state: PgxState, side: int = 0) -> Array:
        return -state.score if side else state.score


@jax.jit
def _ends_in_opening(game: PgxGame) -> Array:
    """Tell whether each of a few episodes is over before its random opening is."""

    def is_over(key: Array) -> Array:
        def move(so_far: tuple[Array, PgxState]) -> tuple[Array, PgxState]:
            moves, state = so_far
            action = random_action(game, random.fold_in(key, moves), game.legal_action_mask(state))
            return moves + 1, game.step(state, action)

        def goes_on(so_far: tuple[Array, PgxState]) -> Array:
            return (so_far[0] < game.opening_moves) & ~so_far[1].done

        return lax.while_loop(goes_on, move, (jnp.int32(0), game.reset(key)))[1].done

    return lax.map(is_over, random.split(jax.random.key(0), _TRIAL_OPENINGS)).all()


class _Made(NamedTuple):
    environment: Any
    action_count: int
    observation_shape: tuple[int, ...]


@functools.lru_cache(maxsize=64)
def _made(name: str, params: Options | None) -> _Made:
    claim_devices()  # importing Pgx starts JAX
    with jax.core.eval_context(), jax.enable_x64(False):
        pgx = imported("pgx", "jaxevo[pgx]")
        if name not in (known := pgx.available_envs()):
            raise SettingError("env", f"Pgx has no {name!r}. {suggestion(name, known)[:-1]}")
        try:
            environment = _with_params(pgx.make(name), name, params or {})
            first = jax.eval_shape(environment.init, jax.random.key(0))
            if params:  # some are not read until a step
                jax.eval_shape(environment.step, first, jnp.int32(0), jax.random.key(0))
        except SettingError:
            raise
        except (ArithmeticError, AssertionError, TypeError, ValueError) as error:
            problem = f"Pgx cannot make {name}: {str(error).rstrip('.') or 'a value is refused'}"
            raise SettingError("params" if params else "env", problem) from error
    if (players := environment.num_players) > 2:
        raise SettingError("env", f"{name} has {players} players. Choose a game for one or two")
    return _Made(environment, first.legal_action_mask.size, first.observation.shape)


def _with_params(environment: Any, name: str, params: dict[str, Any]) -> Any:
    arguments = list(inspect.signature(type(environment)).parameters)
    for key in params:
        if key not in arguments:
            advice = suggestion(key, arguments)[:-1] if arguments else "It takes none"
            raise SettingError(f"params.{key}", f"Pgx's {name} has no such. {advice}")
    return type(environment)(**_IMPLIED_PARAMS.get(name, {}) | params) if params else environment
