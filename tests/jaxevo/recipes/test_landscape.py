import dataclasses
import functools
import json

import numpy as np
import pytest
from PIL import Image

from experiments.benchmarks.box2d import Agreement
from games_jax import Jumpers
from games_jax.native import default_platform
from jaxevo.cli import main
from jaxevo.landscape import Survey, landscape
from tests.support import DATA, EXAMPLES

BOX2D = json.loads((DATA / "box2d_landscapes.json").read_text())["landscapes"]
SCENES = EXAMPLES / "scenes"


def surveyed(name, **settings):
    return surveyed_for(default_platform(), name, **settings)


@functools.cache
def surveyed_for(platform, name, **settings):
    scene = name if name.startswith("tower") else SCENES / f"{name}.json"
    return landscape(Jumpers(scene, **settings), Survey(24, 16, devices=2))


def shares(found):
    return found.mean_height / found.undisturbed_height


@pytest.mark.usefixtures("either_schedule")
@pytest.mark.parametrize("name", BOX2D)
def test_landscapes_agree_with_box2d(name):
    theirs = np.array(BOX2D[name]["mean_height"]) / BOX2D[name]["undisturbed_height"]
    alike = Agreement.of(shares(surveyed(name)), theirs)
    assert alike.rank_correlation >= 0.87
    assert alike.mean_difference <= 0.06
    assert alike.same_verdict >= 0.92


@pytest.mark.usefixtures("either_schedule")
def test_sleep_and_early_sweeps_change_no_more_than_chaos_does():
    quick, full = surveyed("tower3"), surveyed("tower3", shortcuts=False)
    alike = Agreement.of(shares(quick), shares(full))
    assert alike.rank_correlation > 0.95
    assert alike.same_verdict > 0.97
    assert abs(np.mean(quick.mean_height - full.mean_height)) < 0.04
    np.testing.assert_array_equal(quick.first_hit < 0, full.first_hit < 0)
    np.testing.assert_allclose(
        full.mean_height[full.first_hit < 0], full.undisturbed_height, atol=1e-3
    )


@pytest.mark.usefixtures("either_schedule")
def test_a_flat_throw_hits_the_near_post_and_a_miss_does_no_damage():
    found = surveyed("tower3")
    assert set(found.first_hit[0, 8:]) == {0}
    assert found.first_hit[18, 12] == -1
    assert abs(found.damage[found.first_hit < 0]).max() < 1e-5
    assert sum(point["hits"] for point in found.weak_points) == np.sum(found.first_hit >= 0)


def test_a_shaky_hand_prefers_a_wide_valley_to_a_deep_crack():
    heights = np.full((24, 16), 4.0)
    heights[3, 3], heights[12:21, 6:13] = 0.1, 1
    hits = np.select([heights < 1, heights < 4], [7, 2], -1)
    found = dataclasses.replace(
        surveyed("tower3"), mean_height=heights, first_hit=hits, undisturbed_height=4.0
    )
    for throw, (angle, force) in (
        (found.best_throw, (3, 3)),
        (found.most_forgiving_throw, (16, 9)),
    ):
        assert throw["angle"] == pytest.approx(found.angles[angle], abs=0.16)
        assert throw["force"] == found.forces[force]
    assert found.toppled_share == 64 / 384
    assert [tuple(point.values()) for point in found.weak_points[:3]] == [
        (7, 1, 0.975),
        (2, 63, 0.75),
        (0, 0, None),
    ]


def test_the_command_prints_json_and_draws(tmp_path, capsys):
    options = ["--angles", "24", "--forces", "16", "--set", "devices=2"]
    assert main(["landscape", "tower3", *options, "--json", "--out", str(tmp_path / "a.png")]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["mean_height"] == surveyed("tower3").mean_height.tolist()
    assert (printed["angles"][::23], printed["forces"][::15]) == ([0, 1.15], [35, 110])
    with Image.open(tmp_path / "a.png") as picture:
        assert len(picture.getcolors(2**20)) > 100


def test_a_scene_that_falls_unaided_is_reported_and_falls(tmp_path, capsys):
    floating = {"bodies": [{"shape": "box", "position": [50, 9], "size": [1, 1]}]}
    (tmp_path / "a.json").write_text(json.dumps(floating))
    with pytest.warns(UserWarning, match=r"falls unaided.*bodies\[0\] moves 8.5"):
        assert (
            main(
                ["landscape", str(tmp_path / "a.json"), "--angles", "1", "--forces", "1", "--json"]
            )
            == 0
        )
    assert json.loads(capsys.readouterr().out)["mean_height"] == [[pytest.approx(0.5, abs=0.011)]]


@pytest.mark.usefixtures("either_schedule")
def test_running_out_of_contact_slots_is_an_error(capsys):
    assert main(["landscape", "tower2", "--angles", "4", "--set", "game.contact_slots=8"]) == 2
    assert "Raise game.contact_slots" in capsys.readouterr().err


def test_every_hit_of_a_small_fast_bird_on_a_pile_of_planks_is_seen():
    planks = [
        {"shape": "box", "position": [20, 0.1 + 0.2 * n], "size": [3, 0.2]} for n in range(20)
    ]
    bird = {"radius": 0.1, "density": 125, "restitution": 0.8}
    found = landscape(Jumpers({"bodies": planks, "bird": bird}), Survey(24, 8, devices=2))
    assert (found.damage > 0.1).any()
    assert abs(found.damage[found.first_hit < 0]).max() < 0.001
