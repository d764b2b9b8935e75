"""Dask clusters on 127.0.0.1, started by the commands in docs/cluster.md."""

import contextlib
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import psutil

import jaxevo
from tests.support import assert_same_run, wait_until

PAGE = (Path(__file__).parents[3] / "docs" / "cluster.md").read_text("utf-8")
MAKE_KEY, SCHEDULER, WORKER, SWEEP = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
(SLURM,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
ENVIRONMENT = {
    "HEAD": "127.0.0.1",
    "NODE": "127.0.0.1",
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s",  # to a dead worker
    "JAX_NUM_CPU_DEVICES": "3",  # as here, so that both sides share the compile cache
}
# Python calls its function, which can then be slowed down. It is also quick to compile.
FUNCTION_CONFIG = """
population = 6
algorithm.name = "snes"
problem = { function = "fit.py:fitness", genes = 2, traced = false }
"""
LONG_SWEEP = """
config = "own.toml"
generations = 300
set.checkpoint_seconds = 0
test_episodes = 0
"""


@contextlib.contextmanager
def running(script, folder, env=None, **options):
    """Run shell commands, of which the last takes the shell's place. End it and its children."""
    *first, last = script.replace("\\\n", "").strip().splitlines()
    process = psutil.Popen(
        ["sh", "-c", "\n".join([*first, f"exec {last}"])],
        cwd=folder,
        env=os.environ | ENVIRONMENT | (env or {}),
        **{"stderr": subprocess.DEVNULL} | options,
    )
    with process:
        try:
            yield process
        finally:
            end(process)


def end(process):
    for member in family_of(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            member.kill()


def family_of(process):
    try:
        return [process, *process.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def listening(process):
    """Return the addresses on which a process and its children listen."""
    sockets = (one for member in family_of(process) for one in member.net_connections())
    return [one.laddr for one in sockets if one.status == psutil.CONN_LISTEN]


def make_key(folder):
    folder.mkdir(exist_ok=True)
    subprocess.run(MAKE_KEY, shell=True, cwd=folder, check=True, capture_output=True)


def client_settings(folder):
    """Return the documented environment as Dask's settings, for a key in this folder."""
    exports = re.findall(r"export DASK_(\w+)=(\S+)", SWEEP)
    return {name.lower().replace("__", "."): str(folder / file) for name, file in exports}


class Cluster:
    def __init__(self, folder, stack, env):
        self.folder, self._stack, self._env = folder, stack, env
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        self.address = f"tls://127.0.0.1:{self.port}"
        make_key(folder)
        self.scheduler = self._stack.enter_context(self.run(SCHEDULER))
        wait_until(lambda: ("127.0.0.1", self.port) in listening(self.scheduler))

    def run(self, script, folder=None, **options):
        env = {"DASK_TEMPORARY_DIRECTORY": str(self.folder)} | ({} if folder else self._env)
        return running(
            script.replace("8786", str(self.port)), folder or self.folder, env, **options
        )

    def add_worker(self):
        return self._stack.enter_context(self.run(WORKER))


@contextlib.contextmanager
def documented_cluster(folder, env):
    with contextlib.ExitStack() as stack:
        yield Cluster(folder, stack, env)


def sweep(source, out, scheduler=None, **options):
    options = {"plot": False, "progress": False} | options
    return jaxevo.sweep(source, out=out, scheduler=scheduler, **options)


def assert_same_sweep(local, remote):
    assert [row["reason"] for row in remote.failures] == []
    assert (remote.winner, remote.ranking) == (local.winner, local.ranking)
    for ours, theirs in zip(local.trials, remote.trials, strict=True):
        assert ours | {"seconds": 0} == theirs | {"seconds": 0}
        folders = local.folder / ours["folder"], remote.folder / theirs["folder"]
        assert_same_run(*folders)
        assert len({(folder / "config.toml").read_text() for folder in folders}) == 1


def generations_in(folder):
    """Count the rows of a trial whose checkpoint has come back."""
    if not (folder / "checkpoint.safetensors").exists():
        return 0
    return (folder / "metrics.csv").read_bytes().count(b"\n") - 1
