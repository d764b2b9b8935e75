"""Learning curves: their bands, legends and options."""

import re
import shutil

import matplotlib
import numpy as np
import pytest
from PIL import Image

import jaxevo
from jaxevo.cli import main
from jaxevo.sweeps.ranking import Estimate
from tests.support import DATA
from viewer import theme
from viewer.charts.figures import middle_and_band
from viewer.charts.glimpses import live_curve
from viewer.charts.legends import labelled_groups

SNAKE = DATA / "format_1_run"


def changed(run, folder, *replacements):
    config = shutil.copytree(run.folder, folder) / "config.toml"
    text = config.read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    config.write_text(text)
    return folder


def test_an_interval_is_that_of_the_seeds_at_each_generation():
    seeds = np.random.default_rng(0).normal(size=(12, 3)) + np.array([0, 5, 10])
    seeds[0, 0] = -np.inf
    _, (low, middle, high) = middle_and_band([(np.arange(1, 4), y) for y in seeds], "interval")
    assert np.isnan(middle[0])
    assert middle[1:] == pytest.approx(np.sort(seeds, axis=0)[3:9, 1:].mean(axis=0))
    _, *ends = Estimate.of(seeds[:, 2])
    assert [low[2], high[2]] == pytest.approx(ends, abs=0.1)


def test_a_legend_names_a_part_and_not_the_settings_that_come_with_it(finished_run, tmp_path):
    other = ('name = "ga"', 'name = "other"\nsigma = 2'), ("elites = 4\n", "")
    folders = [changed(finished_run, tmp_path / "a"), changed(finished_run, tmp_path / "b", *other)]
    assert list(labelled_groups(folders)) == ["algorithm.name = ga", "algorithm.name = other"]


def test_a_figure_for_a_paper(finished_run, tmp_path):
    options = {"labels": "$GA^$", "log": "xy", "size": (3.4, 2.5), "theme": "light"}
    figure = finished_run.plot("steps", panels="best_score", **options)
    (axes,) = figure.axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("steps", "best score in\ntraining")
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert figure.get_size_inches().tolist() == [3.4, 2.5]
    assert figure.legends[0].get_texts()[0].get_text() == "$GA^$"
    figure.savefig(tmp_path / "a.pdf")
    assert b"/Type3" not in (tmp_path / "a.pdf").read_bytes()
    assert theme.BACKGROUND != (255, 255, 255)

    command = "--theme light --panels best_fitness mean_fitness --size 5 2 --band interval"
    assert main(["plot", str(SNAKE), *command.split(), "--out", str(tmp_path / "a.png")]) == 0
    with Image.open(tmp_path / "a.png") as picture:
        assert (picture.size, picture.getpixel((0, 0))[:3]) == ((1000, 400), (255, 255, 255))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"panels": "best_scor"}, "Did you mean best_score"),
        ({"labels": ["a", "b"]}, "one for each curve"),
        ({"panels": "non_finite", "log": "y"}, "never above 0"),
        ({"theme": "pink"}, "choose from dark, light"),
        ({"size": (0, 3)}, "size: "),
        ({"by": "days"}, "choose from generation"),
    ],
)
def test_a_slip_is_explained(finished_run, options, words):
    with pytest.raises(jaxevo.JaxevoError, match=words):
        finished_run.plot(**options)


def test_an_archive_refuses_the_options_of_curves(capsys):
    assert main(["plot", str(SNAKE), "--archive", "--by", "steps"]) == 2
    assert "--by is for learning curves" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--set game.name=snake", "--set is for --archive"),
        ("--archive --set game.size=8", "--set game.size: a plot takes only"),
    ],
)
def test_a_setting_that_a_plot_would_not_use_is_refused(options, words, tmp_path, capsys):
    assert main(["plot", str(SNAKE), *options.split(), "--out", str(tmp_path / "a.png")]) == 2
    assert words in capsys.readouterr().err


@pytest.mark.parametrize("is_constrained", [False, True])
def test_only_a_run_with_constraints_has_infeasible_individuals(is_constrained, tmp_path):
    options = {"algorithm": "random_search", "population": 10, "generations": 1, "progress": False}
    if is_constrained:
        options["constraints"] = lambda x: x[0]
    function = (lambda x: x[0]) if is_constrained else (lambda x: -1e30 * (1 + x[0] ** 2))
    run = jaxevo.evolve(function, 2, out=tmp_path, **options)
    generation = run.last_generation()
    broken = is_constrained & (generation.genomes[:, 0] > 0)
    assert broken.any() == is_constrained
    np.testing.assert_array_equal(generation.infeasible, broken)
    html = generation._repr_html_()
    assert f"<tr><td>1</td><td>{generation.fitness.argmax()}</td>" in html
    assert html.count("<td>infeasible</td>") == broken.sum()
    assert len(generation.plot().axes[0].lines[0].get_ydata()) == 10 - broken.sum()


def test_runs_of_one_seed_or_of_other_code_are_not_taken_for_seeds_of_one_curve(tmp_path):
    def evolved(function, name, seed):
        options = {"algorithm": "random_search", "generations": 1, "progress": False}
        return jaxevo.evolve(function, 2, out=tmp_path / name, seed=seed, **options).folder

    first, other = evolved(lambda x: x.sum(), "a", 0), evolved(lambda x: x.max(), "b", 1)
    again = shutil.copytree(first, tmp_path / "c")
    assert labelled_groups([first, other, again]) == {"a": [first], "b": [other], "c": [again]}


def test_maths_can_be_written_on_a_figure(finished_run, tmp_path):
    figure = finished_run.plot(panels="best_score")
    figure.axes[0].set(yscale="log", ylabel=r"$\sigma$")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(tmp_path / "a.svg")
    text = (tmp_path / "a.svg").read_text("utf-8")
    assert not re.search(r"<text[^>]*>\$", text)
    assert ">\N{GREEK SMALL LETTER SIGMA}<" in text


def test_a_score_near_the_largest_float_leaves_a_gap():
    figure = live_curve([1, 2, 3], {"mean": [1.7e308, 0.0, 1.0]})
    assert figure._repr_png_()
    np.testing.assert_array_equal(figure.axes[0].lines[0].get_ydata(), [np.nan, 0, 1])


def test_curves_differ_in_style_once_the_colours_run_out(finished_run, tmp_path):
    folders = [shutil.copytree(finished_run.folder, tmp_path / str(n)) for n in range(12)]
    figure = jaxevo.plot(*folders, panels="best_score")
    curves, legend = (
        [(line.get_color(), line.get_linestyle()) for line in lines]
        for lines in (figure.axes[0].lines, figure.legends[0].get_lines())
    )
    assert curves == legend
    assert len(set(curves)) == 12
