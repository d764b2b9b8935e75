"""How runs end: by a callback, by a signal, or because their folder has gone."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import jaxevo
from jaxevo import JaxevoError
from jaxevo.evaluation import devices
from jaxevo.runs import Row
from jaxevo.training.progress import _figures
from tests.support import TINY_SNAKE, assert_same_run, contents, run_python, wait_until

pytestmark = pytest.mark.usefixtures("in_a_folder_of_its_own")


def train(out, generations=30, **options):
    return jaxevo.train(
        "snake", out=out, generations=generations, overrides=TINY_SNAKE, progress=False, **options
    )


@pytest.mark.parametrize("last", [1, 13, 29])
def test_a_callback_ends_a_run_at_its_generation(last, finished_run):
    rows = []
    stopped = train("stopped", callbacks=[rows.append, lambda row: row.generation == last, len])
    assert [row.generation for row in rows] == list(range(1, last + 1))
    assert_same_run(stopped.folder, train("short", last).folder)
    assert_same_run(jaxevo.resume("stopped", progress=False).folder, finished_run.folder)


def test_callbacks_get_the_rows_of_the_file():
    rows = []
    metrics = train("run", callbacks=[rows.append]).metrics()
    assert [row.champion_score for row in rows] == metrics["champion_score"].tolist()


def test_a_callbacks_exception_comes_through_and_the_run_is_saved(finished_run):
    with pytest.raises(ZeroDivisionError):
        train("run", callbacks=[lambda row: 1 / (row.generation - 9)])
    assert jaxevo.load_run("run").last_generation().number >= 9
    assert_same_run(jaxevo.resume("run", progress=False).folder, finished_run.folder)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_the_last_call_is_not_swallowed(number, finished_run):
    def at_the_end(row):
        if row.generation == 30:
            signal.raise_signal(number)

    with pytest.raises(jaxevo.Interrupted) as raised:
        train("run", callbacks=[at_the_end])
    assert raised.value.signal_number == number
    assert_same_run(Path("run"), finished_run.folder)


def test_a_signal_that_a_users_code_swallows_is_not_lost():
    def greedy(key, x):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        return x[0]

    with pytest.raises(jaxevo.Interrupted):
        jaxevo.evolve(greedy, 1, generations=2, progress=False)


@pytest.mark.parametrize(
    "how",
    [
        ["-m", "jaxevo", "train", "c.toml", "--out", "run"],
        ["-c", "import jaxevo; jaxevo.train('c.toml', out='run')"],
    ],
)
def test_a_second_signal_leaves_a_generation_that_would_take_hours(how):
    Path("c.toml").write_text(
        "population = 4000\n[game]\nname = 'cartpole'\nmax_steps = 2e9\ngravity = 0\nforce = 0\n"
        "time_step = 1e-12"
    )
    with subprocess.Popen([sys.executable, *how], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(Path("run/config.toml").exists)
            for _ in range(2):
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(0.7)
                process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()


def test_one_core_waits_for_another_however_long_that_takes():
    code = """
    import os, jax, jaxevo
    from jax.extend.backend import get_compile_options
    from unittest import mock

    seen = []
    with mock.patch("jax.extend.backend.get_compile_options") as reading:
        reading.side_effect = lambda *sizes: seen.append(os.environ["XLA_FLAGS"])
        jaxevo.claim_devices()
    print("terminate_timeout_seconds=-1" in seen[0], "XLA_FLAGS" in os.environ)
    """
    assert run_python(code) == "True False\n"


def test_a_run_whose_folder_was_renamed_writes_nothing_into_its_successor(finished_run):
    def swap(row):
        if row.generation == 1:
            Path("run").rename("first")
            train("run", 2)
            successor.update(contents(Path("run")))

    successor = {}
    with pytest.raises(JaxevoError, match="run was moved or deleted"):
        train("run", callbacks=[swap])
    assert contents(Path("run")) == successor
    assert_same_run(jaxevo.resume("first", progress=False).folder, finished_run.folder)


def test_a_change_of_directory_in_mid_run_loses_nothing(finished_run, tmp_path):
    Path("elsewhere").mkdir()
    run = train("run", callbacks=[lambda row: os.chdir(tmp_path / "elsewhere")])
    assert_same_run(tmp_path / "run", finished_run.folder)
    assert (len(run.metrics()["steps"]), list(Path().iterdir())) == (30, [])


def test_a_full_disk_names_the_log_that_could_not_grow():
    def fill(folder):
        (folder / "metrics.csv").symlink_to("/dev/full")

    with pytest.raises(JaxevoError, match=r"cannot write run/metrics\.csv: No space left"):
        train("run", on_start=fill)


@pytest.mark.parametrize(
    ("own", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/memory.limit_in_bytes")],
)
def test_a_containers_memory_limit_is_honoured(own, file, monkeypatch):
    Path("cgroup").write_text(own)
    Path("groups/job/step").mkdir(parents=True), Path("groups/memory").mkdir()
    Path("groups/job/step/memory.max").write_text("max\n")
    Path("groups", file).write_text(f"{2**29}\n")
    monkeypatch.setattr(devices, "_CONTROL_GROUPS", Path("groups"))
    monkeypatch.setattr(devices, "_OWN_CONTROL_GROUPS", Path("cgroup"))
    monkeypatch.setattr(devices, "_container_limits", devices._container_limits.__wrapped__)
    with pytest.raises(JaxevoError, match=r"there is 0\.5 GiB"):
        jaxevo.train("snake", overrides={"population": 10**6})


def test_a_containers_cpu_quota_is_honoured():
    code = """
    import jaxevo, unittest.mock
    with unittest.mock.patch("loky.backend.context._cpu_count_cgroup", return_value=1):
        print(len(jaxevo.claim_devices()))
    """
    assert run_python(code) == "1\n"


@pytest.mark.parametrize(
    ("steps", "shown"), [(3, " 0.75 "), (50_000, " 12,500 "), (10**7, " 2.5M ")]
)
def test_progress_shows_any_rate(steps, shown):
    assert f"{shown}steps/s" in _figures(Row(1, 0, 0, 0, 0, steps, 4.0, 0, 0, 0))
