"""XOR, the smallest problem that needs a hidden neuron. xor.toml trains it."""

import jax
import numpy as np
from jax import Array

import jaxevo

NETWORK = jaxevo.NEATNetwork(2, 1)
INPUTS, ANSWERS = np.float32([[0, 0], [0, 1], [1, 0], [1, 1]]), np.float32([0, 1, 1, 0])
SOLVED = 16


def errors_of(genome: Array) -> Array:
    """Return how far off each of the four answers is."""
    return abs(jax.nn.sigmoid(NETWORK(genome, INPUTS)[:, 0]) - ANSWERS)


def fitness(key: Array, genome: Array) -> Array:
    """That of NEAT's paper, which is under `SOLVED`. So much is added once all four are right."""
    errors = errors_of(genome)
    return (4 - errors.sum()) ** 2 + SOLVED * (errors < 0.5).all()
