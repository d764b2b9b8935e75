"""Starting a run from a saved champion."""

import dataclasses
from typing import Any

from games_jax.game import HasSenses, name_of
from jaxevo.champions import Blueprint, Champion
from jaxevo.champions.champion import open_champion
from jaxevo.config import Config, Encoding
from jaxevo.config.tables import flatten, to_table
from jaxevo.errors import JaxevoError
from jaxevo.genomes.graph import GraphSpace

# These may differ from the champion's: two only draw a first genome, and what the third means for
# a genome is all in `policy.centres` and `policy.scales`.
_FREE_SETTINGS = ("policy.start", "policy.start_scale", "policy.normalise")
_ROOM = ("policy.max_hidden", "policy.max_connections")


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
        if ours.get(key) != value and key not in (*_FREE_SETTINGS, *_ROOM):
            raise JaxevoError(
                f"start_from: {config.start_from} has {key} = {value}, and this run has "
                f"{ours.get(key)}. Make them equal, or start from another champion."
            )
    return _with_our_room(champion, config)


def _with_our_room(champion: Champion, config: Config) -> Champion:
    """A graph may go on in a genome with more room."""
    if not (isinstance(config.space, GraphSpace) and isinstance(champion.policy, GraphSpace)):
        return champion
    old, new = champion.policy.graph_shape, config.space.graph_shape
    is_kept = new.hidden >= old.hidden and new.connections >= old.connections
    if not is_kept or (new.inputs, new.outputs) != (old.inputs, old.outputs):
        raise JaxevoError(
            f"start_from: {config.start_from} needs {old.inputs} inputs and {old.outputs} outputs, "
            f"a policy.max_hidden of at least {old.hidden}, and a policy.max_connections of at "
            f"least {old.connections}."
        )
    genome, blueprint = new.widened(champion.genome, old), Blueprint.of(config.encoding)
    return (
        champion
        if new == old
        else dataclasses.replace(champion, blueprint=blueprint, genome=genome)
    )


def _meaning(encoding: Encoding) -> dict[str, Any]:
    meaning: dict[str, Any] = {"game.name": name_of(encoding.subject)}
    if isinstance(encoding.game, HasSenses):
        meaning["game.observation"] = encoding.game.observation
    if encoding.game is not None and encoding.policy is not None:
        meaning["policy.name"] = name_of(encoding.policy)
        meaning |= flatten({"policy": to_table(encoding.policy)})
    elif encoding.policy is not None:  # a function's network may be given either way
        meaning |= flatten({"policy": to_table(encoding.space)})
    if encoding.problem:
        meaning["problem.genome"] = encoding.problem.genome
    is_graph = isinstance(encoding.space, GraphSpace)
    return meaning | {"genes": "a graph's" if is_graph else encoding.space.genes}
