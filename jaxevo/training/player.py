"""A game with a policy: what gives a genome its meaning, in memory and in a file."""

import shlex
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from games_jax import Game
from games_jax.component import component, part
from jaxevo.errors import JaxevoError
from jaxevo.policies import POLICIES
from jaxevo.policies.policy import PolicySettings
from jaxevo.training.catalogue import ANY_GAME
from jaxevo.training.config import Config
from jaxevo.training.objective import VectorSettings
from jaxevo.training.tables import from_table, overridden, to_table
from jaxevo.user_code import is_reference


@component
class Player:
    """All that gives a genome its meaning."""

    game: Game = part(kinds=ANY_GAME)
    policy: PolicySettings = part(kinds=POLICIES | {VectorSettings.name: VectorSettings})

    @staticmethod
    def of(config: Config) -> "Player":
        """Return the part of a config that a champion keeps."""
        return Player(config.subject, config.genome_settings)


def game_from(table: Mapping[str, Any], overrides: Mapping[str, Any]) -> Game:
    """Build a game from its table, with changes such as `{"game.size": 12}`."""
    return from_table(
        Player, overridden({"game": table, "policy": {"name": "mlp"}}, overrides)
    ).game


def warn_about(game: Game | None) -> None:
    """Pass on what a game has to say about its own settings."""
    if warning := getattr(game, "review", lambda: None)():
        warnings.warn(warning, stacklevel=4)


def player_details(player: Player) -> dict[str, Any]:
    """Return what a file must hold for `read_player`."""
    return {"player": to_table(player), "rules_version": player.game.rules_version}


def read_player(path: Path, details: Mapping[str, Any], game: str | None = None) -> Player:
    """Rebuild the game and policy that a file describes."""
    table, named = details["player"], details["player"]["game"]["name"]
    if is_reference(named):
        if not is_reference(game):
            raise JaxevoError(
                f"{path} plays a game from a file, and opening a champion runs no code. If you "
                f"trust it, name it: --set game.name={shlex.quote(named)}, or `game=` in Python."
            )
        table = table | {"game": table["game"] | {"name": game}}
    try:
        player = from_table(Player, table)
    except JaxevoError as error:
        raise JaxevoError(f"{path}: {error}") from None
    if details["rules_version"] != player.game.rules_version:
        raise JaxevoError(
            f"{path} plays version {details['rules_version']} of {player.game.name}'s rules, and "
            f"this jaxevo has version {player.game.rules_version}. Upgrade jaxevo."
        )
    return player


def split_game_file(overrides: Mapping[str, Any]) -> tuple[str | None, dict[str, Any]]:
    """Return the `file.py:Class` among some settings, if any, and the others."""
    changes = dict(overrides)
    return changes.pop("game.name") if is_reference(changes.get("game.name")) else None, changes
