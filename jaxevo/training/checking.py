"""Checking a part on request, and a new run's start."""

from collections.abc import Mapping
from typing import Any

from games_jax.component import is_component
from jaxevo import registry
from jaxevo.config.code import trusted
from jaxevo.config.files import config_from
from jaxevo.config.tables import find_class, named_table
from jaxevo.contracts import check_parts, kind_of
from jaxevo.contracts.parts import PROTOCOLS
from jaxevo.errors import JaxevoError, suggestion
from jaxevo.evaluation import claim_devices, computing_in
from jaxevo.genomes.trees import unevolvable_leaves
from jaxevo.training.preparing import examine, prepare
from jaxevo.user_code import is_reference

# Where a part that is no game is tried, unless the settings say otherwise.
_TRIAL_RUN = {"game": {"name": "cartpole"}, "population": 32}
_OPERATORS = ("selection", "crossover", "mutation")


def check(part: Any, overrides: Mapping[str, Any] | None = None) -> str:
    """Check that a part follows its protocol, and that a run can be built with it.

    Training makes most of these checks too, but this function plays a game for longer.

    Args:
        part: A game, policy, algorithm, trainer, selection, crossover or mutation. Give it as an
            instance, a class, `file.py:Class`, or a built-in or installed name.
        overrides: Settings for the trial run, including the part's own. By default, the trial run
            is a GA with a small network on CartPole.

    Returns:
        The kind of the part, such as "game" or "selection".

    Raises:
        JaxevoError: The part breaks its protocol. The message says how.

    >>> check("tournament", {"algorithm.selection.size": 3})
    'selection'
    """
    kind, table = _kind_and_table(part)
    key = f"algorithm.{kind}" if kind in _OPERATORS else kind
    base = dict(_TRIAL_RUN)
    if any(setting.partition(".")[0] == "problem" for setting in overrides or {}):
        del base["game"]
    config = config_from(base, {key: table, **(overrides or {})})
    examined = examine(config)
    with computing_in(examined.precision):
        check_parts(config, only=key)
    if kind != "game":
        prepare(config, examined, claim_devices(1)).program.trace()
    return kind


def _kind_and_table(part: Any) -> tuple[str, dict[str, Any]]:
    if is_component(part):
        return kind_of(type(part)), named_table(part)
    if not isinstance(part, str | type):
        raise JaxevoError(
            f"{type(part).__name__} must be a class that is decorated with @component."
        )
    if isinstance(part, type) or is_reference(part):
        name = trusted({"part.name": part})["part.name"]
        cls = part if isinstance(part, type) else find_class(None, name, "check")
        return kind_of(cls), {"name": name}
    known = {name: kind for kind in reversed(PROTOCOLS) for name in registry.names(kind)}
    if part not in known:
        raise JaxevoError(f"{part!r} is unknown. {suggestion(part, known)}")
    return known[part], {"name": part}


def require_floats(like: Any) -> None:
    """Refuse a pytree with leaves that look like genes, and would never change."""
    if leaves := unevolvable_leaves(like):
        raise JaxevoError(
            f"{', '.join(leaves)}: only floats evolve, and this is of another type. Make it a "
            "float, or take it out of the genome."
        )
