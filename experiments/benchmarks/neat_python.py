"""The peer: neat-python, with the settings of its own XOR example.

As a program, it times a task in plain Python and prints one line of JSON.
"""

import configparser
import json
import math
import random
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import neat

POPULATION = 150
GENERATIONS = {"xor": 100, "cartpole": 60}
_VALUE = {
    **{"init_mean": 0, "init_stdev": 1, "init_type": "gaussian"},
    **{"min_value": -30, "max_value": 30, "mutate_power": 0.5, "replace_rate": 0.1},
}
_FIXED_AT_ONE = _VALUE | {"init_mean": 1, "init_stdev": 0, "replace_rate": 0, "mutate_rate": 0}
_GENES: dict[str, Any] = {
    "weight": _VALUE | {"mutate_rate": 0.8},
    "bias": _VALUE | {"mutate_rate": 0.7},
    "response": _FIXED_AT_ONE,
    "activation": {"default": "sigmoid", "options": "sigmoid", "mutate_rate": 0},
    "aggregation": {"default": "sum", "options": "sum", "mutate_rate": 0},
    "enabled": {
        "default": True,
        "mutate_rate": 0.01,
        "rate_to_true_add": 0,
        "rate_to_false_add": 0,
    },
    "compatibility": {"disjoint_coefficient": 1, "weight_coefficient": 0.5},
    "conn": {"add_prob": 0.5, "delete_prob": 0.5},
    "node": {"add_prob": 0.2, "delete_prob": 0.2},
}


def population_for(inputs: int, size: int, seed: int, *, recurrent: bool = False) -> Any:
    """Return a first generation of networks with one output. It runs until it is stopped."""
    genome = {f"{gene}_{key}": value for gene, own in _GENES.items() for key, value in own.items()}
    sections: dict[str, dict[str, Any]] = {
        "NEAT": {
            **{"pop_size": size, "reset_on_extinction": True, "no_fitness_termination": True},
            **{"fitness_criterion": "max", "fitness_threshold": 0},
        },
        "DefaultGenome": {
            **{"num_inputs": inputs, "num_outputs": 1, "num_hidden": 0},
            **{"feed_forward": not recurrent, "initial_connection": "full_direct"},
            **{"single_structural_mutation": False, "structural_mutation_surer": "default"},
            **genome,
        },
        "DefaultReproduction": {"elitism": 2, "survival_threshold": 0.2, "min_species_size": 2},
        "DefaultSpeciesSet": {"compatibility_threshold": 3},
        "DefaultStagnation": {
            "species_fitness_func": "max",
            "max_stagnation": 20,
            "species_elitism": 2,
        },
    }
    parser = configparser.ConfigParser()
    parser.read_dict(sections)
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder) / "neat.ini").open("w") as file:
            parser.write(file)
        config = neat.Config(*(vars(neat)[name] for name in list(sections)[1:]), str(path))
    return neat.Population(config, seed=seed)


def network_of(genome: Any, config: Any) -> Any:
    """Build a genome's network."""
    is_forward = config.genome_config.feed_forward
    kind = neat.nn.FeedForwardNetwork if is_forward else neat.nn.RecurrentNetwork
    return kind.create(genome, config)


def _xor(network: Any) -> tuple[float, int]:
    errors = [network.activate((a, b))[0] - (a ^ b) for a in (0, 1) for b in (0, 1)]
    return 4 - sum(error**2 for error in errors), 4


def _cartpole(network: Any) -> tuple[float, int]:
    x, speed, angle, spin = (random.uniform(-0.05, 0.05) for _ in range(4))
    steps = 0
    while steps < 500 and abs(x) <= 2.4 and abs(angle) <= math.pi / 15:
        force = math.copysign(10, network.activate((x, speed, angle, spin))[0] - 0.5)
        sine, cosine = math.sin(angle), math.cos(angle)
        shove = (force + 0.05 * spin**2 * sine) / 1.1
        tilt = (9.8 * sine - cosine * shove) / (2 / 3 - cosine**2 / 22)
        x, angle, steps = x + 0.02 * speed, angle + 0.02 * spin, steps + 1
        speed, spin = speed + 0.02 * (shove - tilt * cosine / 22), spin + 0.02 * tilt
    return steps, steps


def main(task: str, seeds: int) -> None:
    """Print the seconds and the steps of so many runs together."""
    play, inputs = {"xor": (_xor, 2), "cartpole": (_cartpole, 4)}[task]
    populations, steps = [population_for(inputs, POPULATION, seed) for seed in range(seeds)], 0

    def score(genomes: Any, config: Any) -> None:
        nonlocal steps
        for _, genome in genomes:
            genome.fitness, played = play(network_of(genome, config))
            steps += played

    start = time.perf_counter()
    for population in populations:
        population.run(score, GENERATIONS[task])
    print(json.dumps({"seconds": time.perf_counter() - start, "steps": steps}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
