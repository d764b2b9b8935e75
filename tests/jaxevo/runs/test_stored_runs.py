"""Folders that the first release wrote. Never make them again: later versions must open these."""

import contextlib
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import jaxevo
from jaxevo.algorithms.algorithm import ArchiveAlgorithm
from tests.support import DATA, contents, rows_without_times

RUNS, PROJECT = DATA / "format_1_runs.zip", DATA / "format_1_project.zip"
BUILT_IN, OWN = (
    json.loads(zipfile.Path(archive, "expected.json").read_text()) for archive in (RUNS, PROJECT)
)


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """The project's runs name its files by where they lay when it was made, which is gone."""
    shutil.unpack_archive(RUNS, tmp_path / "stored")
    shutil.unpack_archive(PROJECT, tmp_path / "project")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "stored"


def figures_of(run):
    return run.generations, run.steps, run.champion.validation_score, run.champion.genome.sum()


def assert_trains_on(folder, go_on=jaxevo.resume):
    rows, history = rows_without_times(folder), jaxevo.load_run(folder).metrics()["generation"]
    run = go_on(folder, generations=len(rows) + 2, progress=False)
    assert rows_without_times(folder)[:-2] == rows
    assert run.generations == run.last_generation().number == len(history) + 2
    np.testing.assert_array_equal(run.history()[-1].genome, run.champion.genome)
    assert "format = 2" in (folder / "config.toml").read_text()
    assert go_on(folder, progress=False).steps == run.steps
    return run


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_run_of_each_game_policy_and_algorithm_opens_whole_and_trains_on(name, stored):
    notice = pytest.warns(UserWarning, match="version 1 of xpilot's rules, and plays by .* 2")
    with notice if "xpilot" in name else contextlib.nullcontext():
        before, run = contents(stored / name), jaxevo.resume(stored / name)
        assert contents(stored / name) == before
        np.testing.assert_allclose(figures_of(run), BUILT_IN[name], rtol=1e-5)
        assert len(run.metrics()["steps"]) == run.last_generation().number == run.generations
        last = run.history()[-1]
        assert last.validation_score == run.champion.validation_score
        np.testing.assert_array_equal(last.genome, run.champion.genome)
    further = assert_trains_on(stored / name)
    if "xpilot" not in name:
        sign = run.config.score_sign
        assert sign * further.champion.validation_score >= sign * last.validation_score - 1e-4
    if isinstance(run.config.algorithm, ArchiveAlgorithm):
        assert len(further.archive().genomes) > 0


def test_a_champion_of_earlier_rules_plays_by_todays(stored):
    with pytest.warns(UserWarning, match="plays by those of version 2"):
        assert jaxevo.load(stored / "xpilot-attack").evaluate(2).steps > 100


@pytest.mark.filterwarnings("ignore:.*cannot trace")
@pytest.mark.parametrize("name", sorted(OWN.keys() - {"script"}))
def test_a_run_with_its_own_code_finds_that_in_its_moved_project(name, stored):
    folder = Path("project/runs", name)
    np.testing.assert_allclose(figures_of(jaxevo.load_run(folder)), OWN[name], rtol=1e-5)
    run = assert_trains_on(folder)
    assert "/tmp/project" not in (folder / "config.toml").read_text()
    if run.config.problem:
        assert run.champion.validation_score <= OWN[name][2] * 1.0001


def test_a_run_of_a_scripts_function_goes_on_with_that_function_alone(stored):
    network, folder = jaxevo.MLP(2, 2, 1), Path("project/runs/script")

    def go_on(folder, offset=0, **options):
        def fitness(key, genome):
            return offset - (network(genome, np.ones(2)) ** 2).sum()

        return jaxevo.evolve(fitness, network, out=folder, resume=True, **options)

    with pytest.raises(jaxevo.JaxevoError, match="it has changed"):
        go_on(folder, offset=5, generations=9)
    assert assert_trains_on(folder, go_on).champion.policy == network


@pytest.mark.parametrize(
    ("file", "out"),
    [("stored/sweep.toml", "stored/sweep"), ("project/sweep.toml", "project/runs/sweep")],
)
def test_a_sweep_folder_opens_and_makes_a_lost_trial_good(file, out, stored):
    result = jaxevo.sweep(file, out=out)
    assert "failed" not in [row["status"] for row in result.trials]
    assert result.run(result.winner["trial"]).champion.generation > 0
    best = Path(out, result.trials[result.winner["trial"]]["folder"])
    (best / "champion.safetensors").unlink(), Path(out, "winner.json").unlink()
    again = jaxevo.sweep(file, out=out, plot=False, progress=False)
    assert (again.winner["trial"], again.failures) == (result.winner["trial"], [])


@pytest.fixture
def unusual(tmp_path, monkeypatch):
    """These have settings that are now refused, or a function whose values have changed."""
    shutil.unpack_archive(DATA / "format_1_unusual.zip", tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("ignore:.*JAX cannot trace")
@pytest.mark.parametrize(
    "name", ["ga_copies", "policy_scales", "treeb", "ours", "guarded", "catch"]
)
def test_a_run_that_could_not_be_started_today_opens_and_trains_on(name, unusual):
    run = jaxevo.load_run(f"runs/{name}")
    assert run.history()[-1].validation_score == pytest.approx(run.champion.validation_score)
    assert_trains_on(run.folder)


def test_a_sweep_with_a_setting_that_had_no_effect_goes_on(unusual):
    Path("out_a/winner.json").unlink()
    result = jaxevo.sweep("a.toml", out="out_a", plot=False, progress=False)
    assert (len(result.ranking), result.failures) == (2, [])
