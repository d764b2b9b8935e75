import errno
import os
import shutil
import signal

import jax
import numpy as np
import pytest

import jaxevo
from experiments.benchmarks.presets import installed_presets
from games_jax import Snake
from jaxevo import JaxevoError
from jaxevo.runs.folder import RunFolder
from jaxevo.storage import reading_arrays, write_arrays
from jaxevo.training import driver
from tests.support import DATA, TINY_SNAKE, assert_same_run, contents, rows_without_times


def train(out, generations=30, **changes):
    overrides = TINY_SNAKE | changes
    return jaxevo.train(
        "snake", out=out, generations=generations, overrides=overrides, progress=False
    )


@pytest.fixture
def copy(finished_run, tmp_path):
    return shutil.copytree(finished_run.folder, tmp_path / "a copy, é")


def test_metrics_describe_the_run(finished_run):
    metrics = finished_run.metrics()
    assert metrics["generation"].tolist() == list(range(1, 31))
    assert (metrics["steps"][-1], metrics["seconds"][-1]) == (
        finished_run.steps,
        finished_run.seconds,
    )
    assert (np.diff(metrics["steps"]) >= 25 * 2).all()
    assert (np.diff(metrics["seconds"]) > 0).all()
    assert (metrics["best_fitness"] >= metrics["mean_fitness"]).all()
    assert metrics["champion_score"][-1] == finished_run.champion.validation_score
    history = finished_run.history()
    assert history[0].generation == 1
    np.testing.assert_array_equal(history[-1].genome, finished_run.champion.genome)


def test_steps_count_live_training_moves_only(tmp_path):
    changes = {"population": 37, "devices": 2}
    run = jaxevo.train("cartpole", out=tmp_path, generations=5, overrides=changes, progress=False)
    metrics = run.metrics()
    np.testing.assert_allclose(
        np.diff(metrics["steps"], prepend=0), 37 * metrics["mean_fitness"], 1e-6
    )


@pytest.mark.parametrize("preset", ["flappy-original", "snake-original"])
def test_the_saved_generation_plays_again_to_its_row_of_metrics(preset, tmp_path):
    run = jaxevo.train(preset, out=tmp_path, generations=4, progress=False)
    last = run.last_generation()
    played = jaxevo.evaluate(last.game, last.policy, last.genomes, last.keys[:, None])
    np.testing.assert_allclose(played.fitness[:, 0], last.fitness, rtol=1e-6)
    assert (last.number, last.fitness.max()) == (4, np.float32(run.metrics()["best_fitness"][-1]))


def test_a_run_stopped_by_a_training_score_stays_finished(tmp_path):
    run = jaxevo.train("flappy-original", out=tmp_path, progress=False)
    before = contents(tmp_path)
    assert jaxevo.resume(tmp_path, progress=False).generations == run.generations
    assert contents(tmp_path) == before
    assert (
        jaxevo.resume(tmp_path, generations=run.generations + 3, progress=False).steps > run.steps
    )


def test_its_config_repeats_a_run_and_another_seed_does_not(finished_run, tmp_path):
    again = jaxevo.train(finished_run.folder / "config.toml", out=tmp_path / "a", progress=False)
    assert_same_run(again.folder, finished_run.folder)
    assert train(tmp_path / "b", seed=1).steps != finished_run.steps


@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("snake", {"algorithm.average": 0.3, "shared_episodes": False}),
        ("cartpole", {"algorithm.selection.name": "roulette", "algorithm.crossover.name": "blend"}),
    ],
)
def test_the_device_count_changes_nothing(preset, changes, tmp_path):
    for devices in (1, 2, 3):
        overrides = {"population": 100, "validation.episodes": 7, "devices": devices, **changes}
        out = tmp_path / str(devices)
        jaxevo.train(preset, out=out, generations=20, overrides=overrides, progress=False)
        assert_same_run(out, tmp_path / "1")


def test_a_run_in_parts_equals_one_run_even_on_other_devices(finished_run, tmp_path):
    train(tmp_path, 1)
    jaxevo.resume(tmp_path, generations=14, overrides={"devices": 2}, progress=False)
    jaxevo.resume(tmp_path, generations=30, overrides={"devices": 1}, progress=False)
    assert_same_run(tmp_path, finished_run.folder)
    assert jaxevo.load_config(tmp_path / "config.toml") == finished_run.config


class Killed(BaseException):
    pass


@pytest.mark.parametrize("writes", range(1, 13))
def test_a_death_at_any_write_resumes_to_the_same_run(writes, finished_run, tmp_path, monkeypatch):
    allowed, sync = iter(range(writes)), os.fsync

    def sync_or_die(file):
        if next(allowed, None) is None:
            raise Killed
        sync(file)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync_or_die)
        with pytest.raises(Killed):
            train(tmp_path, checkpoint_seconds=0)
    with (tmp_path / "metrics.csv").open("a") as file:
        file.write("17,3.5,")
    jaxevo.resume(tmp_path, progress=False)
    assert_same_run(tmp_path, finished_run.folder)


def test_ctrl_c_saves_the_generations_played(finished_run, tmp_path, monkeypatch):
    append, handler = driver.append_rows, signal.getsignal(signal.SIGINT)

    def append_then_interrupt(path, rows):
        append(path, rows)
        if rows[0].generation == 2:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(driver, "append_rows", append_then_interrupt)
    with pytest.raises(jaxevo.Interrupted, match=r"jaxevo\.resume\("):
        train(tmp_path)
    with reading_arrays(tmp_path / "checkpoint.safetensors", "checkpoint") as (arrays, _):
        assert 1 < arrays["generation"] == len(rows_without_times(tmp_path)) < 30
    assert signal.getsignal(signal.SIGINT) is handler
    assert_same_run(jaxevo.resume(tmp_path, progress=False).folder, finished_run.folder)


def test_totals_pass_32_bits(copy):
    path = copy / "checkpoint.safetensors"
    with reading_arrays(path, "checkpoint") as (arrays, details):
        write_arrays(path, "checkpoint", arrays, details | {"steps": 2**32 - 1})
    assert (
        2**32 < jaxevo.resume(copy, generations=31, progress=False).metrics()["steps"][-1] < 2**33
    )


def test_a_time_limit_is_a_total_and_replaces_the_stopping_rule(copy):
    before = jaxevo.resume(copy)
    run = jaxevo.resume(copy, time_limit=before.seconds + 0.05, progress=False)
    assert run.generations > 30
    assert run.seconds >= before.seconds + 0.05
    assert jaxevo.load_config(copy / "config.toml").stop.generations is None


@pytest.mark.parametrize("limits", [{}, {"generations": 5}, {"time_limit": 1e-6}])
def test_resuming_a_finished_run_changes_nothing(copy, limits):
    before = contents(copy)
    assert jaxevo.resume(copy, **limits).generations == 30
    assert contents(copy) == before


def cut(name):
    return lambda folder: os.truncate(folder / name, (folder / name).stat().st_size - 20)


def edit_config(folder):
    path = folder / "config.toml"
    path.write_text(path.read_text().replace("population = 25", "population = 26"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (cut("checkpoint.safetensors"), "checkpoint.safetensors is cut off"),
        (cut("metrics.csv"), "metrics.csv is cut off"),
        (cut("config.toml"), "config.toml .* cut off"),
        (edit_config, "population = 25, but config.toml now has 26"),
    ],
)
def test_a_damaged_folder_is_refused_and_left_as_it_is(copy, damage, message):
    damage(copy)
    before = contents(copy)
    with pytest.raises(JaxevoError, match=message):
        jaxevo.resume(copy, generations=40, progress=False)
    assert contents(copy) == before


def test_a_used_or_busy_folder_is_refused_and_left_as_it_is(copy):
    before = contents(copy)
    with pytest.raises(JaxevoError, match="already holds a run"):
        train(copy)
    with RunFolder(copy).locked(), pytest.raises(JaxevoError, match="in use by another"):
        jaxevo.resume(copy, generations=40)
    assert contents(copy) == before


def test_a_full_disk_leaves_the_last_files_whole(copy, monkeypatch):
    def full(_file):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(copy)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(JaxevoError, match=r"cannot write .* No space left"):
        jaxevo.resume(copy, generations=40, progress=False)
    assert contents(copy) == before


def test_a_run_too_large_for_memory_is_refused_before_it_starts(tmp_path, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 2**28}))
    with pytest.raises(JaxevoError, match=r"needs at least .* GiB"):
        train(tmp_path / "run", population=10**6)
    assert not (tmp_path / "run").exists()


def test_default_folders_never_collide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [train(None, 1).folder.as_posix() for _ in range(2)] == ["runs/snake", "runs/snake-2"]


def test_numbers_that_fix_no_shape_do_not_recompile(finished_run, tmp_path, monkeypatch):
    monkeypatch.setattr(Snake, "step", lambda *_: pytest.fail("traced again"))
    changes = {
        "algorithm.mutation.scale": 0.9,
        "seed": 5,
        "validation.every": 3,
        "restart_after": 0,
    }
    compiles = []

    def note(event, *_, **__):
        compiles.append(event)

    jax.monitoring.register_event_duration_secs_listener(note)
    try:
        assert train(tmp_path, 50, **changes).generations == 50
    finally:
        jax.monitoring.unregister_event_duration_listener(note)
    assert not [event for event in compiles if "backend_compile" in event]


# Generations, and a mean score that they must pass. Untrained players are far from it.
LEARNING_GOALS = {
    "cartpole": (100, 480),
    "connect-four": (60, 0.5),
    "flappy": (15, 900),
    "flappy-gl": (80, 50),
    "flappy-gl-original": (200, 5),
    "flappy-gl-qlearning": (200, 10),
    "flappy-neat": (10, 900),
    "flappy-original": (40, 30),
    "jumpers": (20, 0.6),
    "jumpers-beam": (20, 0.6),
    "jumpers-original": (60, 0.6),
    "snake-32": (20, 5),
}


# XPilot's presets have tests of their own.
@pytest.mark.parametrize("preset", [name for name in installed_presets() if "xpilot" not in name])
def test_each_preset_learns(preset, tmp_path):
    generations, score = LEARNING_GOALS.get(preset, (100, 5))
    run = jaxevo.train(
        preset, out=tmp_path, generations=generations, overrides={"devices": 1}, progress=False
    )
    sign = run.config.score_sign
    assert sign * run.champion.evaluate(50, devices=1).score_mean > sign * score


def test_a_run_folder_of_format_1_opens_and_resumes(tmp_path):
    folder = shutil.copytree(DATA / "format_1_run", tmp_path / "run")
    rows, champion = rows_without_times(folder), jaxevo.load(folder)
    assert champion.evaluate(200).win_rate > 0.8
    run = jaxevo.resume(folder, generations=len(rows) + 5, progress=False)
    assert rows_without_times(folder)[:-5] == rows
    assert run.metrics()["mean_fitness"][-1] > 0.7 * float(rows[-1]["mean_fitness"])
    assert run.history()[0].generation == 1


def test_a_removed_checkpoint_or_champion_loses_nothing(copy, finished_run):
    (copy / "checkpoint.safetensors").unlink()
    before = contents(copy)
    for limit in ({"generations": 2}, {"time_limit": 0.001}):
        with pytest.raises(JaxevoError, match="`generations` 30 or more"):
            jaxevo.resume(copy, **limit)
    assert contents(copy) == before
    jaxevo.resume(copy, progress=False)
    (copy / "champion.safetensors").unlink()
    assert_same_run(jaxevo.resume(copy, progress=False).folder, finished_run.folder)


def test_a_finished_run_needs_none_of_its_devices(copy):
    assert jaxevo.resume(copy, overrides={"devices": 64}).generations == 30


def test_a_rule_that_is_set_joins_the_limits(tmp_path):
    assert train(
        tmp_path, 30, **{"stop.score": 0, "stop.generations": 5}
    ).config.stop == jaxevo.Stop(generations=30, score=0)


def test_a_users_64_bit_mode_changes_nothing(finished_run, tmp_path):
    with jax.enable_x64():
        result = train(tmp_path).champion.evaluate(5)
    assert_same_run(tmp_path, finished_run.folder)
    assert result == finished_run.champion.evaluate(5)
