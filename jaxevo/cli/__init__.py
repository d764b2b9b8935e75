"""The `jaxevo` command."""

import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence

import tyro

from jaxevo import __version__, plugins, registry
from jaxevo.cli.commands import COMMANDS
from jaxevo.cli.compile_cache import keep_compiled_programs
from jaxevo.errors import Interrupted, JaxevoError, on_command_line
from jaxevo.user_code import pointed_at_user_code

_MISTAKE = 2
_KILLED_BY_SIGNAL = 128
_NEW_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # importing and tracing make many, and little garbage


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if list(sys.argv[1:] if arguments is None else arguments) == ["--version"]:
        print(f"jaxevo {__version__}")
        return 0
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    of_recipes = {name: registry.find("command", name) for name in registry.names("command")}
    try:
        with on_command_line():
            status = tyro.extras.subcommand_cli_from_dict(
                COMMANDS | of_recipes | plugins.commands(),
                prog="jaxevo",
                description="Evolve game-playing agents at compiled speed.",
                args=arguments,
                config=(tyro.conf.FlagCreatePairsOff,),
            )
    except Exception as error:
        if not (message := _explanation(error)):
            raise
        print(f"error: {message}", file=sys.stderr)
        return _MISTAKE
    except Interrupted as interruption:
        print(interruption, file=sys.stderr)
        return _KILLED_BY_SIGNAL + interruption.signal_number
    except KeyboardInterrupt:
        return _KILLED_BY_SIGNAL + signal.SIGINT
    return status or 0


def _explanation(error: Exception) -> str:
    """Say what the user can mend. A fault of our own is left to show its traceback."""
    if isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error):
        return "out of memory. Lower population, episodes or policy.hidden."
    error = pointed_at_user_code(error)
    return str(error) if isinstance(error, JaxevoError | OSError) else ""


def program() -> int:
    """Run the command line as a process of its own, which keeps what it compiles."""
    gc.set_threshold(_NEW_OBJECTS_BETWEEN_COLLECTIONS)
    keep_compiled_programs()
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # a game's file may import pygame
    return main()
