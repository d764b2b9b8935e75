"""Our games as gymnax and Gymnasium environments.

A reward is the gain in score. An episode is `terminated` by a death or a goal, and `truncated` by
the game's own limit on time or score, or by reaching `longest_episode_of(game)` steps. In a
game with a `legal_action_mask`, the first legal action is played in place of an illegal one.
"""

import dataclasses
import functools
import warnings
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from games_jax import Game
from games_jax.game import Masked, dials_of, is_two_player, legal_action_mask_of, name_of, title_of
from games_jax.indexing import where
from jaxevo.errors import JaxevoError
from jaxevo.interop.libraries import imported
from jaxevo.interop.transitions import EnvironmentState, action_bounds, start, transition


# Not frozen, since gymnax's vector wrapper replaces `reset` and `step` on its copy.
@dataclasses.dataclass(eq=False)
class GymnaxEnvironment:
    """A game with gymnax 1's interface, for `jit`, `vmap`, `scan` and gymnax's wrappers.

    Only the two spaces need gymnax to be installed.

    Attributes:
        default_params: The game. It is a pytree, so it serves as gymnax's `params`, and a method
            can be given a game with other settings in its place.

    >>> from games_jax import CartPole
    >>> env, key = GymnaxEnvironment(CartPole(max_steps=1)), jax.random.key(0)
    >>> observation, state = env.reset(key)
    >>> observation, state, reward, terminated, truncated, info = env.step(key, state, 1)
    >>> float(reward), bool(terminated), bool(truncated)
    (1.0, False, True)
    """

    default_params: Game

    def __post_init__(self) -> None:
        _require_game_for_one(self.default_params)

    @property
    def name(self) -> str:
        """The game's name."""
        return name_of(self.default_params)

    @property
    def num_actions(self) -> int:
        """How many actions there are, or how many numbers one has."""
        return self.default_params.action_count

    def reset(self, key: Array, params: Game | None = None) -> tuple[Array, EnvironmentState]:
        """Start an episode.

        Args:
            key: Decides every random draw of the episode.
            params: The game, if not `default_params`.

        Returns:
            The first observation, as float32[observation_size], and the state.
        """
        return start(self._game(params), key)

    def step(
        self, key: Array, state: EnvironmentState, action: ArrayLike, params: Game | None = None
    ) -> tuple[Array, EnvironmentState, Array, Array, Array, dict[str, Array]]:
        """Take one step, and start a new episode if this one ends.

        Args:
            key: Decides that new episode.
            state: From `reset`, or from the last step.
            action: An integer, or [action_count] floats, which are clipped to their ranges.
            params: The game, if not `default_params`.

        Returns:
            The observation, state, reward, terminated, truncated and info. After an ending, the
            first two are the new episode's. `info` always describes the step that was taken: its
            `final_observation`, `terminated`, `truncated`, `score`, and `won` if the game has it.
        """
        return _step_and_reset(self._game(params), key, state, action)

    def action_space(self, params: Game | None = None) -> Any:
        """Return a gymnax `Discrete`, or a `Box` for a continuous game."""
        return _action_space(imported("gymnax.environments.spaces"), self._game(params))

    def observation_space(self, params: Game | None = None) -> Any:
        """Return a gymnax `Box` that holds any finite observation."""
        return _observation_space(imported("gymnax.environments.spaces"), self._game(params))

    def _game(self, params: Game | None) -> Game:
        return self.default_params if params is None else params


def gymnasium_environment(game: Game) -> Any:
    """Return a `gymnasium.Env` that plays the game. It can be copied and pickled in mid-episode.

    Args:
        game: Any single-player game. A continuous one gets a `Box` of actions, which are clipped
            to it.

    Returns:
        An environment whose observations are float32[observation_size]. A step's `info` has the
        `score`, and `won` if the game has it. If the game has a `legal_action_mask`, the `info` of
        `reset` and `step` has it as `action_mask`, which `action_space.sample` takes. The
        environment's `state` is the game's own.

    Example:
        ```python
        env = gymnasium_environment(Snake(size=10))
        observation, info = env.reset(seed=0)
        observation, reward, terminated, truncated, info = env.step(env.action_space.sample())
        ```
    """
    _require_game_for_one(game)
    return _gymnasium_class()(game)


def _require_game_for_one(game: Any) -> None:
    if isinstance(game, str | type):
        raise JaxevoError(f"an environment takes an instance, such as Snake(), and not {game!r}.")
    if is_two_player(game):
        raise JaxevoError(f"{title_of(game)} is a game for two, and an environment has one player.")


_legal_actions = jax.jit(legal_action_mask_of)


@jax.jit
def _step_and_reset(game: Game, key: Array, state: EnvironmentState, action: ArrayLike) -> tuple:
    last, after, reward, terminated, truncated, info = transition(game, state, action)
    observation, state = where(terminated | truncated, start(game, key), (last, after))
    info |= {"final_observation": last, "terminated": terminated, "truncated": truncated}
    return observation, state, reward, terminated, truncated, info


def _action_space(spaces: Any, game: Game) -> Any:
    if dials_of(game):
        return spaces.Box(*action_bounds(game), (game.action_count,), np.float32)
    return spaces.Discrete(game.action_count)


def _observation_space(spaces: Any, game: Game) -> Any:
    largest = np.finfo(np.float32).max  # Gymnasium's checker warns of infinite bounds
    return spaces.Box(-largest, largest, (game.observation_size,), np.float32)


@functools.cache
def _gymnasium_class() -> type:
    """Define the class at its first use, since its base is in a library that may be missing."""
    gymnasium = imported("gymnasium")

    class GameEnvironment(gymnasium.Env):  # type: ignore[name-defined]
        def __init__(self, game: Game) -> None:
            self.game = game
            self.metadata: dict[str, Any] = {"render_modes": []}
            self.action_space = _action_space(gymnasium.spaces, game)
            self.observation_space = _observation_space(gymnasium.spaces, game)
            self.state: Any = None
            self._ending: tuple | None = None

        def __reduce__(self) -> tuple:
            # Pickle cannot find this class by its name.
            return gymnasium_environment, (self.game,), vars(self)

        def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
            super().reset(seed=seed)
            words = self.np_random.integers(2**32, size=2, dtype=np.uint32)
            observation, (self.state, self._time) = start(self.game, words)
            self._ending = None
            return np.array(observation), self._mask()

        def _mask(self) -> dict[str, np.ndarray]:
            if not isinstance(self.game, Masked):
                return {}
            return {"action_mask": np.array(_legal_actions(self.game, self.state), np.int8)}

        def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
            if self.state is None:
                raise gymnasium.error.ResetNeeded("Call reset() before the first step().")
            action = np.asarray(action)
            if not dials_of(self.game) and action not in self.action_space:
                raise ValueError(
                    f"{name_of(self.game)} takes an integer from 0 to "
                    f"{self.game.action_count - 1} as its action, not {action}"
                )
            if self._ending is not None:
                # Gymnasium's own environments also warn, and go on giving no reward.
                warnings.warn("The episode has ended. Call reset().", stacklevel=2)
                observation, terminated, truncated, info = self._ending
                return observation.copy(), 0.0, terminated, truncated, dict(info)

            moved = transition(self.game, EnvironmentState(self.state, self._time), action)
            self.state, self._time = moved.state
            observation = np.array(moved.observation)
            terminated, truncated = bool(moved.terminated), bool(moved.truncated)
            info = {name: value.item() for name, value in moved.info.items()} | self._mask()
            if terminated or truncated:
                self._ending = observation.copy(), terminated, truncated, dict(info)
            return observation, float(moved.reward), terminated, truncated, info

    return GameEnvironment
