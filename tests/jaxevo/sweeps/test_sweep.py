import csv
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
import tomli_w
from PIL import Image
from scipy import stats

import jaxevo
from jaxevo import JaxevoError
from jaxevo.cli import main
from jaxevo.evaluation import Layout, evaluate, gpu_layout
from jaxevo.evaluation.pooling import PooledProblem
from jaxevo.policies import MLP
from jaxevo.storage import locked
from jaxevo.training.compiled.programs import Program
from tests.support import TINY_SNAKE, Countdown, assert_same_run, keys, wait_until

SWEEP = {
    "preset": "cartpole",
    "seeds": 3,
    "generations": 12,
    "test_episodes": 10,
    "set": {"population": 20, "validation.episodes": 6, "validation.every": 4},
    "grid": {"algorithm.mutation.scale": [0.0, 0.5], "policy.start_scale": [1.0, 2.0]},
}
FITNESS = "def fitness(key, x):\n    assert len(x) != 3, 'unlucky'\n    return (x**2).sum()"
OWN = 'population = 10\n[problem]\nfunction = "fit.py:fitness"\ngenes = 2\nminimise = true'
pytestmark = pytest.mark.usefixtures("in_a_folder_of_its_own")


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    return jaxevo.sweep(SWEEP, out=tmp_path_factory.mktemp("swept"), progress=False)


def snapshot(folder):
    return {file: file.stat().st_mtime_ns for file in Path(folder).rglob("*") if file.is_file()}


def without_times(result):
    return [row | {"seconds": None} for row in result.trials]


def own_sweep(table, fitness=FITNESS):
    Path("fit.py").write_text(fitness)
    Path("own.toml").write_text(OWN)
    Path("s.toml").write_text(tomli_w.dumps({"config": "own.toml", "generations": 8} | table))
    return "s.toml"


def test_a_trial_is_the_run_that_train_makes_of_its_config(swept):
    for row in swept.trials[4::5]:
        trial = swept.folder / row["folder"]
        run = jaxevo.train(trial / "config.toml", out=str(row["trial"]), progress=False)
        assert_same_run(trial, run.folder)
        assert (run.config.seed, run.config.algorithm.mutation.scale, run.steps) == (
            row["seed"],
            row["algorithm.mutation.scale"],
            row["steps"],
        )
        assert run.champion.validation_score == row["champion_score"]
        assert swept.run(row["trial"]).config == run.config


def test_the_files_rank_the_settings_and_test_the_winner(swept):
    with (swept.folder / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    scores = np.array([row["champion_score"] for row in rows], float).reshape(4, 3)
    means = stats.trim_mean(scores, 0.25, axis=1)
    assert [row["iqm"] for row in swept.ranking] == pytest.approx(sorted(means, reverse=True))
    winner = json.loads((swept.folder / "winner.json").read_text())
    assert means[winner["setting"]] == means.max()
    champion = jaxevo.load(swept.folder)
    assert champion.validation_score == scores[winner["setting"]].max()
    assert winner["test"]["champion"] == champion.evaluate(10, seed=winner["seed"]).score_mean
    assert len(Image.open(swept.folder / "effects.png").getcolors(2**20)) > 50
    assert main(["plot", str(swept.folder), "--out", "curves.png"]) == 0


def test_a_finished_sweep_is_left_as_it_is(swept):
    before = snapshot(swept.folder)
    assert jaxevo.sweep(SWEEP, out=swept.folder) == swept
    assert snapshot(swept.folder) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seeds": 4}, "seeds was 3, and is now 4"),
        (
            {"grid": {"algorithm.mutation.scale": [0.0]}},
            r"scale was \[0.0, 0.5\], and is now \[0.0",
        ),
        ({"preset": "flappy"}, "game.name was cartpole, and is now flappy"),
    ],
)
def test_a_changed_sweep_is_explained(swept, change, message):
    before = snapshot(swept.folder)
    with pytest.raises(JaxevoError, match=message):
        jaxevo.sweep(SWEEP | change, out=swept.folder)
    assert snapshot(swept.folder) == before


def test_other_work_is_not_overwritten(swept, finished_run):
    with pytest.raises(JaxevoError, match="not a sweep's folder"):
        jaxevo.sweep(SWEEP, out=finished_run.folder)
    with locked(Path()), pytest.raises(JaxevoError, match="in use"):
        jaxevo.sweep(SWEEP, out=".")
    with pytest.raises(JaxevoError, match="sweep's folder"):
        jaxevo.resume(swept.folder)


def test_a_lost_journal_and_a_lost_trial_are_made_good(swept):
    shutil.copytree(swept.folder, "copy")
    lines = Path("copy/journal.jsonl").read_bytes().splitlines()
    Path("copy/journal.jsonl").write_bytes(b"\n".join(lines[:9])[:-5])
    shutil.rmtree(Path("copy", swept.trials[json.loads(lines[-1])[1]]["folder"]))
    shutil.rmtree(Path("copy", swept.trials[swept.winner["trial"]]["folder"]), ignore_errors=True)
    again = jaxevo.sweep(SWEEP, out="copy", progress=False)
    assert (without_times(again), again.winner) == (without_times(swept), swept.winner)


def test_trials_side_by_side_give_the_same_results_up_to_rounding():
    # Snake's rules are in whole numbers. CartPole's would turn a last bit into another episode.
    settings = {key: value for key, value in TINY_SNAKE.items() if key != "devices"}
    grid = {"algorithm.mutation.scale": [0.0, 0.5]}
    sweep = SWEEP | {"preset": "snake", "set": settings, "grid": grid, "test_episodes": 0}
    alone, together = (
        jaxevo.sweep(sweep | {"side_by_side": width}, out=str(width), plot=False, progress=False)
        for width in (1, 2)
    )
    for ours, theirs in zip(without_times(together), without_times(alone), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize("layout", [Layout(), gpu_layout(MLP(1, 2), lanes=16)])
def test_pooled_runs_play_what_is_wanted_and_nothing_else(layout):
    policy, longest, is_wanted = MLP(1, 2), np.array([5, 50, 20]), np.array([True, False, True])
    genomes, episodes = jax.vmap(jax.vmap(policy.init))(keys(3, 7)), keys(3, 2, seed=1)

    def play(game, genomes, episodes, is_wanted):
        problem = PooledProblem(game, policy, layout, is_wanted=is_wanted)
        return problem.play(game, policy, genomes, episodes, layout)

    pooled = jax.vmap(play)(Countdown(longest), genomes, episodes, is_wanted)
    for run in range(3):
        alone = evaluate(Countdown(int(longest[run])), policy, genomes[run], episodes[run])
        np.testing.assert_array_equal(pooled.steps[run], is_wanted[run] * alone.steps)
        np.testing.assert_array_equal(pooled.score[run], is_wanted[run] * alone.score)


def test_halving_drops_weak_settings_and_each_shape_compiles_once(monkeypatch):
    compilations, trace = [], Program.trace
    monkeypatch.setattr(Program, "trace", lambda self: compilations.append(1) or trace(self))
    grid = {"algorithm.mutation.scale": [0.0, 0.2, 0.3, 30], "problem.genes": [7, 40]}
    file = own_sweep({"seeds": 2, "grid": grid, "halving": {"rungs": 3}})
    result = jaxevo.sweep(file, out="out", progress=False)
    assert len(compilations) == 2
    ends = [(row["generations"], row["status"]) for row in result.trials]
    assert sorted(ends) == [(2, "dropped")] * 8 + [(4, "dropped")] * 4 + [(8, "done")] * 4
    assert {row["problem.genes"] for row in result.trials if row["generations"] > 2} == {7}
    assert result.ranking[0]["iqm"] <= result.ranking[1]["iqm"]  # the function is a cost
    best = Path("out", result.trials[result.winner["trial"]]["folder"])
    assert_same_run(best, jaxevo.train(best / "config.toml", out="whole", progress=False).folder)
    assert result.winner["test"]["champion"] == pytest.approx((jaxevo.load(best).genome ** 2).sum())


def test_a_failed_trial_is_recorded_and_the_rest_go_on(capsys):
    file = own_sweep({"grid": {"problem.genes": [3, 2]}})
    assert main(["sweep", file, "--out", "out"]) == 1
    assert "fit.py, line 2: AssertionError: unlucky" in capsys.readouterr().out
    with Path("out/results.csv").open() as results:
        failed, done = csv.DictReader(results)
    assert (failed["status"], failed["champion_score"], done["status"]) == ("failed", "", "done")
    assert "unlucky" in failed["reason"]
    Path("fit.py").write_text(FITNESS.replace("3", "4"))
    with pytest.raises(JaxevoError, match=r"fit\.py has been edited"):
        jaxevo.sweep(file, out="out")


def test_a_retry_that_changes_the_ranking_keeps_what_was_trained():
    fitness = "import os\ndef fitness(key, x):\n    assert len(x) > 2 or os.path.exists('ok')\n"
    sweep = {"grid": {"problem.genes": [2, 30]}, "halving": {"rungs": 2}}
    file = own_sweep(sweep, fitness + "    return (x**2).sum()")
    for expected in (["failed", "done"], ["done", "done"]):
        result = jaxevo.sweep(file, out="out", plot=False, progress=False)
        assert [row["status"] for row in result.trials] == expected
        Path("ok").touch()


def test_an_edit_is_noticed_in_either_of_two_files_of_one_name():
    for folder in map(Path, "ab"):
        folder.mkdir()
        (folder / "fit.py").write_text(FITNESS)
    file = own_sweep({"grid": {"problem.function": ["a/fit.py:fitness", "b/fit.py:fitness"]}})
    jaxevo.sweep(file, out="out", plot=False, progress=False)
    Path("a/fit.py").write_text(FITNESS + " + 1")
    with pytest.raises(JaxevoError, match=r"a/fit\.py has been edited"):
        jaxevo.sweep(file, out="out")


def test_a_failure_in_a_function_that_python_calls_stays_with_its_trial():
    fitness = "def fitness(key, x):\n    assert float(abs(x).max()) < 1000\n    return x[0]"
    file = own_sweep({"seeds": 2, "grid": {"algorithm.mutation.scale": [1e9, 0.1]}}, fitness)
    with pytest.warns(UserWarning, match="slower"):
        result = jaxevo.sweep(file, out="out", devices=2, plot=False, progress=False)
    assert [row["status"] for row in result.trials] == ["failed", "failed", "done", "done"]


def test_python_may_sweep_paths_arrays_and_components():
    own_sweep({})
    start = jaxevo.train("own.toml", out="start", generations=1, progress=False).folder
    grid = {"start_from": [start], "episodes": np.array([1]), "algorithm": [jaxevo.GA(elites=1)]}
    sweep = {"config": "own.toml", "generations": 2, "grid": grid}
    result = jaxevo.sweep(sweep, out="out", progress=False)
    assert (result.winner["values"]["start_from"], result.winner["values"]["episodes"]) == (
        "start",
        1,
    )
    assert result.run(0).config.algorithm.elites == 1
    assert jaxevo.sweep(sweep, out="out").winner == result.winner


def test_a_users_text_does_not_become_a_formula():
    Path("=cmd.py").write_text(FITNESS)
    functions = ["=cmd.py:fitness"]
    grid = {"problem.function": functions, "stop.score": [-1.5]}
    jaxevo.sweep(own_sweep({"grid": grid}), out="out", plot=False, progress=False)
    for name in ("results.csv", "ranking.csv"):
        (row,) = csv.DictReader(Path("out", name).read_text().splitlines())
        assert (row["problem.function"], row["stop.score"]) == ("'=cmd.py:fitness", "-1.5")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_sweep_goes_on_and_repeats_no_finished_trial(number):
    file = own_sweep({"seeds": 24, "generations": 3000, "set": {"checkpoint_seconds": 0}})
    command = [sys.executable, "-m", "jaxevo", "sweep", file, "--out", "out"]
    journal = Path("out/journal.jsonl")
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: journal.exists() and journal.read_bytes().count(b"]") >= 3)
        process.send_signal(number)
    assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
    finished = [json.loads(line)[1] for line in journal.read_text().splitlines()[1:]]
    before = [snapshot(f"out/trials/0-seed{seed}") for seed in finished]
    resumed = jaxevo.sweep(file, out="out", plot=False, progress=False)
    assert len(finished) < 24
    assert [snapshot(f"out/trials/0-seed{seed}") for seed in finished] == before
    for row in jaxevo.sweep(file, out="whole", plot=False, progress=False).trials:
        assert_same_run(resumed.folder / row["folder"], Path("whole", row["folder"]))


def test_another_sweep_deletes_nothing_even_when_the_checkpoints_are_gone(swept):
    shutil.copytree(swept.folder, "copy")
    for file in Path("copy").glob("trials/*/checkpoint.safetensors"):
        file.unlink()
    before = snapshot("copy")
    with pytest.raises(JaxevoError, match="the sweep has changed"):
        jaxevo.sweep(SWEEP | {"seeds": 1}, out="copy")
    assert snapshot("copy") == before


def test_a_mended_sweep_takes_the_place_of_one_that_only_failed_but_not_of_notes():
    assert main(["sweep", own_sweep({"set": {"problem.genes": 3}}), "--out", "out"]) == 1
    shutil.copytree("out", "noted")
    Path("noted/trials/0-seed0").mkdir(parents=True, exist_ok=True)
    Path("noted/trials/0-seed0/notes.txt").write_text("mine")
    assert main(["sweep", own_sweep({}), "--out", "out"]) == 0
    assert main(["sweep", "s.toml", "--out", "noted"]) == 2
    assert Path("noted/trials/0-seed0/notes.txt").read_text() == "mine"


def test_a_setting_does_not_win_on_the_few_seeds_that_did_not_fail():
    fitness = "def fitness(key, x):\n    assert len(x) > 1 or x[0] > 0.5\n    return len(x)"
    sweep = {"seeds": 12, "generations": 1, "set": {"population": 1, "problem.traced": False}}
    file = own_sweep(sweep | {"grid": {"problem.genes": [1, 2]}}, fitness)
    reliable, flaky = jaxevo.sweep(file, out="out", plot=False, progress=False).ranking
    assert (reliable["iqm"], reliable["failed"], flaky["iqm"]) == (2, 0, 1)
    assert flaky["failed"] == 12 - flaky["seeds"] > 3


def test_a_rung_is_judged_on_its_last_generation():
    settings = TINY_SNAKE | {"validation.every": 1000, "restart_after": 0}
    sweep = {"preset": "snake", "generations": 62, "set": settings, "halving": {"rungs": 2}}
    grid = {"algorithm.mutation.scale": [0.3, 0.31]}
    result = jaxevo.sweep(sweep | {"grid": grid}, out="out", plot=False, progress=False)
    (dropped,) = (row for row in result.trials if row["status"] == "dropped")
    folder = Path("out", dropped["folder"])
    alone = jaxevo.train(folder / "config.toml", overrides={"validation.every": 31}, progress=False)
    assert (dropped["generations"], dropped["champion_score"]) == (
        31,
        alone.champion.validation_score,
    )


def test_a_sweeps_curves_are_named_by_their_settings(swept):
    labels = [text.get_text() for text in swept.plot().legends[0].get_texts()]
    best = swept.ranking[0]
    assert len(labels) == 4
    assert labels[0].startswith(f"algorithm.mutation.scale = {best['algorithm.mutation.scale']}, ")
