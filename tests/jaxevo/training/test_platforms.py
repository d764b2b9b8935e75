"""Choosing a platform, on a machine whose cores also stand in for a GPU."""

import types

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo import JaxevoError, claim_devices, load_config
from jaxevo.evaluation.devices import current_platform, described
from jaxevo.runs import RunFolder
from jaxevo.runs.checkpoint import stored_platform
from jaxevo.training.memory import require_memory
from jaxevo.training.platforms import on_its_platform
from jaxevo.training.preparing import examine, prepare
from tests.support import TINY_SNAKE, assert_same_run


def chosen(source, overrides, folder=None):
    with on_its_platform(load_config(source, overrides), folder):
        return current_platform()


def card(gibibytes):
    limit = {"bytes_limit": gibibytes * 2**30}
    return types.SimpleNamespace(platform="gpu", device_kind="H100", memory_stats=lambda: limit)


@pytest.mark.usefixtures("pretend_gpu")
@pytest.mark.parametrize(
    ("preset", "overrides", "platform"),
    [
        ("snake", {}, "cpu"),
        ("snake", {"population": 400}, "cpu"),
        ("snake", {"population": 20_000}, "gpu"),
        ("snake", {"episodes": 200}, "gpu"),
        ("cartpole", {"policy.hidden": [256, 256]}, "gpu"),
        ("flappy-gl-qlearning", {"population": 50_000}, "gpu"),
        ("jumpers", {}, "cpu"),
        ("xpilot", {"population": 20}, "cpu"),
        ("xpilot", {"population": 20, "league.earlier": 1000}, "gpu"),
        ("snake", {"platform": "gpu"}, "gpu"),
        ("snake", {"layout": "fused"}, "gpu"),
        ("snake", {"population": 20_000, "platform": "cpu"}, "cpu"),
    ],
)
def test_only_work_that_fills_a_gpu_goes_there(preset, overrides, platform):
    assert chosen(preset, overrides) == platform


@pytest.mark.usefixtures("pretend_gpu")
@pytest.mark.parametrize(
    ("genes", "traced", "platform"),
    [(10, True, "cpu"), (10**5, True, "gpu"), (10**5, False, "cpu")],
)
def test_a_function_is_weighed_too(tmp_path, genes, traced, platform):
    (tmp_path / "f.py").write_text("def sphere(key, x):\n    return (x * x).sum()\n")
    (tmp_path / "a.toml").write_text(f'[problem]\nfunction = "f.py:sphere"\ngenes = {genes}')
    assert chosen(tmp_path / "a.toml", {"problem.traced": traced}) == platform


def test_a_small_run_beside_a_gpu_is_the_cpus_run(finished_run, tmp_path, capsys, pretend_gpu):
    jaxevo.train("snake", out=tmp_path / "a", generations=30, overrides=TINY_SNAKE)
    assert "training on 1 CPU core\n" in capsys.readouterr().err
    assert_same_run(tmp_path / "a", finished_run.folder)


def test_a_run_stays_where_it_began(finished_run, pretend_gpu):
    assert chosen("snake", {"population": 20_000}, RunFolder(finished_run.folder)) == "cpu"


def test_a_run_from_a_gpu_goes_on_without_one_and_remembers_it(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("jaxevo.training.opening.current_platform", lambda: "gpu")
        jaxevo.train("snake", out=tmp_path / "a", generations=2, overrides=TINY_SNAKE)
    assert len(jaxevo.resume(tmp_path / "a", generations=4).metrics()["generation"]) == 4
    assert stored_platform(tmp_path / "a" / "checkpoint.safetensors") == "gpu"
    jaxevo.resume(tmp_path / "a", generations=5, overrides={"platform": "cpu"})
    assert 'platform = "cpu"' in (tmp_path / "a" / "config.toml").read_text()


def test_a_small_function_beside_a_gpu_is_traced_for_the_cpu(tmp_path, pretend_gpu):
    def fitness(key, x):
        return x.sum() * 0 + (1 if current_platform() == "cpu" else 2)

    assert jaxevo.evolve(fitness, 2, generations=1, out=tmp_path).champion.validation_score == 1


def test_a_function_may_read_data_that_is_pinned_to_another_device(tmp_path):
    target = jax.device_put(np.float32([1, 2]), jax.devices()[2])
    run = jaxevo.evolve(lambda key, x: -((x - target) ** 2).sum(), 2, generations=30, out=tmp_path)
    assert run.best == pytest.approx([1, 2], abs=0.1)


def test_a_fused_run_goes_on_in_another_layout(tmp_path):
    jaxevo.train("snake", out=tmp_path, generations=2, overrides=TINY_SNAKE)
    config = tmp_path / "config.toml"
    config.write_text(config.read_text().replace('layout = "auto"', 'layout = "fused"'))
    with pytest.raises(JaxevoError, match="Set layout to auto"):
        jaxevo.resume(tmp_path, generations=3)
    assert jaxevo.resume(tmp_path, generations=3, overrides={"layout": "auto"}).generations == 3


def test_a_missing_gpu_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(JaxevoError, match="platform: JAX finds no GPU"):
        jaxevo.train("snake", out=tmp_path / "a", overrides={"platform": "gpu"})
    sweep = {"preset": "snake", "set": {"platform": "gpu"}, "grid": {"population": [10, 20]}}
    with pytest.raises(JaxevoError, match="platform: JAX finds no GPU"):
        jaxevo.sweep(sweep, out=tmp_path / "b")
    assert not list(tmp_path.iterdir())


def test_more_cards_do_not_make_room_for_a_state_that_each_holds_whole():
    settings = {"population": 2**20, "algorithm.selection.name": "tournament"}
    config = load_config("snake", settings)  # 1 GiB of genomes
    program = prepare(config, examine(config), claim_devices(1)).program
    with pytest.raises(JaxevoError, match=r"on each GPU, and there is 1\.0 GiB"):
        require_memory(config, program, (card(1),) * 16)
    require_memory(config, program, (card(2),) * 16)


def test_devices_are_named():
    assert described(tuple(jax.devices())) == "3 CPU cores"
    assert described((card(80), card(80))) == "2 GPUs (H100)"
