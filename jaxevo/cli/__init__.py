"""The `jaxevo` command."""

import signal
import sys
import warnings
from collections.abc import Sequence

import tyro

from jaxevo import plugins
from jaxevo.cli.commands import COMMANDS
from jaxevo.errors import Interrupted, JaxevoError
from jaxevo.user_code import pointing_at_user_code

_MISTAKE = 2
_KILLED_BY_SIGNAL = 128


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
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
    except Interrupted as interruption:
        print(interruption, file=sys.stderr)
        return _KILLED_BY_SIGNAL + interruption.signal_number
    except KeyboardInterrupt:
        return _KILLED_BY_SIGNAL + signal.SIGINT
    return status or 0
