"""Which algorithms can search which kinds of genome."""

from typing import Any

from games_jax.component import SettingError, UnusedSettingError
from games_jax.game import name_of
from jaxevo import registry
from jaxevo.algorithms.algorithm import SearchesKinds
from jaxevo.config.encoding import Encoding
from jaxevo.genomes.space import OfAKind


def require_searchable(algorithm: object, encoding: Encoding) -> None:
    """Refuse an algorithm that would take the genes for plain numbers, and name those that can."""
    space = encoding.space
    if not isinstance(space, OfAKind) or _can_search(algorithm, space.gene_kind):
        return
    able = [
        name
        for name in registry.built_in("algorithm")
        if _can_search(registry.find("algorithm", name), space.gene_kind)
    ]
    problem = f"{name_of(algorithm)} cannot search {space.gene_kind} genes: use {', '.join(able)}"
    if encoding.policy is not None:  # a preset's policy then gives way to the default
        raise UnusedSettingError("policy", problem)
    raise SettingError("algorithm.name", problem)


def _can_search(algorithm: Any, kind: str) -> bool:
    return isinstance(algorithm, SearchesKinds) and kind in algorithm.gene_kinds
