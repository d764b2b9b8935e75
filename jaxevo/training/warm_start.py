"""Starting a run from a saved champion."""

from pathlib import Path

from jaxevo.errors import JaxevoError
from jaxevo.genomes import Bounds
from jaxevo.training.champion import Champion, load
from jaxevo.training.config import Config
from jaxevo.training.player import Player
from jaxevo.training.tables import to_table
from jaxevo.user_code import is_reference

START_FILE = "start.safetensors"
# These only draw a first genome, so they may differ from the champion's.
_FREE_POLICY_SETTINGS = ("start", "start_scale")


def read_start(path: str | Path, game: str | None) -> Champion:
    """Open the champion that `start_from` names."""
    try:
        return load(path, game if is_reference(game) else None)
    except JaxevoError as error:
        raise JaxevoError(f"start_from: {error}") from None


def starting_champion(config: Config) -> Champion | None:
    """Return the champion to start from, if any, once its genome is sure to mean the same here."""
    if config.start_from is None:
        return None
    champion = read_start(config.start_from, config.subject.name)
    ours, theirs = (
        {f"game.{key}": getattr(player.game, key, None) for key in ("name", "observation", "genes")}
        | {f"policy.{key}": value for key, value in to_table(player.policy).items()}
        for player in (Player.of(config), champion.player)
    )
    for key, value in theirs.items():
        if ours.get(key) != value and key.removeprefix("policy.") not in _FREE_POLICY_SETTINGS:
            raise JaxevoError(
                f"start_from: {config.start_from} has {key} = {value}, and this run has "
                f"{ours.get(key)}. Make them equal, or start from another champion."
            )
    if not Bounds.of(config.space).contain(champion.genome):
        raise JaxevoError(
            f"start_from: {config.start_from} has genes outside this run's bounds. Widen them, or "
            "start from another champion."
        )
    return champion
