"""Features that work alone have gone wrong together. Draw pairs, and check what must always hold.

JAXEVO_TEST_PAIRS=all tries every pair, in place of a seeded draw in which each feature comes up.
"""

import itertools
import os
import random
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxevo
from games_jax.random import split
from jaxevo.evaluation import Layout, computing_in
from jaxevo.evaluation.streams import Stream, seed_words, stream_key
from tests.support import EXAMPLES, assert_same_run

pytestmark = pytest.mark.usefixtures("in_a_folder_of_its_own")
CODE = """
import jax.numpy as jnp

def rugged(key, x):
    return jnp.sum(jnp.cos(3 * x) - (x - 0.5) ** 2), {"first": x[0]}

def middling(state):
    return -abs(state.score - 15.0)
"""
CATCH = f"{EXAMPLES}/catch.py:Catch"
GAME = {"game.max_steps": 60, "policy.hidden": [3], "validation.episodes": 4}
SUBJECTS = ("game.name = 'cartpole'", "problem = { function = 'mine.py:rugged', genes = 3 }")
# Each feature's settings for a game, and for a function. None where it does not apply.
FEATURES = {
    "restart": ({"restart_after": 2}, {"restart_after": 2}),
    "start_from": ({}, {}),
    "archive": tuple(
        {"algorithm": {"name": "map_elites", "descriptors": [name], "ranges": [ends], "cells": 5}}
        for name, ends in (("steps", [0, 60]), ("first", [-2, 2]))
    ),
    "own fitness": ({"game.fitness": "mine.py:middling"}, None),
    "bounds": (None, {"problem.bounds": [[-1, 0.3]]}),
    "minimise": (None, {"problem.minimise": True}),
    "normalise": ({"policy.normalise": True}, None),
    "memory": ({"policy.memory": 2}, None),
    "halving": ({}, {}),
    "resume": ({}, {}),
    "x64": ({}, {}),
    "file game": ({"game.name": CATCH, "game.balls": 2}, None),
}
GENERATIONS = 14


def cases():
    found = [
        (pair, side)
        for pair in itertools.combinations(FEATURES, 2)
        for side in (0, 1)
        if all(FEATURES[name][side] is not None for name in pair)
    ]
    if os.environ.get("JAXEVO_TEST_PAIRS") == "all":
        return found
    draws = random.Random(13)
    return sorted({draws.choice([case for case in found if name in case[0]]) for name in FEATURES})


def merit(run, champion):
    return (
        champion.validation_fitness
        if run.config.fitness
        else run.config.score_sign * champion.validation_score
    )


def validated_afresh(run):
    """Score the reloaded champion by the plainest means."""
    config = run.config
    if config.problem:
        with computing_in(config.precision):
            return float(config.problem.function.load()(None, jaxevo.load(run.folder).genome)[0])
    champion = jaxevo.load(run.folder, CATCH if "Catch" in type(config.game).__name__ else None)
    with computing_in(config.precision):
        keys = split(stream_key(seed_words(config.seed), Stream.VALIDATION), 4)
        played = jaxevo.evaluate(
            champion.game, champion.policy, champion.genome[None], keys, Layout()
        )
    return float(np.mean(np.asarray(played.score)))


@pytest.mark.parametrize(("pair", "side"), cases(), ids=str)
def test_what_must_always_hold(pair, side):
    Path("mine.py").write_text(CODE)
    Path("base.toml").write_text(f"population = 12\nvalidation.every = 4\n{SUBJECTS[side]}")
    settings = {"devices": 1} | (GAME, {})[side] | FEATURES[pair[0]][side] | FEATURES[pair[1]][side]
    if "file game" in pair:
        del settings["game.max_steps"]

    def train(out, generations, **options):
        options = {"overrides": settings, "progress": False} | options
        return jaxevo.train("base.toml", out=out, generations=generations, **options)

    with jax.enable_x64("x64" in pair):
        if "start_from" in pair:
            settings["start_from"] = str(train("start", 3, seed=9).folder)
        whole = train("whole", GENERATIONS)
        stages = [train("parts", 3)]
        archives = [stages[0].archive()] if "archive" in pair else []
        for generations in (5, 6, 11, GENERATIONS) if "resume" in pair else (GENERATIONS,):
            stages.append(jaxevo.resume("parts", generations=generations, progress=False))
            archives += [stages[-1].archive()] if archives else []
        if "halving" in pair:
            sweep = {"config": "base.toml", "generations": GENERATIONS, "halving": {"rungs": 3}}
            result = jaxevo.sweep(
                sweep | {"set": settings, "test_episodes": 2},
                out="sweep",
                plot=False,
                progress=False,
            )
            assert_same_run(result.run(0).folder, whole.folder)

    assert_same_run(stages[-1].folder, whole.folder)
    assert validated_afresh(whole) == pytest.approx(whole.champion.validation_score, abs=1e-5)
    assert whole.metrics()["champion_score"][-1] == pytest.approx(whole.champion.validation_score)
    assert merit(whole, whole.champion) >= max(merit(whole, one) for one in whole.history())
    if "start_from" in pair and side == 1:
        assert merit(whole, whole.champion) >= merit(whole, jaxevo.load("start"))
    if side == 1:
        best_tried = whole.metrics()["best_fitness"].max()
        assert merit(whole, whole.champion) >= best_tried - 1e-5
    for earlier, later in itertools.pairwise(archives):
        kept = dict(zip(map(tuple, later.places), later.fitness, strict=True))
        assert all(
            kept[tuple(place)] >= old
            for place, old in zip(earlier.places, earlier.fitness, strict=True)
        )
