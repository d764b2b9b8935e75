"""Folders that the first release wrote. Never make them again: later versions must open these."""

import json
import shutil
import zipfile

import numpy as np
import pytest

import jaxevo
from tests.support import DATA

ARCHIVE = DATA / "format_1_runs.zip"
with zipfile.ZipFile(ARCHIVE) as archive:
    EXPECTED = json.loads(archive.read("expected.json"))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    shutil.unpack_archive(ARCHIVE, folder := tmp_path_factory.mktemp("stored"))
    return folder


@pytest.mark.parametrize("name", EXPECTED)
def test_a_run_of_each_game_policy_and_algorithm_opens_whole(name, stored):
    run = jaxevo.resume(stored / name)  # it has finished, so this only reads the checkpoint
    found = run.generations, run.steps, run.champion.validation_score, run.champion.genome.sum()
    np.testing.assert_allclose(found, EXPECTED[name], rtol=1e-5)
    assert len(run.metrics()["steps"]) == run.last_generation().number == run.generations
    np.testing.assert_array_equal(run.history()[-1].genome, run.champion.genome)
    if hasattr(run.config.algorithm, "trait_names"):
        assert len(run.archive().genomes) > 0


def test_a_sweep_folder_opens(stored):
    result = jaxevo.sweep(stored / "sweep.toml", out=stored / "sweep")
    assert [row["status"] for row in result.trials] == ["done"] * 2
    assert result.run(result.winner["trial"]).generations == 2
