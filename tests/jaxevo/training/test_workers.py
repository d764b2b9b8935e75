"""A function's calls on other processes, and what a failure among them leaves."""

import os
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster

import jaxevo
from jaxevo import JaxevoError
from tests.support import assert_same_run, rows_without_times

pytestmark = pytest.mark.usefixtures("in_a_folder_of_its_own")
OPTIONS = {"algorithm": "ga", "population": 10, "generations": 30, "progress": False}


def test_the_result_does_not_depend_on_who_makes_the_calls():
    log = Path("callers").absolute()

    def fitness(key, x):
        with log.open("a") as file:
            print(os.getpid(), file=file)
        return np.random.default_rng(key).normal() - np.sum(x**2)

    def run(out, **more):
        log.write_text("")
        jaxevo.evolve(fitness, 3, out=out, **OPTIONS | more)
        return set(map(int, log.read_text().split()))

    assert run("one", workers=1) == {os.getpid()}
    assert os.getpid() not in run("two", workers=2)
    local = {
        "host": "127.0.0.1",
        "protocol": "tcp://",
        "dashboard_address": "127.0.0.1:0",
        "processes": False,
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        run("dask", scheduler=cluster, generations=9)
    run("dask", resume=True)
    for other in ("two", "dask"):
        assert_same_run(Path("one"), Path(other))


def test_a_call_that_raises_loses_no_finished_generation():
    calls = []

    def fitness(x):
        calls.append(x)
        if len(calls) == limit[0]:
            raise OSError("the licence server is down")
        return -np.sum(x**2)

    limit = [0]
    whole = jaxevo.evolve(fitness, 3, out="whole", workers=1, **OPTIONS)
    limit[0] = whole.steps + whole.metrics()["steps"][24] + 1
    with pytest.raises(OSError, match="licence"):
        jaxevo.evolve(fitness, 3, out="broken", workers=1, **OPTIONS)
    assert rows_without_times(Path("broken")) == rows_without_times(whole.folder)[:25]
    assert_same_run(
        whole.folder, jaxevo.evolve(fitness, 3, out="broken", resume=True, **OPTIONS).folder
    )


def test_a_worker_that_dies_leaves_a_run_that_resumes():
    Path("fit.py").write_text(
        "import os\n"
        "def fitness(x):\n"
        "    if os.path.exists('crash'):\n"
        "        os._exit(1)\n"
        "    return -sum(x**2)\n"
    )
    problem = 'problem = { function = "fit.py:fitness", genes = 3, traced = false }'
    Path("fit.toml").write_text(f"population = 10\nworkers = 2\n{problem}")

    def crash_soon(row):
        if row.generation == 4:
            Path("crash").touch()

    with pytest.raises(JaxevoError, match="workers: one died"):
        jaxevo.train("fit.toml", out="run", callbacks=[crash_soon], progress=False)
    assert jaxevo.load_run("run").generations >= 4
    Path("crash").unlink()
    assert jaxevo.resume("run", generations=20, overrides={"workers": 1}).generations == 20


def test_workers_with_nothing_to_do_are_refused():
    with pytest.raises(JaxevoError, match="it is for a function"):
        jaxevo.load_config("cartpole", {"workers": 2})
    with pytest.raises(JaxevoError, match="this function is compiled"):
        jaxevo.evolve(lambda x: x.sum(), 3, overrides={"workers": 2})
