"""The `jaxevo` command."""

import contextlib
import os
import signal
import sys
import warnings
from collections.abc import Sequence

import platformdirs
import tyro

from jaxevo import __version__, plugins
from jaxevo.cli.commands import COMMANDS
from jaxevo.errors import Interrupted, JaxevoError
from jaxevo.user_code import pointing_at_user_code

_MISTAKE = 2
_KILLED_BY_SIGNAL = 128
_CACHE_BYTES = 2**29


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if list(sys.argv[1:] if arguments is None else arguments) == ["--version"]:
        print(f"jaxevo {__version__}")
        return 0
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        status = pointing_at_user_code()(tyro.extras.subcommand_cli_from_dict)(
            COMMANDS | plugins.commands(),
            prog="jaxevo",
            description="Evolve game-playing agents at compiled speed.",
            args=arguments,
            config=(tyro.conf.FlagCreatePairsOff,),
        )
    except (JaxevoError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return _MISTAKE
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and "RESOURCE_EXHAUSTED" not in str(error):
            raise
        print("error: out of memory. Lower population, episodes or policy.hidden.", file=sys.stderr)
        return _MISTAKE
    except Interrupted as interruption:
        print(interruption, file=sys.stderr)
        return _KILLED_BY_SIGNAL + interruption.signal_number
    except KeyboardInterrupt:
        return _KILLED_BY_SIGNAL + signal.SIGINT
    return status or 0


def program() -> int:
    """Run the command line as a process of its own, which keeps what it compiles."""
    # JAX reads these when it is imported, which `jaxevo --help` never does.
    folder = platformdirs.user_cache_path("jaxevo")
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ and os.access(folder, os.W_OK):
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(_CACHE_BYTES))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.05")
    return main()
