"""Connecting to a Dask scheduler, and saying why that has failed."""

import contextlib
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

from jaxevo.errors import JaxevoError, option, worded

if TYPE_CHECKING:
    from distributed import Client
    from distributed.deploy import Cluster

Scheduler: TypeAlias = "str | Cluster | Client"
_SECONDS_TO_CONNECT = 5
_CERTIFICATE_SETTINGS = "DASK_DISTRIBUTED__COMM__TLS__CA_FILE, __CLIENT__CERT and __CLIENT__KEY"


@contextlib.contextmanager
def connected(scheduler: Scheduler) -> Iterator["Client"]:
    """Yield a client. One that the caller has given stays open afterwards."""
    from distributed import Client

    with contextlib.ExitStack() as stack:
        log = logging.getLogger("distributed.client")
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)  # it would print a traceback beside `lost_scheduler`
        if isinstance(scheduler, Client):
            client = scheduler
        else:
            client = stack.enter_context(_new_client(scheduler))
        if client.status != "running" or client.asynchronous:
            raise JaxevoError(f"{option('scheduler')}: give a Client that is open and synchronous.")
        yield client


def lost_scheduler() -> JaxevoError:
    """Return the error for a scheduler that has stopped answering."""
    return JaxevoError(
        f"{option('scheduler')}: the connection was lost. What is finished and saved is "
        "kept: run the same sweep again, or resume the run."
    )


def _new_client(scheduler: "str | Cluster") -> "Client":
    from distributed import Client

    try:
        # With no address, Dask would start a cluster of its own.
        target = "?" if scheduler == "" else scheduler
        return Client(target, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise JaxevoError(f"{option('scheduler')}: {_diagnosis(scheduler, error)}") from None


def _diagnosis(scheduler: "str | Cluster", error: Exception) -> str:
    import dask.config

    if not isinstance(scheduler, str):
        return f"{str(error).rstrip('.')}. Give an address, or a running Dask cluster or Client."
    silence = f"no Dask scheduler answers at {scheduler!r} ({error})"
    if not scheduler.startswith("tls://"):
        return (
            f"{silence}. Give the address that `dask scheduler` prints, as tls://HOST:PORT, or "
            "tcp://HOST:PORT for one without TLS."
        )
    fix = f"Name the cluster's own files in {_CERTIFICATE_SETTINGS}"
    fix += worded(".", ", or give the cluster object in place of its address.")
    if not all(
        dask.config.get(f"distributed.comm.tls.{key}") for key in ("ca-file", "client.cert")
    ):
        return f"{scheduler} needs a TLS certificate, and none is set. {fix}"
    return f"{silence}. If it runs there, the TLS certificate is missing or not accepted. {fix}"
