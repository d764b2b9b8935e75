"""Games of two in the evaluator: sides, turns, masks and kinds of player."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from games_jax import XPilot, component
from games_jax.two_players import other_side, senses_of
from jaxevo import MLP, MLPSettings
from jaxevo.evaluation import Layout, evaluate, gpu_layout, record_episode
from jaxevo.evaluation.duels import Duel, Networks, Players, Scripted
from jaxevo.policies import GRUSettings
from jaxevo.user_code import Reference
from tests.support import Countdown, keys
from tests.two_players import PONG, Darts, Nim, RockPaperScissors

LIMIT = 200


def pong():
    return Reference(PONG).load()()


def networks(rules, count=4, seed=0, settings=None):
    policy = (settings or MLPSettings(hidden=(5,))).build(rules)
    return Networks(policy, jax.vmap(policy.init)(keys(count, seed=seed)), senses_of(rules))


def play(rules, firsts, seconds, seats, episodes, layout=None):
    players = Players.of(Duel(rules), firsts, seconds)
    return evaluate(Duel(rules), players, np.array(seats), episodes, layout, max_steps=LIMIT)


@pytest.mark.parametrize("make", [pong, lambda: Nim(opening_moves=1), Darts])
def test_swapping_the_players_and_their_sides_swaps_the_result(make):
    rules, episodes = make(), keys(30)
    teams = [networks(rules, 2), networks(rules, 1, 1, GRUSettings(4)), Scripted()]
    seats = [(first, second) for first in range(4) for second in range(4)]
    one, other = (
        np.asarray(play(rules, teams, teams, seats, own).score).reshape(4, 4, -1)
        for own in (episodes, other_side(episodes))
    )
    assert min(np.sum(one > 0), np.sum(one < 0)) > 50
    np.testing.assert_allclose(one, -other.swapaxes(0, 1), atol=1e-6)


def test_rock_paper_scissors_has_its_own_table():
    hands = [Networks(MLP(1, 3), np.hstack([np.zeros((3, 3)), np.eye(3)], dtype="f"))]
    seats = [(first, second) for first in range(3) for second in range(3)]
    scores = np.asarray(play(RockPaperScissors(), hands, hands, seats, keys(8)).score)
    assert (scores.T == [0, -1, 1, 1, 0, -1, -1, 1, 0]).all()


def test_in_nim_perfect_play_wins_exactly_the_starts_that_theory_says():
    episodes, perfect = keys(200), [Scripted("perfect")]
    played = play(Nim(), perfect, perfect, [(0, 0)], episodes)
    starts = jax.vmap(Duel(Nim()).reset)(episodes)
    assert 70 < starts.side.sum() < 130
    np.testing.assert_array_equal(played.traits["side"][0], starts.side)
    np.testing.assert_array_equal(played.won[0], (starts.inner.stones % 4 > 0) ^ (starts.side == 1))


@component
class Stubborn:
    """A policy that knows nothing of masks."""

    observation_size, action_count, genes = 4, 3, 1

    def init(self, key):
        return jnp.zeros(1)

    def decode(self, genome):
        return genome

    def blank_memory(self):
        return ()

    def act(self, weights, memory, observation):
        return weights[0].astype(int), ()


@pytest.mark.parametrize("layout", [Layout(), Layout(lanes=16), gpu_layout(MLP(1, 1))])
def test_a_masked_move_is_never_played(layout):
    rules = Nim(opening_moves=9)
    broken = Networks(MLP(4, 3), np.repeat([[np.nan], [-np.inf]], 15, axis=1).astype("f"))
    drawing = networks(rules, 2, settings=MLPSettings(temperature=3))
    stubborn = Networks(Stubborn(), np.float32([[2], [7], [-1]]))
    teams = [networks(rules), drawing, broken, stubborn, Scripted(), Scripted("greedy")]
    seats = [(first, second) for first in range(13) for second in range(13)]
    played = play(rules, teams, teams, seats, keys(6), layout)
    assert (abs(played.score) == 1).all()
    assert not played.traits["fouls"].any()


def test_a_network_takes_its_best_legal_action():
    network = MLP(1, 4)
    weights = network.decode(np.float32([0, 0, 0, 0, 1, 3, 2, 4]))
    action, _ = network.act_among(weights, (), jnp.zeros(1), np.array([True, False, True, False]))
    assert action == 2


class OnlyOnes(Countdown):
    def legal_action_mask(self, state):
        return jnp.array([False, True])


def test_a_game_for_one_may_have_a_mask_too(tmp_path):
    policy = MLP(1, 2)
    played = evaluate(OnlyOnes(), policy, jax.vmap(policy.init)(keys(8)), keys(3))
    np.testing.assert_array_equal(played.score, played.steps)
    config = jaxevo.Config(OnlyOnes(), population=2, stop=jaxevo.Stop(generations=1))
    champion = jaxevo.train(config, out=tmp_path, progress=False).champion
    assert [champion.act([5], legal) for legal in ([1, 0], [0, 1])] == [0, 1]
    with pytest.raises(jaxevo.JaxevoError, match="give the game's mask"):
        champion.act([5])
    with pytest.raises(jaxevo.JaxevoError, match="q_learning cannot keep to"):
        jaxevo.load_config(config, {"algorithm.name": "q_learning"})


def test_only_two_networks_open_at_random():
    rules, greedy = Nim(opening_moves=2), Networks(Stubborn(), np.float32([[2]]))

    def openings(opponent):
        players = Players.of(Duel(rules), [greedy], [opponent])
        games = (record_episode(Duel(rules), players, np.zeros(2), key)[1] for key in keys(12))
        return {int(actions[0]) for actions in games}

    assert (openings(greedy), openings(Scripted("greedy"))) == ({0, 1, 2}, {2})


@pytest.mark.parametrize("layout", [Layout(lanes=16), Layout(tuple(jax.devices()))])
def test_a_duels_result_does_not_depend_on_the_layout(layout):
    rules, seats = Nim(opening_moves=1), [(row, 4 - row) for row in range(4)]
    teams = [networks(rules)], [networks(rules, seed=1), Scripted()]
    alone, other = (play(rules, *teams, seats, keys(9), own) for own in (Layout(), layout))
    np.testing.assert_array_equal(alone.score, other.score)
    np.testing.assert_array_equal(alone.steps, other.steps)


def test_xpilots_bot_flies_as_in_the_game_for_one():
    game, team = XPilot(), networks(XPilot())
    alone = evaluate(game, team.policy, team.genomes, keys(6), max_steps=LIMIT)
    seats = [(row, 0) for row in range(team.size)]
    duels = play(game.for_two(), [team], [Scripted("bot")], seats, keys(6))
    assert len(np.unique(alone.steps)) > 5
    np.testing.assert_array_equal(duels.steps, alone.steps)
    np.testing.assert_allclose(duels.fitness, alone.fitness, atol=1e-4)
