import json
import shutil

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from safetensors.numpy import load_file

import jaxevo
from games_jax.component import as_plain
from games_jax.native import equations_of
from jaxevo import MLP, Config, JaxevoError, League, MLPSettings, Stop, Validation
from jaxevo.cli import main
from jaxevo.leagues.hall import inducted
from jaxevo.leagues.saved import SavedChampion
from jaxevo.training.preparing import game_problem
from tests.support import DATA, EXAMPLES, assert_same_run, keys
from tests.two_players import PONG, Darts, Nim, RockPaperScissors

NIM = Config(
    Nim(),
    MLPSettings(hidden=()),
    population=20,
    validation=Validation(40),
    stop=Stop(30),
    devices=1,
)
HANDS = np.hstack([np.zeros((3, 3)), np.eye(3)], dtype="f")
ROCK, PAPER, SCISSORS = range(3)


def train(out, config=NIM, settings=None, **options):
    return jaxevo.train(config, out=out, overrides=settings, progress=False, **options)


def trainer_of(config):
    return config.trainer.build(config, game_problem(config, ()), None)


def hands(**league):
    return Config(RockPaperScissors(), MLP(1, 3), league=League(**league), population=3)


@pytest.fixture(scope="module")
def nim(tmp_path_factory):
    return train(tmp_path_factory.mktemp("nim") / "run")


def test_self_play_alone_finds_perfect_nim(nim):
    result = nim.champion.evaluate(400, opponent="perfect")
    assert (result.wins, result.losses) == (200, 200)
    assert nim.champion.evaluate(400).win_rate > 0.85


def test_continuous_actions_learn_too(tmp_path):
    config = Config(Darts(), population=20, stop=Stop(20), devices=1)
    champion = train(
        tmp_path, config, {"algorithm.name": "open_es", "policy.normalise": True}
    ).champion
    assert champion.evaluate(400).win_rate > 0.8


def test_pong_beats_a_follower_that_it_never_met_and_later_champions_rate_higher(tmp_path):
    run = train(tmp_path, EXAMPLES / "pong.toml", generations=60)
    table = jaxevo.league(run, "follower", episodes=60)
    assert table.shares[-2, -1] > 0.6
    assert table.elo_low[-2] > table.elo_high[:3].max()


def test_a_run_resumes_exactly_on_other_devices(nim, tmp_path):
    train(tmp_path, generations=13)
    train(tmp_path, settings={"devices": 3}, resume=True)
    assert_same_run(tmp_path, nim.folder)


def test_a_sweeps_trial_is_that_run(nim, tmp_path):
    fixed = {"game": Nim(), "policy.hidden": [], "population": 20, "validation.episodes": 40}
    (empty := tmp_path / "base.toml").write_text('[game]\nname = "cartpole"')
    sweep = {
        "config": empty,
        "generations": 30,
        "set": fixed,
        "grid": {"league.keep_every": [10, 2]},
    }
    result = jaxevo.sweep(sweep, out=tmp_path / "sweep", plot=False, progress=False)
    np.testing.assert_array_equal(result.run(0).champion.genome, nim.champion.genome)
    assert result.winner["test"]["iqm"] > 0.5


def test_the_hall_of_fame_is_kept_up_to_date():
    trainer = trainer_of(jaxevo.load_config(NIM, {"league.kept": 4, "league.keep_every": 2}))
    state, step, candidates = trainer.init(keys()), jax.jit(trainer.step), {}
    for generation, key in enumerate(keys(13), 1):
        state, _ = step(key, state)
        candidates[generation] = trainer.candidate(state)
    assert (state.entered[-1], len(set(state.entered.tolist()))) == (13, 4)
    np.testing.assert_array_equal(state.hall, [candidates[n] for n in state.entered.tolist()])


def test_the_hall_spans_the_whole_run_evenly():
    def enter(members, generation):
        return inducted(*members, generation[None] * 1.0, generation), None

    blank = jnp.zeros((16, 1)), jnp.zeros(16, int)
    (hall, entered), _ = jax.lax.scan(enter, blank, jnp.arange(1, 5000, 10))
    np.testing.assert_array_equal(hall[:, 0], entered)
    assert (entered[-1], np.diff(entered, prepend=0).max() < 2.2 * 5000 / 16) == (4991, True)


@pytest.mark.parametrize("is_shared", [True, False])
def test_fitness_is_the_mean_result_against_the_hall_or_the_peers(is_shared):
    def fitness(config, hall, genomes):
        trainer = trainer_of(jaxevo.load_config(config, {"shared_episodes": is_shared}))
        return trainer._with(HANDS[hall]).score(keys(), HANDS[genomes]).fitness.tolist()

    everyone = [ROCK, PAPER, SCISSORS]
    assert fitness(hands(peers=0, kept=2), [ROCK, ROCK], everyone) == [0, 1, -1]
    among_peers = fitness(hands(earlier=0, peers=4000, kept=1), [PAPER], [ROCK, ROCK, PAPER])
    assert among_peers == pytest.approx([-1 / 3, -1 / 3, 2 / 3], abs=0.04)


def test_beating_the_champion_is_not_enough_to_replace_it():
    trainer, hall = trainer_of(hands(kept=4)), HANDS[[ROCK, ROCK, ROCK, PAPER]]

    def replaces(challenger, champion):
        return bool(trainer._with(hall).contest(keys(), HANDS[challenger], HANDS[champion])[1])

    assert (replaces(PAPER, ROCK), replaces(SCISSORS, PAPER)) == (True, False)


def test_a_generation_is_one_evaluation_that_copies_no_genome_for_a_duel():
    settings = {"population": 1000, "episodes": 50, "league.players": ["random", "perfect"]}
    trainer = trainer_of(jaxevo.load_config(NIM, settings | {"policy.hidden": [64]}))
    traced = jax.make_jaxpr(trainer.step)(keys(), jax.eval_shape(trainer.init, keys()))
    equations = list(equations_of(traced.jaxpr))
    assert [one.params.get("name") for one in equations].count("_evaluate") == 1
    sizes = [out.aval.size for equation in equations for out in equation.outvars]
    assert max(sizes) <= 2 * 1000 * trainer.evolution.problem.space.genes


def test_a_run_keeps_the_champions_that_it_meets(nim, tmp_path):
    shutil.copytree(nim.folder, tmp_path / "teacher")
    league = {"champions": [tmp_path / "teacher", nim.history()[0]], "players": ["random"]}
    settings = {"league": league, "episodes": 2, "policy.hidden": [3]}
    whole = train(tmp_path / "whole", settings=settings, generations=4)
    assert whole.config.league.yardstick == "random, teacher, the champion of generation 1"
    train(tmp_path / "parts", settings=settings, generations=2)
    shutil.rmtree(tmp_path / "teacher")
    jaxevo.resume(tmp_path / "parts", generations=4, progress=False)
    assert_same_run(tmp_path / "parts", whole.folder)


def test_a_files_champions_are_relative_to_it(tmp_path):
    (tmp_path / "boards").mkdir()
    jaxevo.load("shipped-board").save(tmp_path / "boards" / "old")
    text = 'preset = "xpilot-board"\n[league]\nchampions = ["boards/old", "shipped-board"]'
    (tmp_path / "mine.toml").write_text(text)
    assert jaxevo.load_config(tmp_path / "mine.toml").league.yardstick == "old, shipped-board"


def test_a_restart_or_an_archive_keeps_the_hall(tmp_path):
    archive = {"name": "map_elites", "descriptors": ["steps"], "ranges": [[0, 12]]}
    run = train(tmp_path, settings={"algorithm": archive, "restart_after": 2})
    assert (run.metrics()["restarts"][-1] > 0, len(run.archive().fitness) > 1) == (True, True)
    entered = load_file(tmp_path / "checkpoint.safetensors")["trainer.entered"]
    assert entered[-3:].tolist() == [1, 11, 21]


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"league.peers": 0, "league.earlier": 0}, "it has no opponent"),
        ({"league.players": ["perfekt"]}, "Did you mean perfect"),
        ({"league.players": ["runs/a"]}, "belongs in league.champions"),
        ({"league.players": ["random", "random"]}, "league.players: name each only once"),
        ({"league.champions": [{"path": "runs/a"}]}, "Put the path of a run folder"),
        ({"league.champions": "runs/a"}, "expected a list"),
        ({"league.champions": ["nowhere"]}, "league.champions: .*nowhere"),
        ({"league.champions": [DATA / "format_1_run"]}, "it plays snake, not Nim"),
        ({"episodes": 3}, "episodes: it counts duels"),
        ({"algorithm.name": "low_rank_es"}, "self-play needs an ask and tell"),
        ({"league.name": "xpilot", "league.boards": 2}, "boards play only xpilot"),
    ],
)
def test_what_cannot_work_is_refused(settings, fault):
    with pytest.raises(JaxevoError, match=fault):
        jaxevo.load_config(NIM, settings)


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        ({"details": "{"}, "not a champion as a run stores one"),
        ({"details": "{}"}, "missing required field `player`"),
        ({"details": '{"player": {}, "rules_version": 1, "format": 99}'}, "Upgrade jaxevo"),
        ({"details": '{"player": {"game": 3}, "rules_version": 1, "format": 2}'}, "board: .*game"),
        ({"genes": "AA=="}, "its genes are cut off"),
    ],
)
def test_a_damaged_copy_of_a_champion_is_refused(damage, fault):
    stored = as_plain(SavedChampion.of("shipped-board"))
    with pytest.raises(JaxevoError, match=f"league.champions: .*{fault}"):
        jaxevo.load_config("xpilot-board", {"league.champions": [stored | damage]})


def test_a_validation_has_a_limit_on_its_duels():
    settings = {"league.champions": ["shipped-board"] * 17, "validation.episodes": 10**6}
    with pytest.raises(JaxevoError, match="18 named opponents, it must be at most 932,067"):
        jaxevo.load_config("xpilot-board", settings | {"league.players": ["bot"]})


def test_the_commands_take_a_game_of_two_from_a_file(tmp_path, capsys):
    run, game = str(tmp_path / "run"), ["--set", f"game.name={PONG}"]
    small = ["--set", "population=8", "--set", "validation.episodes=4", "--generations", "2"]
    assert main(["train", "cartpole", *game, *small, "--out", run]) == 0
    assert "validation games against random" in capsys.readouterr().out
    record = tmp_path / "duels.json"
    duels = ["--opponent", run, "--episodes", "6", "--json", "--record", str(record)]
    assert main(["eval", run, *game, *duels]) == 0
    result, episodes = (
        json.loads(capsys.readouterr().out),
        json.loads(record.read_text())["episodes"],
    )
    assert (result["wins"], result["losses"]) == (3, 3)
    assert episodes[0]["side"] + episodes[1]["side"] == 1
    assert episodes[0]["actions"] == episodes[1]["actions"]
    assert main(["eval", run, *game, "--opponent", "bot"]) == 2
    assert "nor random or follower" in capsys.readouterr().err


def test_opponents_slip_in_half_of_epsilons_moves():
    trainer = trainer_of(hands(peers=0, earlier=10_000, kept=1, epsilon=0.8))
    fitness = trainer._with(HANDS[[ROCK]]).score(keys(), HANDS).fitness
    assert fitness.tolist() == pytest.approx([0, 0.6, -0.6], abs=0.03)
