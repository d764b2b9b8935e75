"""Workers that die, retire or never come."""

import concurrent.futures
import contextlib
import sys
import types
from pathlib import Path

import dask
import distributed
import psutil
import pytest

import jaxevo
from jaxevo import JaxevoError
from jaxevo.sweeps.cluster import roster
from jaxevo.sweeps.cluster.backlog import Backlog
from jaxevo.sweeps.cluster.deaths import MOST_DEATHS, Death, Deaths
from jaxevo.sweeps.trial import Trial
from tests.jaxevo.sweeps.cluster_support import (
    FUNCTION_CONFIG,
    LONG_SWEEP,
    SLURM,
    WORKER,
    assert_same_sweep,
    client_settings,
    documented_cluster,
    end,
    generations_in,
    listening,
    running,
    sweep,
)
from tests.support import wait_until

pytestmark = pytest.mark.usefixtures("in_a_folder_of_its_own")
# On a worker, it does not get far until the file `slow` is gone.
FUNCTIONS = """
import os, pathlib, time

def fitness(key, x):
    if "SLOW" in os.environ and pathlib.Path(os.environ["SLOW"]).exists():
        time.sleep(0.05)
    return -(x**2).sum()

if "GREEDY" in os.environ:
    hoard = b"x" * 2**30
    time.sleep(60)
"""
TRIAL = Path("runs/sweep/trials/0-seed0")
# Dask gives a task up at each death, so that a few deaths show what many would.
IMPATIENT = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}


@pytest.fixture
def slow(tmp_path):
    files = {"fit.py": FUNCTIONS, "own.toml": FUNCTION_CONFIG, "sweep.toml": LONG_SWEEP}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "slow").touch()
    return tmp_path / "slow"


@contextlib.contextmanager
def sweeping(env):
    """Yield a cluster with no worker, and the future of a sweep on it."""
    with (
        concurrent.futures.ThreadPoolExecutor() as threads,
        documented_cluster(Path("away").absolute(), IMPATIENT | env) as cluster,
        dask.config.set(client_settings(cluster.folder)),
    ):
        yield (
            cluster,
            threads.submit(sweep, "sweep.toml", "runs/sweep", cluster.address, progress=True),
        )


def wait_for_a_checkpoint(has_ended):
    before = generations_in(TRIAL)
    wait_until(lambda: generations_in(TRIAL) > before or has_ended())


def test_a_trial_outlives_its_workers_and_each_wait_is_reported(slow, capfd):
    said = []

    def waits():
        said.append(capfd.readouterr().err)
        return "".join(said).count("waiting for a worker to join the scheduler\n")

    with sweeping({"SLOW": str(slow)}) as (cluster, remote):
        local = sweep("sweep.toml", "runs/local")
        for life in range(MOST_DEATHS):
            wait_until(lambda life=life: waits() > life or remote.done())
            with cluster.run(WORKER):
                wait_for_a_checkpoint(remote.done)
        assert generations_in(TRIAL) < 300
        slow.unlink()
        cluster.add_worker()
        assert_same_sweep(local, remote.result())


def test_a_trial_that_dask_kills_for_memory_fails_and_says_so(slow):
    with (
        sweeping({"GREEDY": "1"}) as (cluster, remote),
        cluster.run(WORKER.replace("--memory-limit 0", "--memory-limit 700MB")),
    ):
        (failure,) = remote.result().failures
    assert failure["reason"].startswith("3 workers died while training it")
    assert "memory limit. Start the workers with --memory-limit 0" in failure["reason"]


def test_a_lost_scheduler_ends_the_sweep_and_fails_no_trial(slow, monkeypatch):
    monkeypatch.setattr("jaxevo.evaluation.connection._SECONDS_TO_CONNECT", 2)
    with sweeping({}) as (cluster, remote):
        wait_until(lambda: Path("runs/sweep/sweep.json").exists() or remote.done())
        cluster.scheduler.kill()
        with pytest.raises(JaxevoError, match="the connection was lost"):
            remote.result()
    assert not Path("runs/sweep/journal.jsonl").exists()


# Stand-ins for Slurm. A job is the script's last line, and its number is its process's.
# Only the first job's life is cut short, since the time that compiling takes is not known.
SBATCH = """
[ -e jobs ] || sed -i 's/ 55m / 3s /; s/ 4m / 1s /' "$1"
sh -c "exec $(grep . "$1" | tail -n 1)" > /dev/null 2>&1 &
echo $! | tee -a jobs
"""
SCANCEL = "true"  # `ending_jobs` does that


def jobs():
    return [int(pid) for pid in Path("jobs").read_text().split()] if Path("jobs").exists() else []


@contextlib.contextmanager
def ending_jobs():
    try:
        yield
    finally:
        for pid in jobs():
            with contextlib.suppress(psutil.NoSuchProcess):
                if Path((job := psutil.Process(pid)).cwd()) == Path.cwd():  # or the id is reused
                    end(job)


@pytest.mark.skipif(sys.platform != "linux", reason="the loopback interface is named `lo`")
def test_the_slurm_example_replaces_a_worker_whose_life_is_over(slow):
    for name, text in {"sbatch": SBATCH, "scancel": SCANCEL}.items():
        Path(name).write_text(f"#!/bin/sh\n{text}")
        Path(name).chmod(0o700)
    example = SLURM.replace('"ib0"', '"lo"').replace('"~"', '"."').replace("jobs=16", "jobs=1")
    Path("example.py").write_text(example)
    env = {"SLOW": str(slow), "DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT": "0.1s"}
    command = f'PATH="$PWD:$PATH"\n{sys.executable} example.py'
    with ending_jobs(), running(command, Path.cwd(), env, stderr=None) as script:
        local = sweep("sweep.toml", "runs/local")
        wait_until(lambda: len(jobs()) > 1 or script.poll() is not None)
        wait_for_a_checkpoint(script.poll)
        for process in (script, psutil.Process(jobs()[-1])):
            assert {address.ip for address in listening(process)} == {"127.0.0.1"}
        slow.unlink()
        assert script.wait() == 0
    assert_same_sweep(local, sweep("sweep.toml", "runs/sweep"))


def test_a_long_wait_is_reported_again_and_again(monkeypatch, capsys):
    clock, workers = types.SimpleNamespace(now=0), {}
    monkeypatch.setattr(roster, "time", types.SimpleNamespace(monotonic=lambda: clock.now))
    client = types.SimpleNamespace(
        status="running", scheduler_info=lambda **_: {"workers": workers}
    )
    counter = roster.Roster(client, is_reported=True)
    for clock.now in range(300):
        assert not counter.running()
    lines = capsys.readouterr().err.splitlines()
    assert (len(lines), lines[-1].partition(" (")[2]) == (9, "0:04:20 so far)")
    for clock.now, state, count in ((300, "running", 1), (301, "paused", 0)):
        workers["a"] = {"status": state}
        assert len(counter.running()) == count
    assert capsys.readouterr().err.endswith("paused them for memory. Use --memory-limit 0\n")


def test_only_the_trial_that_kills_its_workers_fails():
    config = jaxevo.load_config("cartpole")
    backlog = Backlog([Trial(number, config, number, Path()) for number in range(8)])
    passed, failed = [], []
    while backlog:
        batch = backlog.take(workers=1, seats=4)
        if any(trial.number == 2 for trial in batch):
            failed += backlog.blame(batch, [Death("tls://a", False)] * 2)
        else:
            passed += [trial.number for trial in batch]
    assert (sorted(passed), [one.trial for one in failed]) == ([0, 1, 3, 4, 5, 6, 7], [2])
    assert "Either its code crashed them, or the system killed them" in failed[0].reason


def test_a_task_answers_only_for_workers_that_died_while_running_it():
    died, retired = ({"action": "remove-worker", "expected": one} for one in (False, True))
    events = {
        "crashed": [(0, retired), (2, died)],  # an earlier worker had its address
        "retired": [(2, retired)],
        "stopped": [(2, {"action": "closing-worker"}), (3, died)],
        "moved on": [(3, died)],
        "busy": [(2, died)],
        "mute": [(2, died)],
    }
    handlers = {}
    client = types.SimpleNamespace(
        subscribe_topic=handlers.__setitem__, get_events=lambda topic: events.get(topic, ())
    )
    deaths = Deaths(client, "job")
    starts = [(worker, "ours") for worker in ("crashed", "retired", "stopped", "moved on")]
    for worker, task in (*starts, ("moved on", "other"), ("busy", "other")):
        handlers["job"]((1, {"id": worker, "address": worker, "task": task}))
    for last, blamed in (("busy", ["crashed"]), ("mute", ["crashed", "mute"])):
        error = distributed.KilledWorker("ours", types.SimpleNamespace(address=last), 3)
        assert [death.worker for death in deaths.during("ours", error)] == blamed
