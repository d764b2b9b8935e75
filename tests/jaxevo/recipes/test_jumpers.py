import csv

import numpy as np
import pytest
from scipy import stats

import jaxevo
from experiments.reproduce.jumpers import BOX2D_CLIMBS, climbs_from_box2d_starts
from tests.support import assert_same_run, contents


def train(preset, out, settings=None, **options):
    overrides = {"devices": 1} | (settings or {})
    return jaxevo.train(preset, out=out, overrides=overrides, progress=False, **options)


def test_hill_climbing_matches_box2d_from_the_same_starts():
    for ours, name in zip(
        climbs_from_box2d_starts(100), ("final_height", "simulations"), strict=True
    ):
        differences = ours - BOX2D_CLIMBS[name]
        assert abs(differences.mean()) < 2 * BOX2D_CLIMBS[name].std() / 10


def test_the_original_logs_every_throw_and_stops_at_a_local_optimum(tmp_path):
    run = train("jumpers-original", tmp_path / "whole", seed=3)
    with (run.folder / "tries.csv").open() as file:
        tries = np.array([[float(cell) for cell in row.values()] for row in csv.DictReader(file)])
    assert len(tries) == run.steps / 420
    assert (
        np.float32(tries[:, 3].min())
        == run.champion.validation_score
        == np.float32(run.metrics()["best_score"].min())
    )
    last = tries[tries[:, 0] == run.generations]
    steps = (last[:, 1:3] - list(run.champion.constants.values())) / [0.01, 2]
    np.testing.assert_allclose(steps, [[-1, 0], [1, 0], [0, -1], [0, 1]], atol=1e-3)

    before = contents(run.folder)
    jaxevo.resume(run.folder, progress=False)
    assert contents(run.folder) == before
    train("jumpers-original", tmp_path / "parts", seed=3, generations=1)
    with (tmp_path / "parts" / "tries.csv").open("a") as file:
        file.write("2,0.1,50,1,-1\n2,0.")  # as a killed run may leave it
    parts = jaxevo.resume(tmp_path / "parts", generations=run.generations, progress=False)
    assert_same_run(parts.folder, run.folder)
    assert contents(parts.folder)["tries.csv"] == before["tries.csv"]


def test_without_its_stopping_rule_a_climb_restarts_and_keeps_its_best(tmp_path):
    metrics = train("jumpers-original", tmp_path, generations=40).metrics()
    assert metrics["restarts"][-1] > 5
    np.testing.assert_array_equal(
        metrics["champion_score"], np.minimum.accumulate(metrics["best_score"])
    )


def test_two_hundred_throws_come_near_box2ds_lowest_score(tmp_path):
    runs = [train("jumpers", tmp_path / str(seed), seed=seed) for seed in range(40)]
    assert {run.steps for run in runs} == {200 * 420}
    near = sum(run.champion.validation_score <= 1.1 * 0.404 for run in runs)
    assert stats.binomtest(near, len(runs), 0.9, alternative="less").pvalue > 0.05


def test_a_lower_target_score_ends_a_run(tmp_path):
    metrics = train("jumpers", tmp_path, {"stop.score": 0.6}).metrics()
    assert metrics["champion_score"][-1] <= 0.6 < metrics["champion_score"][:-1].min(initial=1)


def test_two_birds_destroy_two_pigs_that_one_cannot_reach(tmp_path):
    pigs = [
        {"shape": "circle", "role": "pig", "position": [x, 0.5], "radius": 0.5} for x in (6, 20)
    ]
    scene = {
        "steps": 120,
        "bodies": pigs,
        "bird": {"position": [13, 2]},
        "launch": {"angle_range": [0, 3.14]},
    }
    settings = {"game.scene": scene, "game.objective": "pigs", "game.birds": 2, "population": 50}
    champion = train("jumpers", tmp_path, settings).champion
    assert (champion.validation_score, champion.validation_win_rate) == (0, 1)
    angles = sorted(champion.constants[f"angle_{bird}"] for bird in (1, 2))
    assert angles[0] < np.pi / 2 < angles[1]
    assert champion.replay().at(120).state.score == 1


def test_a_run_that_lacks_contact_slots_stops_with_an_error(tmp_path):
    with pytest.raises(jaxevo.JaxevoError, match=r"Raise game\.contact_slots"):
        train("jumpers", tmp_path, {"game.scene": "tower2", "game.contact_slots": 8})
