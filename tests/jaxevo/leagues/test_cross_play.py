import json

import numpy as np
import pytest
from PIL import Image

import jaxevo
from jaxevo import Config, JaxevoError, MLPSettings, Stop
from jaxevo.cli import main
from tests.support import DATA
from tests.two_players import Darts, Nim


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    def train(hidden):
        config = Config(Nim(opening_moves=1), MLPSettings(hidden), population=6, stop=Stop(8))
        return jaxevo.train(config, out=tmp_path_factory.mktemp("nim") / "run", progress=False)

    return train(()), train((3,))


def test_each_cell_is_what_eval_gives_for_those_two(runs):
    one, other = (run.champion for run in runs)
    players = [one, "perfect", other, "random", runs[0].history()[0]]
    table = jaxevo.league(*players, episodes=40, seed=3)
    for row, column in [(0, 1), (0, 2), (2, 3), (4, 2), (4, 1)]:
        result = players[row].evaluate(40, seed=3, opponent=players[column])
        assert (table.wins[row, column], table.wins[column, row]) == (result.wins, result.losses)
    assert ((table.wins + table.wins.T + table.draws) == 40 * (1 - np.eye(5))).all()
    assert table.elo[1] > table.elo[3]


def test_one_run_stands_for_its_history(runs):
    table = jaxevo.league(runs[0].folder, "random", episodes=2)
    generations = [f"generation {champion.generation}" for champion in runs[0].history()]
    assert table.names == [*generations, "random"]
    assert jaxevo.league(*runs, episodes=2).names == [str(run.folder) for run in runs]


def test_a_run_is_an_opponent_and_cut_off_duels_are_counted(runs):
    champion = runs[0].champion
    assert champion.evaluate(4, opponent=runs[1]) == champion.evaluate(4, opponent=runs[1].champion)
    table = jaxevo.league(*runs, episodes=6, overrides={"max_episode_steps": 1})
    assert (table.cut_off, table.draws[0, 1]) == (6, 6)


def test_an_opponents_file_is_not_lent_another_games_code(runs, tmp_path):
    other = Config(Darts(), population=2, stop=Stop(1))
    jaxevo.train(other, out=tmp_path / "darts", progress=False).champion.save(tmp_path / "saved")
    with pytest.raises(JaxevoError, match="Darts, and the first player has another"):
        runs[0].champion.evaluate(2, opponent=tmp_path / "saved")


def test_a_folder_does_not_hide_the_random_player(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "random").mkdir()
    assert jaxevo.league("random", runs[0].champion, episodes=2).names == ["random", "champion 2"]


def test_other_code_for_a_loaded_champion_is_refused(runs):
    with pytest.raises(JaxevoError, match="already loaded with its code"):
        jaxevo.league(*runs, overrides={"game.name": Darts})


def test_the_command_prints_text_and_json_and_draws(tmp_path, capsys):
    command = ["league", "shipped-board", "bot", "random", "--episodes", "20"]
    assert main([*command, "--json", "--out", str(tmp_path / "league.png")]) == 0
    table = json.loads(capsys.readouterr().out)
    assert (table["names"], np.shape(table["wins"])) == (command[1:4], (3, 3))
    assert table["elo_low"][0] > table["elo_high"][2]
    assert len(Image.open(tmp_path / "league.png").getcolors(2**20)) > 50
    assert main(command) == 0
    assert f"shipped-board  {table['elo'][0]:.0f}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("players", "options", "fault"),
    [
        (["shipped-board"], {}, "from 2 to 128 players"),
        (["random", "bot"], {}, "needs a run folder or a champion file"),
        (["random", "runs/typo"], {}, "there is none at runs/typo"),
        (["shipped-board", *["bot"] * 6], {"episodes": 10**6}, "must be at most 798,914"),
        (["shipped-board", "nowhere"], {}, "nor random or bot"),
        ([["shipped-board", "bot"]], {}, "as an argument of its own"),
        (["shipped-board", "bot"], {"episodes": 5}, "episodes: 5 is not valid"),
        (["shipped-board", DATA / "format_1_run"], {}, "it plays snake, not xpilot"),
        ([DATA / "format_1_run"], {}, "snake is a game for one"),
    ],
)
def test_what_is_no_league_is_refused(players, options, fault):
    with pytest.raises(JaxevoError, match=fault):
        jaxevo.league(*players, **options)
