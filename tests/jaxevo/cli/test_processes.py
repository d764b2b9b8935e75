"""What only a real process shows: signals, start-up and imports."""

import os
import signal
import subprocess
import sys
import time

import pytest

import jaxevo
from tests.support import DATA, TINY_SNAKE, as_set_options, assert_same_run, rows_without_times


def run_python(code):
    environment = {key: value for key, value in os.environ.items() if "JAX" not in key}
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("signal_number", "once_there_is"),
    [
        (signal.SIGKILL, "config.toml"),
        (signal.SIGKILL, "checkpoint.safetensors"),
        (signal.SIGINT, "checkpoint.safetensors"),
        (signal.SIGTERM, "checkpoint.safetensors"),
    ],
)
def test_a_signalled_run_resumes_to_the_same_result(signal_number, once_there_is, tmp_path):
    out = tmp_path / "my run"
    settings = as_set_options(TINY_SNAKE | {"checkpoint_seconds": 0})
    command = [sys.executable, "-m", "jaxevo", "train", "snake", "--out", out, "--time-limit", "60"]
    with subprocess.Popen([*command, *settings], stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (out / once_there_is).exists():
            time.sleep(0.01)
        process.send_signal(signal_number)
        message = process.communicate()[1]
    if signal_number != signal.SIGKILL:
        assert process.returncode == 128 + signal_number
        assert message.endswith(f"jaxevo resume '{out}'\n")

    total = 20 + (len(rows_without_times(out)) if (out / "metrics.csv").exists() else 0)
    jaxevo.resume(out, generations=total, progress=False)
    unbroken = tmp_path / "unbroken"
    jaxevo.train("snake", out=unbroken, generations=total, overrides=TINY_SNAKE, progress=False)
    assert_same_run(out, unbroken)


def test_importing_opens_no_device_and_changes_no_setting():
    code = """
import os, pkgutil, jax
before = dict(jax.config.values), dict(os.environ)
import games_jax, jaxevo, viewer
for package in (games_jax, jaxevo, viewer):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        if not module.name.endswith("__main__"):
            __import__(module.name)
assert all(jax.config.values[key] == value for key, value in before[0].items())
assert all(os.environ[key] == value for key, value in before[1].items())
assert not [key for key in os.environ.keys() - before[1] if "JAX" in key or "XLA" in key]
import pygame, sys
assert not pygame.display.get_init() and "matplotlib.pyplot" not in sys.modules
jaxevo.load_config("snake")
from jaxevo.evaluation.devices import usable_cores
print(len(jaxevo.claim_devices()) == usable_cores())
"""
    assert run_python(code).endswith("True\n")


def test_training_uses_the_devices_of_a_jax_that_is_already_running(tmp_path):
    code = f"""
import jax, jaxevo
jax.numpy.ones(1).block_until_ready()
print(jaxevo.train("snake", out={str(tmp_path)!r}, generations=2).generations, jax.device_count())
"""
    assert run_python(code) == "2 1\n"


def test_list_does_not_wait_for_jax():
    code = "import sys; from jaxevo.cli import main; main(['list']); print('jax' in sys.modules)"
    assert run_python(code).endswith("False\n")


def test_a_repeated_command_compiles_nothing_new_and_gives_the_same_run(tmp_path):
    environment = {key: value for key, value in os.environ.items() if "JAX" not in key}
    environment |= {"XDG_CACHE_HOME": str(tmp_path), "JAX_LOG_COMPILES": "1"}
    command = [sys.executable, "-m", "jaxevo", "train", "cartpole", "--generations", "1e1", "--out"]
    first, second = (
        subprocess.run([*command, tmp_path / name], env=environment, capture_output=True, text=True)
        for name in ("first", "second")
    )
    hit = "cache hit for 'jit_run_generations'"
    assert (hit in first.stderr, hit in second.stderr) == (False, True)
    assert len(rows_without_times(tmp_path / "first")) == 10
    assert_same_run(tmp_path / "first", tmp_path / "second")


def test_the_cache_is_private_and_a_cut_off_entry_heals(tmp_path):
    environment = {key: value for key, value in os.environ.items() if "JAX" not in key}
    environment |= {"XDG_CACHE_HOME": str(tmp_path)}

    def evaluate():
        command = [sys.executable, "-m", "jaxevo", "eval", DATA / "format_1_run", "--episodes", "2"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, umask=0o002)
        return done.returncode, done.stderr

    assert evaluate() == (0, "")
    assert (tmp_path / "jaxevo").stat().st_mode & 0o777 == 0o700
    entry = max((tmp_path / "jaxevo").glob("*-cache"), key=lambda file: file.stat().st_size)
    os.truncate(entry, 100)
    assert evaluate() == (0, "")
    assert entry.stat().st_size > 100
