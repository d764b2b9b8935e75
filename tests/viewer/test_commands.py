import base64
import io
import shutil
import sys

import av
import numpy as np
import pygame
import pytest
from PIL import Image, ImageSequence

import jaxevo
from jaxevo.cli import main
from tests.support import DATA, TINY_SNAKE, Endless, as_set_options
from viewer import launch, theme
from viewer.charts.figures import middle_and_band
from viewer.charts.legends import labelled_groups
from viewer.games import drawing_of
from viewer.recording import Take, schedule

SNAKE = str(DATA / "format_1_run")


def watch(out, *options):
    assert main(["watch", SNAKE, "--out", str(out), "--width", "480", *options]) == 0
    return out


def opened(path):
    return Image.open(io.BytesIO(path.read_bytes()))


def difference(picture, other):
    return abs(np.asarray(picture.convert("RGB"), int) - np.asarray(other.convert("RGB"))).mean()


def test_films_run_from_the_first_picture_to_the_last(tmp_path):
    first, last = (opened(watch(tmp_path / f"{n}.png", "--step", n)) for n in ("0", "99999"))
    with Image.open(watch(tmp_path / "a film.GIF", "--seconds", "1")) as gif:
        assert gif.info["duration"] == 40
        from_gif = [frame.convert("RGB") for frame in ImageSequence.Iterator(gif)]
    with av.open(watch(tmp_path / "é.mp4", "--seconds", "1")) as mp4:
        from_mp4 = [frame.to_image() for frame in mp4.decode(video=0)]
        tags = mp4.streams.video[0].codec_context
        assert (tags.colorspace, tags.color_primaries, tags.color_trc) == (1, 1, 1)  # BT.709
    assert len(from_gif) == len(from_mp4) == 49
    assert difference(first, last) > 15
    for frames, tolerance in ((from_gif, 1), (from_mp4, 3.5)):
        assert difference(frames[0], first) < tolerance
        assert difference(frames[-1], last) < tolerance


@pytest.mark.parametrize("length", [1, 50, 40_000, 2**31 - 1])
def test_any_episode_fits_the_default_length_and_starts_at_its_own_pace(length):
    steps = schedule(length, 0.6, 0.2, Take())
    assert (steps[0], steps[1], steps[-1]) == (0, 0.6, length)
    assert len(steps) <= 200
    assert (np.diff(steps) > 0).all()
    assert np.allclose(np.diff(schedule(length, 0.5, 0.2, Take(speed=2))), 1)


def test_a_notebook_shows_an_animation(flappy_run):
    encoded = flappy_run.history()[0]._repr_html_().split("base64,")[1].removesuffix('">')
    assert Image.open(io.BytesIO(base64.b64decode(encoded))).n_frames > 25


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        (["watch", SNAKE], "no display for a window. Record instead, with --out"),
        (["play", "snake"], "no display"),
        (["plot", SNAKE], "with --out FILE.png"),
        (["train", "snake", "--watch"], "Train without --watch"),
        (["watch", SNAKE, "--out", "a.avi"], "ends in .gif, .mp4 or .png"),
        (["watch", SNAKE, "--out", "no/a.gif"], "cannot write no/a.gif"),
        (["watch", SNAKE, "--out", "a.gif", "--seconds", "0"], "--seconds: 0.0 is not valid"),
        (["watch", SNAKE, "--episode", "-1"], "episode: -1 is not valid"),
        (["watch", f"{SNAKE}/champion.safetensors", "--population"], "is not a run folder"),
        (["plot", ".", "--out", "a.png"], "is not a run folder"),
        (["plot", SNAKE, "--out", "a.gif"], "ends in .png, .svg or .pdf"),
        (["play", "flapy"], "Did you mean flappy?"),
        (["play", "flappy", "--against", SNAKE], "plays snake, not flappy"),
    ],
)
def test_a_mistake_gets_advice_and_leaves_no_file(
    command, advice, no_display, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert main(command) == 2
    assert advice in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_missing_encoder_or_drawing_is_explained(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "av", None)
    assert main(["watch", SNAKE, "--out", str(tmp_path / "a.mp4")]) == 2
    assert "pip install 'jaxevo[video]'" in capsys.readouterr().err
    with pytest.raises(jaxevo.JaxevoError, match=r"has no drawing\. Write a"):
        drawing_of(Endless())
    assert not list(tmp_path.iterdir())


def test_or_out_records_only_without_a_display(no_display, tmp_path, monkeypatch, capsys):
    command = ["watch", SNAKE, "--or-out", str(tmp_path / "a.png")]
    with monkeypatch.context() as patch:
        patch.setenv("SDL_VIDEODRIVER", "dummy")
        patch.setattr(pygame.event, "get", lambda: [pygame.event.Event(pygame.QUIT)])
        assert main(command) == 0
    assert not list(tmp_path.iterdir())
    assert main(command) == 0
    assert capsys.readouterr().out.endswith(f"saved in {tmp_path / 'a.png'}\n")


def test_train_watch_opens_the_population_of_its_own_run(tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    start = launch.subprocess.Popen
    picture = ["--out", str(tmp_path / "a.png")]
    monkeypatch.setattr(launch.subprocess, "Popen", lambda command: start(command + picture))
    options = ["--out", str(tmp_path / "run"), "--generations", "30", *as_set_options(TINY_SNAKE)]
    assert main(["train", "snake", "--watch", *options]) == 0
    assert opened(tmp_path / "a.png").size == (1280, 720)


def test_runs_that_differ_only_in_seed_share_a_curve(finished_run, tmp_path):
    folders = [shutil.copytree(finished_run.folder, tmp_path / name) for name in ("a", "b", "$c^$")]
    for folder, old, new in (
        (folders[1], "seed = 0", "seed = 1"),
        (folders[2], "elites = 4", "elites = 2"),
    ):
        (folder / "config.toml").write_text((folder / "config.toml").read_text().replace(old, new))
    assert labelled_groups(folders) == {
        "algorithm.elites = 4": folders[:2],
        "algorithm.elites = 2": folders[2:],
    }
    with (folders[2] / "metrics.csv").open("a") as file:
        file.write("31,4.5,")  # a row that is being written
    out = tmp_path / "plot.png"
    assert main(["plot", str(folders[2]), SNAKE, "--by", "steps", "--out", str(out)]) == 0
    colours = {colour[:3] for _, colour in opened(out).getcolors(2**20)}
    assert {theme.TEAL, theme.AMBER} <= colours


def test_the_band_is_the_quartiles_of_runs_that_stay_level_after_their_end():
    curves = [
        (np.arange(1, end), np.arange(1, end) * slope) for end, slope in ((3, 1), (5, 2), (5, 3))
    ]
    xs, (low, median, high) = middle_and_band(curves)
    assert (xs.tolist(), median.tolist()) == ([1, 2, 3, 4], [2, 4, 6, 8])
    assert (low[-1], high[-1]) == (5, 10)


def test_the_champions_of_a_run_end_with_its_own(finished_run):
    generations = [champion.generation for champion in launch._champions(finished_run.folder, {})]
    assert generations == sorted(set(generations))
    assert generations[-1] == jaxevo.load(finished_run.folder).generation
