"""Which algorithms can search which kinds of genome."""

from typing import Any

from games_jax.component import SettingError
from games_jax.game import name_of
from jaxevo import registry
from jaxevo.algorithms.algorithm import SearchesKinds
from jaxevo.genomes.kinds import INTEGER, REAL
from jaxevo.genomes.space import OfAKind, Space


def require_searchable(algorithm: object, space: Space) -> None:
    """Refuse an algorithm that would take the genes for plain numbers, and name those that can."""
    if not isinstance(space, OfAKind) or space.gene_kind in (REAL, INTEGER):
        return
    if _can_search(algorithm, space.gene_kind):
        return
    able = [
        name
        for name in registry.built_in("algorithm")
        if _can_search(registry.find("algorithm", name), space.gene_kind)
    ]
    problem = f"{name_of(algorithm)} cannot search {space.gene_kind} genes: use {', '.join(able)}"
    raise SettingError("algorithm.name", problem)


def _can_search(algorithm: Any, kind: str) -> bool:
    return isinstance(algorithm, SearchesKinds) and kind in algorithm.gene_kinds
