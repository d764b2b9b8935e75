"""XPilot's league: the bot, boards and earlier selves, in one evaluation."""

import jax
import numpy as np
import pytest

import jaxevo
from games_jax import XPilot
from jaxevo.evaluation import GameProblem, Layout, gpu_layout
from jaxevo.recipes.xpilot.league import XPilotLeague
from tests.support import keys

POLICY = jaxevo.load_config("xpilot").space
GENOMES = jax.vmap(POLICY.init)(keys(6))


def test_guests_are_the_shipped_board_with_some_bits_flipped():
    guests = XPilotLeague(board_variety=0.25).guests(keys(), XPilot().for_two(), 400)
    changed = np.asarray(guests.genomes) != jaxevo.load("shipped-board").genome
    assert (changed[:, :-29].mean(), changed[:, -29:].any()) == (
        pytest.approx(0.25, abs=0.01),
        False,
    )


class Idle(XPilot):
    def fitness_of(self, state):
        return 7 + 0 * state.score

    def step(self, state, action):
        return super().step(state, action * np.float32([1, 1, 0.5, 1]))


@pytest.mark.parametrize("layout", [Layout(), gpu_layout(POLICY)])
def test_every_kind_of_rival_is_met_by_a_subclasss_rules(layout):
    league = XPilotLeague(boards=1, earlier=1, kept=6)
    config = jaxevo.Config(Idle(), league=league, population=6)
    alone = GameProblem(Idle(), POLICY, layout, episodes=1, max_steps=5)
    scores = config.trainer.build(config, alone, None)._with(GENOMES).score(keys(), GENOMES, 4)
    assert scores.fitness.tolist() == pytest.approx([7, 7, 7, 7, 0, 0])
    assert scores.steps.sum() == 4 * 3 * 5


def test_a_league_trains_in_64_bits(tmp_path):
    settings = {"precision": 64, "population": 4, "max_episode_steps": 9, "league.boards": 0}
    settings |= {"league.champions": ["shipped-board"]}
    run = jaxevo.train("xpilot", out=tmp_path, generations=1, overrides=settings, progress=False)
    assert run.champion.genome.dtype == np.float64


def test_a_task_is_no_duel():
    with pytest.raises(jaxevo.JaxevoError, match="it needs a duel of two"):
        jaxevo.load_config("xpilot", {"game.task": "attack"})
