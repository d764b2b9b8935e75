import jax
import numpy as np
import pytest
from PIL import Image

import jaxevo
from games_jax import SettingError
from jaxevo.cli import main
from jaxevo.evaluation import record_episode
from jaxevo.interop.from_pgx import PgxGame
from tests.support import keys

pytest.importorskip("pgx")


@pytest.fixture(autouse=True)
def with_numpys_broadcasting():
    with jax.numpy_rank_promotion("allow"):
        yield


def trained(out, generations, **game):
    settings = {"population": 16, "validation.episodes": 20, "policy.hidden": [8], "devices": 1}
    settings |= {"policy.name": "mlp"} if "env" in game else {}
    settings |= {f"game.{key}": value for key, value in game.items()}
    return jaxevo.train(
        "connect-four", out=out, generations=generations, overrides=settings, progress=False
    )


def test_a_duel_is_pgxs_own_game_and_every_move_is_legal(tmp_path):
    import pgx

    match = trained(tmp_path, 2).champion.match()
    step = jax.jit(pgx.make("connect_four").step)
    for key in keys(10):
        states, actions = record_episode(*match[:3], key)
        state = jax.tree.map(lambda column: column[0], states.inner.inner)
        for action in actions:
            assert (state.legal_action_mask[action], state.terminated) == (True, False)
            state = step(state, action)
        assert (state.terminated, state.rewards[states.side[0]]) == (True, states.score[-1])


def test_tic_tac_toe_is_learnt_and_watched(tmp_path):
    run = trained(tmp_path / "run", 60, env="tic_tac_toe", opening=1)
    result = jaxevo.load(run.folder).evaluate(500)
    assert result.wins > 3 * result.losses
    for options in ([], ["--population"], ["--opponent", str(run.folder)]):
        assert main(["watch", str(run.folder), *options, "--out", str(tmp_path / "a.png")]) == 0
        assert len(Image.open(tmp_path / "a.png").getcolors(2**20)) > 50


def test_a_game_for_one_has_no_league_and_keeps_to_its_mask(tmp_path):
    run = trained(tmp_path, 2, env=2048)
    assert (run.config.league, run.champion.evaluate(20).score_min > 0) == (None, True)


def test_a_side_that_waits_sees_the_board_from_its_own_side():
    game = PgxGame("tic_tac_toe")
    state = game.step(game.reset(keys()), 4)
    mover = int(game.side_to_move(state))
    centres = [game.observe(state, side).reshape(9, 2)[4].tolist() for side in (mover, 1 - mover)]
    assert centres == [[0, 1], [1, 0]]


def test_a_game_of_chance_has_no_random_opening():
    assert (PgxGame("kuhn_poker").opening_moves, PgxGame("othello").opening_moves) == (0, 2)


def test_an_opening_that_outlasts_the_game_is_remarked_on():
    assert PgxGame("tic_tac_toe", opening=4).review() is None
    assert "ends within 9 random moves" in PgxGame("tic_tac_toe", opening=9).review()


def test_parameters_reach_the_environment_beside_those_of_its_name():
    assert PgxGame("go_9x9", {"size": 5}).observation_shape[:2] == (5, 5)
    assert PgxGame("go_9x9", {"komi": 0.5}).action_count == 82


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"env": "conect_four"}, "Did you mean connect_four"),
        ({"env": "hex", "params": {"sise": 5}}, "Did you mean size"),
        ({"params": {"size": 5}}, "It takes none"),
        ({"env": "go_9x9", "params": {"size": 0}}, "params: Pgx cannot make go_9x9"),
        ({"env": "go_9x9", "params": {"size": 3, "komi": "a"}}, "params: Pgx cannot make go_9x9"),
        ({"env": "sparrow_mahjong"}, "has 3 players"),
        ({"env": "2048", "opening": 1}, "a game for one"),
    ],
)
def test_what_pgx_lacks_is_refused(settings, fault):
    with pytest.raises(SettingError, match=fault):
        PgxGame(**settings)


def test_champions_of_other_boards_cannot_meet(tmp_path):
    four = jaxevo.load_config("connect-four").encoding
    three = jaxevo.load_config(
        "connect-four", {"game.env": "tic_tac_toe", "policy.kernel": 3}
    ).encoding
    one, other = (
        jaxevo.Champion(jaxevo.champions.Blueprint.of(own), np.zeros(own.space.genes, "f"))
        for own in (four, three)
    )
    with pytest.raises(jaxevo.JaxevoError, match="it plays tic_tac_toe, not connect_four"):
        one.evaluate(2, opponent=other)
