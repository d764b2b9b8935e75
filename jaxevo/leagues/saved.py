"""A champion that a run meets. Its config keeps the champion itself, and not a path."""

import json
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from games_jax import TwoPlayerGame
from jaxevo.champions import Blueprint, Champion
from jaxevo.champions.champion import HasChampion, built_in_champion, read_champion
from jaxevo.champions.opponents import require_lent, team_of
from jaxevo.config.tables import Table
from jaxevo.errors import JaxevoError
from jaxevo.evaluation.duels import Networks
from jaxevo.storage import FORMAT, require_known_format, strict_json

_MOST_CHAMPIONS, _MOST_GENES = 256, 2**20  # so that config.toml stays within its limit
_GENE = np.dtype("<f8")


class _Details(msgspec.Struct):
    """What `Blueprint.read` needs."""

    player: dict[str, Any]
    rules_version: int
    format: int


class SavedChampion(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A champion's file: what it was called, its details as JSON, and its genes as raw bytes."""

    label: str
    details: str
    genes: bytes

    @staticmethod
    def of(source: Any) -> "SavedChampion":
        """Take a path, a built-in champion's name, a `Champion`, or a table that was written."""
        if isinstance(source, dict):
            return SavedChampion._from_table(source)
        source = source.champion if isinstance(source, HasChampion) else source
        if isinstance(source, Champion):
            champion, label = source, f"the champion of generation {source.generation}"
        elif isinstance(source, str):
            champion = built_in_champion(source) or read_champion(Path(source), {})
            label = Path(source).absolute().name
        else:
            raise ValueError(f"{source!r} is not valid: expected a run folder or a champion file")
        details = strict_json(champion.blueprint.details | {"format": FORMAT})
        return SavedChampion(label, details, champion.genome.astype(_GENE).tobytes())

    @staticmethod
    def _from_table(table: Table) -> "SavedChampion":
        try:
            saved = msgspec.json.decode(msgspec.json.encode(table), type=SavedChampion)
            details = msgspec.json.decode(saved.details, type=_Details)
            if len(saved.genes) % _GENE.itemsize:
                raise ValueError("its genes are cut off")
        except (msgspec.MsgspecError, TypeError, ValueError) as error:
            raise ValueError(
                f"a table in it is not a champion as a run stores one ({error}). Put the path of "
                "a run folder or a champion file in its place"
            ) from None
        require_known_format(Path(saved.label), details.format)
        return saved

    def team(self, rules: TwoPlayerGame, lent: Table) -> Networks:
        """Return it as a player. Any code that it needs must be among the `lent` settings."""
        try:
            require_lent((details := json.loads(self.details))["player"], lent)
            blueprint = Blueprint.read(Path(self.label), details, {}, lent)
            return team_of(rules, blueprint.encoding, np.frombuffer(self.genes, _GENE))
        except JaxevoError as error:
            raise JaxevoError(f"league.champions: {self.label}: {error}") from None


def saved_champions(sources: Any) -> tuple[SavedChampion, ...]:
    """Read the setting `league.champions`."""
    if not isinstance(sources, list):
        raise ValueError(f'{sources!r} is not valid: expected a list, as in ["runs/a"]')
    try:
        champions = tuple(map(SavedChampion.of, sources))
    except JaxevoError as error:
        raise ValueError(str(error).removesuffix(".")) from None
    genes = sum(len(champion.genes) for champion in champions) // _GENE.itemsize
    if len(champions) > _MOST_CHAMPIONS or genes > _MOST_GENES:
        raise ValueError(f"it takes {_MOST_CHAMPIONS} at most, with {_MOST_GENES:,} genes in all")
    return champions
