"""Starting a run from a saved champion."""

from typing import Any

from games_jax.game import HasSenses, name_of
from jaxevo.champions import Champion
from jaxevo.champions.champion import open_champion
from jaxevo.config import Config, Encoding
from jaxevo.config.tables import flatten, to_table
from jaxevo.errors import JaxevoError

# These may differ from the champion's: two only draw a first genome, and what the third means for
# a genome is all in `policy.centres` and `policy.scales`.
_FREE_SETTINGS = ("policy.start", "policy.start_scale", "policy.normalise")


def starting_champion(config: Config) -> Champion | None:
    """Return the champion to start from, if any, once its genome is sure to mean the same here."""
    if config.start_from is None:
        return None
    try:
        champion = open_champion(config.start_from, {}, lent=to_table(config.encoding))
    except JaxevoError as error:
        raise JaxevoError(f"start_from: {error}") from None
    ours = _meaning(config.encoding)
    for key, value in _meaning(champion.encoding).items():
        if ours.get(key) != value and key not in _FREE_SETTINGS:
            raise JaxevoError(
                f"start_from: {config.start_from} has {key} = {value}, and this run has "
                f"{ours.get(key)}. Make them equal, or start from another champion."
            )
    return champion


def _meaning(encoding: Encoding) -> dict[str, Any]:
    meaning: dict[str, Any] = {"game.name": name_of(encoding.subject)}
    if isinstance(encoding.game, HasSenses):
        meaning["game.observation"] = encoding.game.observation
    if encoding.game is not None and encoding.policy is not None:
        meaning["policy.name"] = name_of(encoding.policy)
        meaning |= flatten({"policy": to_table(encoding.policy)})
    elif encoding.policy is not None:  # a function's network may be given either way
        meaning |= flatten({"policy": to_table(encoding.space)})
    return meaning | {"genes": encoding.space.genes}
