"""Three classic problems for `evolve`, each as its arguments: `jaxevo.evolve(**vessel())`."""

from typing import Any

import numpy as np

from jaxevo import Bits, Integer, Permutation, Real

BEST_VESSEL = 6059.714
_PLATE = 0.0625  # inches: steel comes in multiples of this


def circle_tour(cities: int, seed: int) -> dict[str, Any]:
    """The shortest round trip through shuffled points on a circle, which follows the circle."""
    places = np.exp(2j * np.pi * np.random.default_rng(seed).permutation(cities) / cities)

    def length(route: np.ndarray) -> float:
        return float(abs(places[route] - places[np.roll(route, 1)]).sum())

    return {"fitness": length, "genome": Permutation(cities), "minimise": True}


def knapsack(items: int, seed: int) -> tuple[dict[str, Any], float]:
    """The most value within half of the weight. Also return it, by dynamic programming."""
    draws = np.random.default_rng(seed)
    weights = draws.integers(5, 100, items)
    values, limit = weights + draws.integers(-4, 30, items), weights.sum() // 2
    most = np.zeros(limit + 1)
    for weight, value in zip(weights, values, strict=True):
        most[weight:] = np.maximum(most[weight:], most[:-weight] + value)
    problem = {
        "fitness": lambda packed: values[packed].sum(),
        "constraints": lambda packed: weights[packed].sum() - limit,
        "genome": Bits(items),
    }
    return problem, most[-1]


def vessel() -> dict[str, Any]:
    """The cheapest pressure vessel, after Sandgren (1990)."""

    def cost(design: dict[str, Any]) -> float:
        shell, head = _PLATE * design["shell"], _PLATE * design["head"]
        radius, length = design["radius"], design["length"]
        steel = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
        return steel + shell**2 * (3.1661 * length + 19.84 * radius)

    def limits(design: dict[str, Any]) -> list[float]:
        radius = design["radius"]
        return [
            0.0193 * radius - _PLATE * design["shell"],
            0.00954 * radius - _PLATE * design["head"],
            1_296_000 - np.pi * radius**2 * (design["length"] + 4 / 3 * radius),
        ]

    plates, inches = Integer(1, 99), Real(10, 200)
    genome = {"shell": plates, "head": plates, "radius": inches, "length": inches}
    return {"fitness": cost, "constraints": limits, "genome": genome, "minimise": True}
