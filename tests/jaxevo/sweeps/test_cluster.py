"""The documented cluster, and a user's own code on it."""

import shutil
import signal
import socket
import subprocess
import sys
import threading
import types
from pathlib import Path

import dask
import distributed
import jax
import pytest

import jaxevo
from jaxevo import JaxevoError
from jaxevo.cli import main
from tests.jaxevo.sweeps.cluster_support import (
    FUNCTION_CONFIG,
    LONG_SWEEP,
    SWEEP,
    assert_same_sweep,
    client_settings,
    documented_cluster,
    generations_in,
    listening,
    make_key,
    sweep,
)
from tests.support import EXAMPLES, assert_same_run, wait_until

pytestmark = pytest.mark.usefixtures("in_a_folder_of_its_own")
# A worker can know a module only from what is sent: it refuses the original.
ONLY_AS_SENT = """
import os
assert "ON_WORKER" not in os.environ or __file__.startswith(os.getcwd())
"""
INSTALLED = "def fitness(key, x):\n    return -(x**2).sum()\n"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    away = tmp_path_factory.mktemp("away")
    write({away / "helpers.py": "raise ImportError('an old copy, in the folder of the worker')"})
    write({away / f"site-packages/{name}.py": INSTALLED for name in ("on_both", "outdated")})
    env = {"ON_WORKER": "1", "PYTHONPATH": f"{away}:{away / 'site-packages'}"}
    with documented_cluster(away, env) as cluster:
        cluster.worker = cluster.add_worker()
        yield cluster


@pytest.fixture
def address(cluster):
    with dask.config.set(client_settings(cluster.folder)):
        yield cluster.address


@pytest.fixture
def cell(monkeypatch, tmp_path):
    """Return what runs code as a notebook does: in a `__main__` with no file, beside modules."""
    monkeypatch.delitem(sys.modules, "helpers", raising=False)  # another test's
    notebook, modules = types.ModuleType("__main__"), set(sys.modules)
    monkeypatch.setitem(sys.modules, "__main__", notebook)
    monkeypatch.syspath_prepend(tmp_path)

    def run(source):
        exec(compile(source, "<cell>", "exec"), vars(notebook))
        return notebook

    yield run
    for name in set(sys.modules) - modules:
        if str(tmp_path) in repr(sys.modules[name]):
            del sys.modules[name]


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def function_sweep(*functions):
    write({"own.toml": FUNCTION_CONFIG, "fit.py": INSTALLED})
    grid = {"problem.function": list(functions)}
    return {"config": "own.toml", "generations": 3, "test_episodes": 0, "grid": grid}


def test_the_documented_sweep_is_private_stops_at_ctrl_c_and_goes_on(cluster, address):
    slow = """
import pathlib, time
def fitness(key, x):
    time.sleep(0.05 * pathlib.Path("slow").exists())
    return -(x**2).sum()
"""
    write({"fit.py": slow, "own.toml": FUNCTION_CONFIG, "sweep.toml": LONG_SWEEP})
    (cluster.folder / "slow").touch()
    for name in ("cert.pem", "key.pem"):
        shutil.copy(cluster.folder / name, name)
    with cluster.run(SWEEP, Path.cwd(), stderr=subprocess.PIPE, text=True) as command:
        local = sweep("sweep.toml", "runs/local")
        wait_until(lambda: generations_in(Path("runs/sweep/trials/0-seed0")) or command.poll())
        command.send_signal(signal.SIGINT)
        assert command.communicate()[1].endswith("To go on: run the same sweep again\n")
        assert command.returncode == 130
    assert 0 < generations_in(Path("runs/sweep/trials/0-seed0")) < 300
    (cluster.folder / "slow").unlink()

    with distributed.Client(address, set_as_default=False) as client:
        assert_same_sweep(local, sweep("sweep.toml", "runs/sweep", client))
        (worker,) = client.scheduler_info()["workers"].values()  # the client is still open
    assert not worker["memory_limit"]
    for process in (cluster.scheduler, cluster.worker):
        assert {address.ip for address in listening(process)} == {"127.0.0.1"}
    with pytest.raises(JaxevoError, match="a Client that is open"):
        sweep("sweep.toml", "runs/other", client)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("no key", "needs a TLS certificate, and none is set"),
        ("another key", "certificate is missing or not accepted"),
        ("no TLS", "as tls://HOST:PORT"),
        ("no scheduler", "no Dask scheduler answers"),
        ("no such protocol", "no Dask scheduler answers"),
    ],
)
def test_a_client_that_cannot_connect_is_told_why(fault, message, cluster, capsys, monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    monkeypatch.setattr("jaxevo.evaluation.connection._SECONDS_TO_CONNECT", 0.5)
    write({"s.toml": 'preset = "cartpole"'})
    settings = {}
    if fault == "another key":
        make_key(Path.cwd())
        trusting = {"distributed.comm.tls.ca_file": str(cluster.folder / "cert.pem")}
        settings = client_settings(Path.cwd()) | trusting
    with socket.socket() as deaf, dask.config.set(settings):
        deaf.bind(("127.0.0.1", 0))
        address = {
            "no TLS": f"tcp://127.0.0.1:{cluster.port}",
            "no scheduler": f"tcp://127.0.0.1:{deaf.getsockname()[1]}",
            "no such protocol": f"pigeon://127.0.0.1:{cluster.port}",
        }.get(fault, cluster.address)
        assert main(["sweep", "s.toml", "--out", "out", "--scheduler", address]) == 2
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


def test_parts_in_files_give_the_local_results_in_folders_that_resume_here(address):
    game = (EXAMPLES / "catch.py").read_text().replace("balls: int = 20", "balls: int = BALLS")
    game = game.replace("from games_jax", "from .rules.limits import BALLS\nfrom games_jax")
    mutation = (EXAMPLES / "operators.py").read_text().replace("= 0.02", "= SCALE")
    write(
        {
            "arcade/__init__.py": "",
            "arcade/catch.py": game,
            "arcade/rules/limits.py": f"{ONLY_AS_SENT}BALLS = 3",
            "operators.py": f"from helpers import SCALE\n{mutation}",
            "helpers.py": f"{ONLY_AS_SENT}SCALE = 0.05",
        }
    )
    for name in ("cross_entropy.py", "prototypes.py"):
        shutil.copy(EXAMPLES / name, name)
    own = {"game.name": "arcade/catch.py:Catch", "policy.name": "prototypes.py:Prototypes"}
    own |= {"population": 16, "validation.episodes": 4, "validation.every": 2, "devices": 1}
    cauchy = {"name": "operators.py:CauchyMutation"}
    start = own | {"algorithm.name": "cross_entropy.py:CrossEntropy"}
    jaxevo.train("cartpole", out="start", generations=1, overrides=start, progress=False)
    algorithms = [{"name": "cross_entropy.py:CrossEntropy", "noise": noise} for noise in (0.1, 0.3)]
    algorithms += [{"name": "ga", "mutation": cauchy | {"scale": scale}} for scale in (0.1, 0.3)]
    plan = {"preset": "cartpole", "seeds": 2, "generations": 8, "halving": {"rungs": 2}}
    plan |= {"set": own | {"start_from": "start"}, "test_episodes": 0}
    plan |= {"grid": {"algorithm": algorithms, "game.speed": [0.03, 0.05]}}

    local, remote = sweep(plan, "local"), sweep(plan, "remote", address)
    assert_same_sweep(local, remote)
    assert {row["status"] for row in remote.trials} == {"done", "dropped"}
    assert sweep(plan, "remote", "tcp://127.0.0.1:0") == remote  # a finished one asks nobody

    folders = [result.folder / result.trials[-1]["folder"] for result in (local, remote)]
    assert "../../../arcade/catch.py:Catch" in (folders[1] / "config.toml").read_text()
    assert_same_run(*(jaxevo.resume(one, generations=10, progress=False).folder for one in folders))


NOTEBOOK = """
from __future__ import annotations
import dataclasses
import jax, jax.numpy as jnp, jaxevo
from games_jax.component import Positive
from shared.pull import pulled
from prototypes import Prototypes

@jax.tree_util.register_dataclass
@dataclasses.dataclass
class State:
    place: jax.Array
    score: jax.Array
    done: jax.Array

@jaxevo.component
class Walk:
    observation_size, action_count = 1, 2
    stride: Positive = 0.1
    def reset(self, key): return State(jax.random.uniform(key), jnp.ones(()), jnp.bool(False))
    def observe(self, state): return state.place[None] - 0.5
    def step(self, state, action):
        place = state.place + self.stride
        return State(place, state.score + 1e-12 * action * jnp.sin(9 * place), place > 1)
    def fitness_of(self, state): return state.score

@jaxevo.component
class Shrink:
    scale: Positive = 0.1
    def __call__(self, key, genomes):
        from helpers import KEEP
        return KEEP * pulled(genomes) + self.scale * jax.random.normal(key, genomes.shape)

@jaxevo.component
class Few(Prototypes):
    per_action: int = jaxevo.static(default=1)
"""


def test_parts_in_a_notebook_give_the_local_results_in_64_bits(address, cell):
    write(
        {
            "helpers.py": f"{ONLY_AS_SENT}KEEP = 0.9",
            "shared/pull.py": "from shared import goal\ndef pulled(x): return x + goal.STEP",
            "shared/goal.py": f"{ONLY_AS_SENT}STEP = 0.01",
        }
    )
    shutil.copy(EXAMPLES / "prototypes.py", "prototypes.py")
    notebook = cell(NOTEBOOK)
    entropy = cell((EXAMPLES / "cross_entropy.py").read_text()).CrossEntropy
    algorithms = [jaxevo.GA(mutation=notebook.Shrink(scale)) for scale in (0.1, 0.5)]
    algorithms += [entropy(noise=noise) for noise in (0.1, 0.5)]
    with jax.enable_x64():
        config = jaxevo.Config(notebook.Walk(), notebook.Few(), population=16, devices=1)
        plan = {"config": config, "generations": 4, "test_episodes": 0}
        plan |= {"grid": {"algorithm": algorithms, "game.stride": [0.1, 0.2]}}
        remote, local = sweep(plan, "remote", address), sweep(plan, "local")
        assert_same_sweep(local, remote)
        run = remote.run(0)
        assert 0 < abs(run.champion.validation_score - 1) < 1e-10
        longer = jaxevo.train(
            run.config, out=run.folder, resume=True, generations=5, progress=False
        )
    assert (longer.generations, run.config.precision) == (5, 64)


def test_functions_of_every_origin_are_as_they_are_now(address, cell):
    write({"site-packages/on_both.py": INSTALLED, "helpers.py": f"{ONLY_AS_SENT}{INSTALLED}"})
    sys.path.append(str(Path("site-packages").absolute()))
    notebook = cell("import math, helpers, on_both")
    cell("def own(key, x): return CENTRE + math.tanh(helpers.fitness(key, x))")
    named = [notebook.helpers.fitness, notebook.on_both.fitness, "site-packages/on_both.py:fitness"]
    for centre, others in ((10, named), (20, [])):
        notebook.CENTRE = centre
        plan = function_sweep(notebook.own, *others)
        remote = sweep(plan, f"remote{centre}", address)
        assert_same_sweep(sweep(plan, f"local{centre}"), remote)
        assert remote.trials[0]["champion_score"] == pytest.approx(centre, abs=2)


@pytest.mark.parametrize(
    ("module", "cause"),
    [("only_here", "No module named 'only_here'"), ("outdated", "another version of outdated")],
)
def test_an_installed_module_must_be_on_the_worker(module, cause, address, cell):
    write({f"site-packages/{module}.py": f"{INSTALLED}# the latest"})
    sys.path.append(str(Path("site-packages").absolute()))
    plan = function_sweep(cell(f"from {module} import fitness").fitness)
    (failure,) = sweep(plan, "out", address).failures
    assert f"{cause}. Install the same packages there" in failure["reason"]


def test_a_trial_that_raises_names_the_line_here(address):
    write({"bad.py": "def f(key, x):\n    raise ValueError('no good')"})
    (failure,) = sweep(function_sweep("bad.py:f"), "out", address).failures
    assert failure["reason"].startswith(f"{Path('bad.py').absolute()}, line 2")


def test_a_trial_that_exits_fails_and_leaves_its_worker(address):
    write({"bad.py": "def f(key, x):\n    raise SystemExit(3)"})
    (failure,) = sweep(function_sweep("bad.py:f"), "out", address).failures
    assert "SystemExit(3)" in failure["reason"]


def test_an_object_that_cannot_travel_is_refused_before_any_work(address, cell):
    notebook = cell("import equinox\nclass Net(equinox.Module):\n    weight: float")
    notebook.lock = threading.Lock()
    cell("def locking(key, x): return lock and x.sum()\ndef net(key, x): return Net(x[0]).weight")
    for function, message in ((notebook.locking, "cannot be sent"), (notebook.net, "a pytree")):
        with pytest.raises(JaxevoError, match=f"{message}.* Define it in a file"):
            sweep(function_sweep(function), "out", address)
    assert not Path("out").exists()
