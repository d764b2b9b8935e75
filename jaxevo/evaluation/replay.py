"""Going to any step of an episode, however long, in bounded memory."""

import math
import time
from typing import Any

import jax
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from games_jax import Game
from games_jax.native import call_natively
from jaxevo.evaluation.devices import computing_in, current_precision
from jaxevo.evaluation.episode import Episode, begin
from jaxevo.evaluation.recording import STEPS_PER_CALL, begin_one, log_steps, play_part
from jaxevo.policies import Policy

_MOST_BOOKMARKS = 128
_MOVES_PER_CALL = 2**16  # of all players together: a millisecond or two


class Replay:
    """One genome's episode, as `record_episode` plays it, or many genomes' side by side.

    It keeps bookmarks, and plays on from the nearest. `length` counts the steps found so far, and
    is final once `is_complete`. A player whose episode has ended stays as it was.
    """

    def __init__(
        self, game: Game, policy: Policy, genomes: Any, keys: Array, max_steps: int | None = None
    ) -> None:
        self.precision = current_precision()
        self.game, self.policy, self.genomes = game, policy, jax.device_put(genomes)
        self.is_group = genomes.ndim > 1
        first = (_begin_all if self.is_group else begin_one)(game, policy, keys, max_steps)
        players = len(genomes) if self.is_group else 1
        self._stride = self._spacing = min(STEPS_PER_CALL, math.ceil(_MOVES_PER_CALL / players))
        self._bookmarks = [first]
        self._frontier = first
        self._cursor = 0, first
        self.length, self.is_complete = 0, False

    def explore(self, *, until: float = math.inf, seconds: float = math.inf) -> None:
        """Look for the end, as far as step `until` or for this long."""
        deadline = time.perf_counter() + seconds
        while not self.is_complete and self.length < until and time.perf_counter() < deadline:
            self._frontier = self._played(self._frontier, self._stride)
            self.length = int(np.max(self.steps))
            self.is_complete = bool(jax.device_get(self._frontier).is_over.all())
            if self.length == len(self._bookmarks) * self._spacing:
                self._bookmarks.append(self._frontier)
            if len(self._bookmarks) > _MOST_BOOKMARKS:
                self._bookmarks, self._spacing = self._bookmarks[::2], 2 * self._spacing

    @property
    def steps(self) -> np.ndarray:
        """How long each player has been found to last."""
        return np.asarray(self._frontier.steps)

    def at(self, step: int) -> Episode:
        """Return things as they are after `step` moves, or at the end if that comes first."""
        self.explore(until=step)
        step = min(step, self.length)
        now, episode = self._cursor
        if not step - step % self._spacing <= now <= step:
            now, episode = step - step % self._spacing, self._bookmarks[step // self._spacing]
        for start in range(now, step, self._stride):
            episode = self._played(episode, min(step - start, self._stride))
        self._cursor = step, episode
        return episode

    def _played(self, episode: Episode, steps: int) -> Episode:
        arguments = self.game, self.policy, self.genomes, episode, np.int32(steps)
        with computing_in(self.precision):
            return _play_all(*arguments) if self.is_group else play_part(*arguments)[0]


def _for_each(game: Game, players: int) -> Game:
    return jax.tree.map(lambda leaf: jax.numpy.broadcast_to(leaf, players), game)


@jax.jit
def _begin_all(game: Game, policy: Policy, keys: Array, max_steps: int | None) -> Episode:
    return jax.vmap(begin, (0, None, 0, None))(_for_each(game, len(keys)), policy, keys, max_steps)


@jax.jit
def _play_all(
    game: Game, policy: Policy, genomes: Array, episodes: Episode, steps: ArrayLike
) -> Episode:
    def in_turn(policy: Policy, players: Any, steps: Array) -> Episode:
        def play(player: Any) -> Episode:
            game, genome, episode = player
            return log_steps(game, policy, genome, episode, steps, room=1)[0]

        return lax.map(play, players)

    return call_natively(in_turn, policy, (_for_each(game, len(genomes)), genomes, episodes), steps)
