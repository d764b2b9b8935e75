"""Each advisor's rules with the shipped constants, on cases worked out by hand from its source."""

import jax
import numpy as np
import pytest

from games_jax.xpilot.senses import UNSEEN, Readings
from jaxevo.recipes.xpilot.advisors import Advisor
from jaxevo.recipes.xpilot.board import HELMS, Board
from jaxevo.recipes.xpilot.selector import EVERY_INPUT, Backpropagation
from tests.support import keys

BOARD = Board(Readings.size(2))
SHIPPED = dict(zip(("maneuver", "attack", "defend"), BOARD.parts(BOARD.shipped()), strict=False))
CALM = Readings(0, 0, 0, 500, 500, 500, UNSEEN, 0, 0, [500] * 8, [UNSEEN] * 2, *[[0, 0]] * 4)


def observation(**changes):
    return np.hstack(CALM._replace(**changes)).astype("f")


def advice(role, last_bearing=0, **changes):
    advisor = Advisor(role, BOARD.observation_size)
    cockpit = advisor.blank_memory()._replace(last_bearing=np.float32(last_bearing))
    return advisor.act(advisor.decode(SHIPPED[role]), cockpit, observation(**changes))[0].tolist()


def test_genes_decode_most_significant_bit_first():
    assert list(BOARD.constants(BOARD.shipped()).values()) == [
        53,
        15,
        351,
        120,
        1,
        3,
        11,
        10,
        236,
        118,
        77,
        2,
        1,
        2,
        60,
    ]
    assert [advisor.genes for advisor in BOARD.advisors] == [28, 13, 43]
    maneuver, attack, defend = BOARD.advisors
    assert list(attack.constants(np.float32([1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 1, 0])).values()) == [
        8,
        1,
        6,
    ]
    assert [maneuver.constants(np.full(28, bit, "f"))["power"] for bit in (0, 1)] == [5, 55]
    assert defend.constants(np.zeros(43, "f"))["shots"] == 1


FAR, NEAR = 22 * 160 / 3 / 64, 4  # one call's impulse at maneuver's turn speed


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"speed": 14}, [0, 1, 53, 0]),
        ({"speed": 15}, [0, 0, 53, 0]),
        ({"speed": 15, "wall_behind": 119}, [0, 1, 53, 0]),
        ({"walls": [350, 350, 351, 500, 500, 500, 500, 500]}, [-4 * FAR, 1, 53, 0]),
        ({"heading": 10, "walls": [500, 500, 9, 9, 9, 500, 500, 500]}, [FAR - 2 * NEAR, 1, 53, 0]),
    ],
)
def test_maneuver(changes, expected):
    np.testing.assert_allclose(advice("maneuver", **changes), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"speed": 1, "enemy_distance": UNSEEN}, [0, 0, 45, 0]),
        ({"enemy_bearing": 90}, [0, 1, 45, 0]),  # both still
        ({"speed": 1, "enemy_bearing": 50, "last_bearing": 45, "heading": 55}, [12, 0, 45, 1]),
        ({"speed": 1, "enemy_bearing": 50, "last_bearing": 45, "heading": 90}, [-66, 0, 45, 0]),
        ({"speed": 1, "enemy_bearing": 357, "last_bearing": 357, "heading": 2}, [-12, 0, 45, 0]),
    ],
)
def test_attack(changes, expected):
    assert advice("attack", **({"enemy_distance": 200} | changes)) == expected


def shot_from_the_east(distance, rank=0):
    return {"shot_rank": [rank, UNSEEN], "shot_x": [distance, 0], "shot_velocity_x": [-21, 0]}


TEN_CALLS = 10 * 22 * 35 / 64


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (shot_from_the_east(100) | {"heading": 90, "tracking": 90}, [-TEN_CALLS, 1, 20, 0]),
        (shot_from_the_east(150) | {"heading": 200, "tracking": 181}, [TEN_CALLS, 1, 6, 0]),
        (shot_from_the_east(150) | {"heading": 10, "tracking": 90}, [-40, 1, 55, 0]),
        (shot_from_the_east(240) | {"heading": 90}, [TEN_CALLS, 1, 10, 0]),
        (shot_from_the_east(100, rank=10), [0, 0, 45, 0]),
        ({"speed": 3, "heading": 90}, [0.3 * TEN_CALLS, 0, 45, 0]),
        ({"speed": 3, "heading": 182}, [0, 1, 55, 0]),
    ],
)
def test_defend(changes, expected):
    np.testing.assert_allclose(advice("defend", **changes), expected, atol=1e-3)


def test_the_board_starts_on_defend_and_changes_helm_a_frame_later():
    weights, seen = BOARD.decode(BOARD.shipped()), observation(wall_behind=75)
    act = jax.jit(BOARD.act)
    first, memory = act(weights, BOARD.blank_memory(), seen)
    second, memory = act(weights, memory, observation())
    third, _ = act(weights, memory, observation())
    assert [action.tolist() for action in (first, second, third)] == [
        [0, 0, 45, 0],
        [0, 1, 53, 0],
        [0, 1, 53, 0],
    ]
    assert HELMS[memory.helm] == "attack"
    assert Backpropagation().accuracy(BOARD.parts(BOARD.shipped())[-1]) == 1


def test_the_two_labelling_rules_differ_only_for_a_near_enemy_and_no_wall():
    first, second = (
        Backpropagation(labels=rule).right_helms(EVERY_INPUT) for rule in ("attack", "defend")
    )
    assert EVERY_INPUT[np.asarray(first != second)].tolist() == [[0, 0, 0, 0, 1], [0, 0, 0, 1, 1]]
    assert np.bincount(first).tolist() == [3, 1, 28]


@pytest.mark.parametrize("labels", ["attack", "defend"])
def test_back_propagation_gets_all_32_inputs_right_on_every_seed(labels):
    lessons = Backpropagation(labels=labels)

    def train(key):
        flags, start = lessons.draw_samples(key), BOARD.init(key)[-29:]
        return lessons.accuracy(
            jax.lax.fori_loop(0, 100, lambda _, now: lessons.epoch(now, flags)[0], start)
        )

    assert jax.jit(jax.vmap(train))(keys(20)).tolist() == [1] * 20
