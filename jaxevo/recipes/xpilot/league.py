"""A league whose guests are advisory boards."""

from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import SettingError, TwoPlayerGame, random
from games_jax.component import Share, component, static
from games_jax.two_players import with_senses
from games_jax.xpilot import XPilot
from jaxevo.evaluation.duels import Networks
from jaxevo.leagues.league import Duels, League
from jaxevo.recipes.xpilot.board import SELECTOR, BoardSettings


@component
class XPilotLeague(League):
    """A `League` with `boards` more duels.

    They are against the shipped board, with a share `board_variety` of its bits flipped.
    """

    name: ClassVar[str] = "xpilot"
    guest_name: ClassVar[str] = "boards"

    boards: Duels = static(default=0)
    board_variety: Share = 0.15

    @property
    def guest_duels(self) -> int:
        return self.boards

    def for_game(self, game: object) -> "XPilotLeague | None":
        league = super().for_game(game)
        if league and league.boards and not isinstance(game, XPilot):
            raise SettingError("league.boards", "boards play only xpilot. Set it to 0")
        return league

    def guests(self, key: Array, rules: TwoPlayerGame, count: int) -> Networks:
        board = BoardSettings().build(with_senses(rules, "advisors"))
        flips = random.uniform(key, (count, board.genes)) < self.board_variety
        is_bit = np.arange(board.genes) < board.genes - SELECTOR.genes
        varied = jnp.where(flips & is_bit[None], 1 - board.shipped()[None], board.shipped()[None])
        return Networks(board, varied, "advisors")

    def unused_settings(self) -> tuple[str, ...]:
        return (*super().unused_settings(), *(() if self.boards else ("league.board_variety",)))
