import shutil

import numpy as np
import pytest

import jaxevo
from jaxevo import JaxevoError
from tests.support import TINY_SNAKE, assert_same_run


def train(out, start, generations=10, preset="snake", **changes):
    overrides = TINY_SNAKE | changes if preset == "snake" else changes
    if changes.get("algorithm.name") == "q_learning":
        del overrides["episodes"], overrides["restart_after"]
    return jaxevo.train(
        preset,
        out=out,
        generations=generations,
        start_from=start,
        overrides=overrides,
        progress=False,
    )


@pytest.mark.parametrize("algorithm", ["ga", "q_learning"])
def test_a_run_begins_with_the_champion_and_ends_no_worse(algorithm, finished_run, tmp_path):
    run = train(tmp_path, finished_run.folder, **{"algorithm.name": algorithm})
    np.testing.assert_array_equal(run.history()[0].genome, finished_run.champion.genome)
    assert run.champion.validation_score >= finished_run.champion.validation_score
    assert run.metrics()["mean_fitness"][0] > 3 * finished_run.metrics()["mean_fitness"][0]


def test_the_folder_needs_the_source_no_more(finished_run, tmp_path):
    source = shutil.copy(finished_run.folder / "champion.safetensors", tmp_path / "é.safetensors")
    whole = train(tmp_path / "whole", source, 30)
    train(tmp_path / "parts", source, 4)
    source.unlink()
    moved = (tmp_path / "parts").rename(tmp_path / "moved")
    assert_same_run(jaxevo.resume(moved, generations=30, progress=False).folder, whole.folder)
    again = jaxevo.train(moved / "config.toml", out=tmp_path / "again", progress=False)
    assert_same_run(again.folder, whole.folder)


def test_the_champion_brings_its_network(tmp_path):
    learnt = train(tmp_path / "q", None, 2, "flappy-gl-qlearning", population=16)
    (tmp_path / "next.toml").write_text('preset = "flappy-gl"\nstart_from = "q"')
    for config in (
        jaxevo.load_config(tmp_path / "next.toml"),
        jaxevo.load_config("flappy-gl", {"start_from": learnt.folder}),
    ):
        assert config.policy == learnt.config.policy != jaxevo.load_config("flappy-gl").policy


@pytest.mark.parametrize(
    ("preset", "changes", "message"),
    [
        ("cartpole", {}, "has game.name = snake, and this run has cartpole"),
        ("snake", {"game.observation": "rays"}, "has game.observation = relative"),
        ("snake", {"policy.hidden": [4]}, r"has policy.hidden = \[16\], and this run has \[4\]"),
        ("snake", {"policy.activation": "tanh"}, "has policy.activation = relu"),
    ],
)
def test_a_champion_that_would_mean_something_else_is_refused(
    preset, changes, message, finished_run, tmp_path
):
    with pytest.raises(JaxevoError, match=message):
        train(tmp_path / "run", finished_run.folder, preset=preset, **changes)
    assert not (tmp_path / "run").exists()


def test_a_missing_champion_is_named(tmp_path):
    with pytest.raises(JaxevoError, match=r"start_from: .*nowhere does not exist"):
        train(tmp_path / "run", tmp_path / "nowhere")
