"""Checks that a part keeps the promises on which the engine relies.

`jaxevo check` makes them on request, training makes them on every part of the user's own, and the
tests make them on every part that is built in.
"""

from jaxevo.contracts.parts import (
    check,
    check_built_trainer,
    check_parts,
    check_types,
    kind_of,
    require_protocols,
)

__all__ = [
    "check",
    "check_built_trainer",
    "check_parts",
    "check_types",
    "kind_of",
    "require_protocols",
]
