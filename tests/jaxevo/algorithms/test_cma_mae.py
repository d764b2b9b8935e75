"""CMA-MAE's thresholds against its paper, and its archive against MAP-Elites'."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxevo.algorithms import CMAMAE, MapElites
from jaxevo.genomes import Vector
from tests.jaxevo.algorithms.searching import search

KEY = jax.random.key(0)


def test_a_threshold_moves_toward_the_mean_of_the_offers_that_beat_it():
    mae = CMAMAE(("a",), [(0, 3)], cells=3, emitters=1, learning_rate=0.1, lowest=1)
    state = mae.init(KEY, Vector(2), 4)
    fitness, traits = jnp.array([5.0, 3, 0.5, -2]), jnp.array([[0.5], [0.5], [0.5], [1.5]])
    state = jax.jit(mae.tell)(state, mae.ask(KEY, state), fitness, traits)
    np.testing.assert_allclose(state.thresholds, [0.9**2 + (1 - 0.9**2) * 4, 1, 1], rtol=1e-6)
    assert mae.elites(state).fitness.tolist() == [5, -2]


def test_it_fills_a_grid_whose_corners_random_steps_do_not_reach():
    def fitness(key, genomes):
        return -jnp.mean(genomes**2, axis=1), jnp.tanh(genomes).reshape(-1, 2, 15).mean(axis=-1)

    grid = {"descriptors": ("a", "b"), "ranges": [(-1, 1)] * 2, "cells": 12}
    filled = [
        len(one.elites(search(one, fitness, Vector(30), 40, 400, KEY)[0]).fitness)
        for one in (CMAMAE(**grid, emitters=2, learning_rate=0.1), MapElites(**grid, line_sigma=0))
    ]
    assert filled[0] > max(filled[1], 0.9 * 144)
