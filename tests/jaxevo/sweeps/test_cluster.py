import contextlib
import json
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import jaxevo
from jaxevo.cli import main
from tests.support import assert_same_run, wait_until

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# The workers can only know this function from what is sent: they refuse the original file.
FITNESS = """
import os
from centre import CENTRE

assert os.environ.get("ORIGINAL") != __file__

def fitness(key, x):
    return -((x - CENTRE) ** 2).sum()
"""
SWEEP = {
    "config": "own.toml",
    "seeds": 10,
    "generations": 2000,
    "set": {"start_from": "start"},
    "grid": {"algorithm.mutation.scale": [0.01, 0.1, 1.0]},
    "halving": {"rungs": 2},
}


@contextlib.contextmanager
def dask(*arguments, folder):
    command = [sys.executable, "-m", "dask", *arguments, *LOCAL]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_cluster_that_loses_a_worker_gives_the_local_results(tmp_path, monkeypatch):
    home, away = tmp_path / "home", tmp_path / "away"
    home.mkdir(), away.mkdir()
    monkeypatch.chdir(home)
    Path("fit.py").write_text(FITNESS)
    Path("centre.py").write_text("CENTRE = 2")
    Path("own.toml").write_text(
        'population = 10\n[problem]\nfunction = "fit.py:fitness"\ngenes = 3'
    )
    jaxevo.train("own.toml", out="start", generations=1, progress=False)
    local = jaxevo.sweep(SWEEP, out="local", plot=False, progress=False)

    monkeypatch.setenv("ORIGINAL", str(home / "fit.py"))
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "3s")  # to the dead worker
    card, journal = away / "scheduler.json", Path("remote/journal.jsonl")
    with contextlib.ExitStack() as stack:
        stack.enter_context(dask("scheduler", "--port", "0", "--scheduler-file", card, folder=away))
        wait_until(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        options = address, "--nthreads", "1", "--no-nanny", "--local-directory", away
        doomed, _ = (stack.enter_context(dask("worker", *options, folder=away)) for _ in range(2))
        ended_at_kill = []

        def kill_one():
            wait_until(lambda: journal.exists() and journal.read_bytes().count(b"]") >= 4)
            doomed.kill()
            ended_at_kill.append(journal.read_bytes().count(b"]"))

        threading.Thread(target=kill_one, daemon=True).start()
        remote = jaxevo.sweep(SWEEP, out="remote", scheduler=address, devices=1, progress=False)

    assert ended_at_kill[0] < 30
    assert remote.winner == local.winner
    for ours, theirs in zip(local.trials, remote.trials, strict=True):
        assert ours | {"seconds": 0} == theirs | {"seconds": 0}
        assert_same_run(local.folder / ours["folder"], remote.folder / theirs["folder"])


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "pigeon://127.0.0.1:{}"])
def test_an_unreachable_scheduler_is_a_clear_error(form, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    (tmp_path / "s.toml").write_text('preset = "cartpole"')
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        options = [
            "--out",
            str(tmp_path / "out"),
            "--scheduler",
            form.format(deaf.getsockname()[1]),
        ]
        assert main(["sweep", str(tmp_path / "s.toml"), *options]) == 2
    assert "no Dask scheduler answers" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
