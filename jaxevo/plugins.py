"""Reaching the viewer, which the engine never imports: it registers itself as an entry point."""

from importlib import metadata
from typing import Any

from jaxevo.errors import JaxevoError


def viewer() -> Any:
    """Return the viewer's module of commands."""
    for entry in metadata.entry_points(group="jaxevo", name="viewer"):
        return entry.load()
    raise JaxevoError("jaxevo is not installed. Run `pip install .` in its folder.")


def commands() -> dict[str, Any]:
    """Return the commands that the viewer adds, by name."""
    modules = [entry.load() for entry in metadata.entry_points(group="jaxevo")]
    return {name: command for module in modules for name, command in module.COMMANDS.items()}
