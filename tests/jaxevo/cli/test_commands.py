import json
from importlib import metadata

import pytest

from jaxevo.cli import main
from jaxevo.presets import preset_texts
from tests.support import TINY_SNAKE, as_set_options, assert_same_run


def test_list_describes_every_preset(capsys):
    assert main(["list"]) == 0
    lines = [line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines()]
    assert [name for name, _description in lines] == list(preset_texts())


def test_train_resume_and_eval_match_the_python_interface(finished_run, tmp_path, capsys):
    settings = as_set_options(TINY_SNAKE | {"policy.hidden": "[16]", "policy.activation": "relu"})
    assert main(["train", "snake", "--out", str(tmp_path), "--generations", "9", *settings]) == 0
    printed = capsys.readouterr()
    assert printed.out.startswith("stopped at generation 9:")
    assert printed.err.startswith("training on 1 CPU core\ngen 1 ")
    assert main(["resume", str(tmp_path), "--generations", "30"]) == 0
    assert_same_run(tmp_path, finished_run.folder)

    capsys.readouterr()
    record = tmp_path / "games.json"
    options = ["--episodes", "5", "--seed", "2", "--set", "game.size=8", "--record", str(record)]
    assert main(["eval", str(tmp_path / "champion.safetensors"), "--json", *options]) == 0
    expected = finished_run.champion.with_settings({"game.size": 8}).evaluate(5, seed=2)
    assert json.loads(capsys.readouterr().out) == vars(expected)
    assert [episode["size"] for episode in json.loads(record.read_text())["episodes"]] == [8] * 5


def test_a_terminal_gets_a_bar_with_live_figures(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    main(
        [
            "train",
            "snake",
            "--out",
            str(tmp_path),
            "--generations",
            "9",
            *as_set_options(TINY_SNAKE),
        ]
    )
    drawn = capsys.readouterr().err
    assert "━" in drawn
    assert "gen 9 " in drawn


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train snek", "Did you mean snake?"),
        ("train absent.toml", "absent.toml: No such file"),
        ("train snake --set popultion=5", "Did you mean population?"),
        ("train snake --set population", "write KEY=VALUE"),
        ("train snake --set population=many", "population: 'many' is not valid"),
        ("train snake --set devices=4096", "devices: 4096 asked for"),
        ("train snake --generations 0", "generations: 0 is not valid"),
        ("train snake --time-limit nan", "nan is not valid"),
        ("train snake --out RUN", "already holds a run"),
        ("train snake --out RUN/metrics.csv", "cannot make the folder"),
        ("train RUN", "is a run folder"),
        ("train snake --set policy.hidden=16", "expected [a, list]"),
        ("resume absent", "not a run folder"),
        ("resume RUN --set population=3", "population cannot change"),
        ("eval absent", "absent does not exist"),
        ("eval RUN --episodes 0", "episodes: 0 is not valid"),
        ("eval RUN --record RUN/config.toml", "must end in .json"),
        ("eval RUN --record absent/games.json", "cannot write absent/games.json"),
    ],
)
def test_a_mistake_exits_2_with_its_cause_and_makes_nothing(
    command, message, finished_run, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert main([word.replace("RUN", str(finished_run.folder)) for word in command.split()]) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out
    assert not list(tmp_path.iterdir())


def test_the_version_is_the_packages(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"jaxevo {metadata.version('jaxevo')}\n"
