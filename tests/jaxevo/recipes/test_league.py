"""A league's one evaluation, beside each kind of duel played on its own."""

import jax
import numpy as np
import pytest

import jaxevo
from games_jax import XPilot, random
from games_jax.native import equations_of
from jaxevo.evaluation import GameProblem, Layout, evaluate, gpu_layout
from jaxevo.policies import Pair
from jaxevo.recipes.xpilot.league import LeagueProblem, XPilotLeague
from tests.support import keys

GAME, POLICY = XPilot(), jaxevo.load_config("xpilot").space
GENOMES = jax.vmap(POLICY.init)(keys(6))
LIMIT = 150


def test_each_rival_flies_as_in_a_duel_of_its_own():
    board, earlier, key = jaxevo.load("shipped-board"), GENOMES[0], keys()
    league = XPilotLeague(boards=2, earlier=1, board_variety=0, kept=1)
    alone = GameProblem(GAME, POLICY, Layout(), episodes=3, max_steps=LIMIT)
    scores = LeagueProblem(alone, league, earlier[None]).score(key, GENOMES)

    def duels(game, policy, rival, key, count):
        pairs = np.hstack([GENOMES, np.tile(rival, (len(GENOMES), 1))])
        episodes = random.fold_in(key, np.arange(count))
        return evaluate(GAME.versus(game), Pair(POLICY, policy), pairs, episodes, max_steps=LIMIT)

    bot_key, board_key, self_key = random.split(key, 3)
    apart = [
        evaluate(GAME, POLICY, GENOMES, random.split(bot_key, 3), max_steps=LIMIT),
        duels(board.game, board.policy, board.genome, board_key, 2),
        duels(GAME, POLICY, earlier, self_key, 1),
    ]
    steps = np.hstack([played.steps for played in apart])
    fitness = np.hstack([played.fitness for played in apart]).mean(axis=1)
    assert len(np.unique(steps)) > 10
    np.testing.assert_array_equal(scores.steps, steps)
    np.testing.assert_allclose(scores.fitness, fitness, atol=1e-4)
    np.testing.assert_allclose(scores.traits["steps"], apart[0].steps.mean(axis=1), rtol=1e-6)


class Idle(XPilot):
    def fitness_of(self, state):
        return 7 + 0 * state.score

    def step(self, state, action):
        return super().step(state, action * np.float32([1, 1, 0.5, 1]))


@pytest.mark.usefixtures("pretend_gpu")
def test_a_gpus_lanes_mix_the_rivals_and_keep_a_subclasss_rules():
    alone = GameProblem(Idle(), POLICY, gpu_layout(POLICY), episodes=1, max_steps=5)
    problem = LeagueProblem(alone, XPilotLeague(boards=1, earlier=1), GENOMES)
    scores = problem.score(keys(), GENOMES, np.int32(4))
    assert scores.fitness.tolist() == pytest.approx([7, 7, 7, 7, 0, 0])
    assert scores.steps.sum() == 4 * 3 * 5


def test_duels_share_their_genomes():
    alone = GameProblem(GAME, POLICY, Layout(), episodes=200)
    problem = LeagueProblem(alone, XPilotLeague(earlier=1), GENOMES)
    genomes = jax.ShapeDtypeStruct((1000, POLICY.genes), np.float32)
    traced = jax.make_jaxpr(problem.score)(keys(), genomes)
    arrays = [out.aval for equation in equations_of(traced.jaxpr) for out in equation.outvars]
    assert max(array.size for array in arrays) <= 2 * genomes.size


def test_a_league_trains_in_64_bits(tmp_path):
    settings = {"precision": 64, "population": 4, "max_episode_steps": 9, "league.boards": 0}
    run = jaxevo.train("xpilot", out=tmp_path, generations=1, overrides=settings, progress=False)
    assert run.champion.genome.dtype == np.float64
