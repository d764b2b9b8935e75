"""What a GPU's schedule does beyond the closed forms and the landscapes."""

import jax
import numpy as np
import pytest

from games_jax import Jumpers
from jaxevo.evaluation import evaluate, gpu_layout
from jaxevo.policies import PlanSettings
from tests.support import keys

pytestmark = pytest.mark.usefixtures("pretend_gpu")


def thrown(game, throws):
    policy = PlanSettings().build(game)
    return evaluate(game, policy, np.float32(throws), keys(1), gpu_layout(policy))


def test_a_step_has_no_loop_of_unknown_length():
    game = Jumpers({"bodies": [{"shape": "circle", "position": [9, 0.1], "radius": 0.1}]})
    step = jax.make_jaxpr(jax.vmap(game.step))(jax.vmap(game.reset)(keys(2)), np.ones((2, 2), "f"))
    assert "while" not in str(step)


def test_a_step_is_split_for_the_hardest_throw_and_its_fall():
    scene = {"bodies": [{"shape": "box", "position": [9, 0.5], "size": [1, 1]}]}
    launch = 110 / (5 * np.pi / 4)
    assert Jumpers(scene).rules.top_speeds[-1] == pytest.approx(np.sqrt(launch**2 + 2 * 10 * 2))
    sideways = Jumpers(scene | {"gravity": [4, 0]})
    assert sideways.rules.top_speeds[-1] == pytest.approx(np.sqrt(launch**2 + 2 * 4 * 97))


def test_each_of_two_birds_breaks_the_pig_that_it_hits():
    pigs = [
        {"shape": "circle", "role": "pig", "position": [x, 0.5], "radius": 0.5} for x in (10, 16)
    ]
    scene = {"steps": 40, "bodies": pigs, "bird": {"position": [13, 0.6]}}
    game = Jumpers(scene | {"launch": {"angle_range": [0, 3.14]}}, birds=2, objective="pigs")
    right, left, up = [0, 60], [3.14, 60], [1.57, 60]
    played = thrown(game, [right + left, right + up, up + up])
    assert played.score.ravel().tolist() == [0, 1, 2]


def test_a_plank_carries_many_balls_at_once():
    plank = {"shape": "box", "position": [30, 0.2], "size": [20, 0.4]}
    balls = [
        {"shape": "circle", "position": [20.6 + 1.2 * n, 0.9], "radius": 0.5} for n in range(16)
    ]
    game = Jumpers({"steps": 60, "bodies": [plank, *balls]}, shortcuts=False)
    assert thrown(game, [[1.1, 35]]).score[0, 0] == pytest.approx(game.built_height, abs=0.006)


def test_a_light_pig_that_leaves_faster_than_the_bird_is_stopped_by_a_thin_board():
    pig = {"shape": "circle", "position": [5, 2], "radius": 0.1, "restitution": 1}
    board = {"shape": "box", "position": [12, 3], "size": [0.02, 6], "density": 100_000}
    game = Jumpers({"gravity": [0, 0], "steps": 14, "bodies": [board, pig]})

    def pigs_place(force):
        def step(_, state):
            return game.step(state, jax.numpy.stack([0.0, force]))

        return jax.lax.fori_loop(0, 14, step, game.reset(keys())).world.bodies.x[-2]

    assert jax.jit(jax.vmap(pigs_place))(np.linspace(80, 110, 16, dtype="f")).max() < 12
