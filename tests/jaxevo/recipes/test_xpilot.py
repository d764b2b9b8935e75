import json

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo.cli import main
from tests.support import DATA, assert_same_run, keys


def train(preset, out, settings, **options):
    return jaxevo.train(
        preset, out=out, overrides={"devices": 1} | settings, progress=False, **options
    )


@pytest.mark.parametrize("role", ["maneuver", "attack", "defend"])
def test_an_evolved_advisor_beats_random_ones_on_unseen_episodes(role, tmp_path):
    run = train(f"xpilot-{role}", tmp_path, {"population": 60, "devices": 2}, generations=30)
    champion = run.champion.with_settings({"game.random_headings": True})
    policy = champion.policy
    genomes = np.concatenate([np.tile(champion.genome, (100, 1)), jax.vmap(policy.init)(keys(100))])
    ours, randoms = np.asarray(
        jaxevo.evaluate(champion.game, policy, genomes, keys(200, 1)).score
    ).reshape(2, -1)
    assert ours.mean() - randoms.mean() > 3 * np.hypot(ours.std(), randoms.std()) / 10


def test_the_board_is_one_resumable_run_that_ends_with_a_right_selector(tmp_path):
    settings = {"population": 12, "algorithm.steps": 2, "validation.episodes": 2}
    whole = train("xpilot-original", tmp_path / "whole", settings)
    assert whole.generations == whole.champion.generation == 3 * 3 + 100
    assert whole.metrics()["best_score"][-1] == 1
    assert (np.diff(whole.metrics()["seconds"]) > 0).all()
    assert len(whole.champion.constants) == 15
    train("xpilot-original", tmp_path / "parts", settings, generations=5)
    jaxevo.resume(tmp_path / "parts", generations=109, progress=False)
    assert_same_run(tmp_path / "parts", whole.folder)


def test_a_recurrent_pilot_learns_in_its_league_and_duels_a_board(tmp_path, capsys):
    settings = {"policy.memory": 2, "population": 50, "validation.episodes": 20, "league.boards": 4}
    run = train("xpilot", tmp_path / "run", settings, generations=40)
    assert (
        main(
            ["eval", str(run.folder), "--opponent", "shipped-board", "--episodes", "200", "--json"]
        )
        == 0
    )
    result = json.loads(capsys.readouterr().out)
    assert result["wins"] + result["losses"] + result["draws"] == 200
    first = run.history()[0].evaluate(200, opponent="shipped-board")
    assert result["wins"] == 200 * result["win_rate"] > max(result["losses"], first.wins)


def test_a_player_against_itself_wins_as_often_as_it_loses():
    board = jaxevo.load("shipped-board")
    result = board.evaluate(100, opponent=board)
    assert result.wins == result.losses > 20


def test_a_setting_that_a_duel_would_undo_is_refused(capsys):
    duel = ["eval", "shipped-board", "--opponent", "bot", "--episodes", "2"]
    assert main([*duel, "--set", "game.opponents=3"]) == 2
    assert "game.opponents: a duel with an opponent sets it" in capsys.readouterr().err


def test_a_duel_needs_two_players_of_a_game_that_has_duels():
    snake = jaxevo.load(DATA / "format_1_run")
    with pytest.raises(jaxevo.JaxevoError, match="snake is a game for one"):
        snake.evaluate(opponent="shipped-board")
    with pytest.raises(jaxevo.JaxevoError, match="it plays snake, not xpilot"):
        jaxevo.load("shipped-board").evaluate(opponent=snake)


def test_champions_of_a_game_in_a_file_can_duel(tmp_path, capsys):
    (file := tmp_path / "mine.py").write_text(
        "import games_jax\nclass Mine(games_jax.XPilot): pass"
    )
    game = {"game.name": f"{file}:Mine", "game.task": "duel", "validation.episodes": 2}
    run = str(train("cartpole", tmp_path / "run", game | {"population": 4}, generations=1).folder)
    duel = ["eval", run, "--opponent", run, "--episodes", "4", "--json"]
    assert main([*duel, "--set", f"game.name={file}:Mine"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["wins"] == result["losses"] == (4 - result["draws"]) / 2
