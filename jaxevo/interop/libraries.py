"""Importing a library that jaxevo does not depend on."""

import importlib
from typing import Any

from jaxevo.errors import JaxevoError


def imported(module: str, requirement: str | None = None) -> Any:
    """Return the module, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        requirement = requirement or module.partition(".")[0]
        raise JaxevoError(f"{error}. Install it with `pip install '{requirement}'`.") from None
