import re
import shutil
import tomllib
from pathlib import Path

import pytest

import jaxevo
from jaxevo import Config, algorithms, load, load_config, operators, policies
from jaxevo.cli import main
from jaxevo.config.tables import dotted_keys
from jaxevo.sweeps.design import read_design
from tests.support import EXAMPLES

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_python_examples_run_and_learn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert names["run"].champion.validation_score > 20
    assert names["scores"][-1] > 2 * names["scores"][0]


def test_the_examples_of_your_own_problem_run_and_learn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks("your-own.md", "python")), names)
    assert names["valley"].champion.validation_score < 1e-6
    assert (names["run"].generations, names["run"].champion.validation_score > -0.01) == (100, True)
    assert next((tmp_path / "logs").iterdir()).read_bytes().count(b"champion") == 10


def test_the_examples_of_extending_run_and_learn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("extending.md", "python")), names := {})
    assert (names["run"].generations, len(names["result"].trials)) == (20, 2)
    assert names["bowl"].best == pytest.approx([1] * 5, abs=0.02)
    assert names["adapted"].champion.validation_score < 1e-4
    shutil.copy(EXAMPLES / "cross_entropy.py", ".")
    for line in "".join(blocks("extending.md", "sh")).splitlines():
        assert main(line.split()[1:]) == 0
    assert load("runs/cem").validation_score > 400


def test_the_tutorial_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scales.toml").write_text(*blocks("tutorial.md", "toml"))
    for line in "".join(blocks("tutorial.md", "sh")).splitlines():
        assert main(line.split()[1:]) == 0
    assert load("runs/first").validation_score > 30


def test_the_sweep_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grid, drawn = blocks("sweeps.md", "toml")
    Path("sweep.toml").write_text(grid)
    exec(*blocks("sweeps.md", "python"), names := {})
    assert len(names["result"].trials) == 48
    assert len(read_design(tomllib.loads(drawn)).settings) == 24


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [DOCS.parent / "README.md", *DOCS.rglob("*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), page
            headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else [""]
            assert anchor in [
                re.sub("[^\\w -]", "", h.lower()).replace(" ", "-") for h in headings
            ], page


def test_the_example_config_is_valid(tmp_path):
    (example,) = blocks("configuration.md", "toml")
    (tmp_path / "example.toml").write_text(example)
    assert load_config(tmp_path / "example.toml").population == tomllib.loads(example)["population"]


def test_every_setting_is_documented():
    text = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    assert not [key for key in dotted_keys(Config) if f"{key.rpartition('.')[2]}`" not in text]


def test_the_page_on_two_players_learns_nim(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("two-players.md", "python")), names := {})
    assert names["run"].champion.evaluate().win_rate > 0.9
    assert names["table"].elo[-2] > names["table"].elo[-1]


def test_the_networks_page_trains_an_equinox_module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("networks.md", "python")), names := {})
    assert names["trained"].layers[0].weight.shape == (8, 4)
    assert names["champion"].validation_score > 100


def test_the_page_on_neat_solves_xor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(*blocks("neat.md", "python"), names := {})
    assert names["run"].champion.validation_score > -0.1


@pytest.mark.filterwarnings("ignore:.*cannot trace")
def test_the_page_on_functions_finds_the_lightest_gear(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(*blocks("functions.md", "python"), names := {})
    assert names["run"].best == {
        "teeth": 12,
        "width": pytest.approx(50 / 12, 0.01),
        "metal": "steel",
    }
    Path("gear.toml").write_text(*blocks("functions.md", "toml"))
    assert load_config("gear.toml").space == names["run"].config.space


@pytest.mark.filterwarnings("ignore:.*cannot trace")
def test_the_page_for_users_of_other_libraries_solves_its_four_problems(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("coming-from.md", "python")), names := {})
    assert names["strategy"].candidate(names["state"]).tolist() == pytest.approx([2] * 6, abs=0.01)
    assert names["knapsack"].best.nonzero()[0].tolist() == [0, 2, 3, 6]
    assert names["minimum"].best.tolist() == pytest.approx([1] * 3, abs=0.01)
    assert names["grown"].champion.validation_score < 0.1


@pytest.mark.parametrize("module", [jaxevo, algorithms, operators, policies])
def test_the_api_reference_has_every_public_name(module):
    directives = "".join(blocks("api.md", r"\{eval-rst\}"))
    assert not {*module.__all__} - {*re.findall(r"\w+", directives)}
