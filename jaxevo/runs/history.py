"""A run's earlier champions: the last one crowned in each of two spans for each doubling."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from games_jax.game import score_sign
from jaxevo.champions import Blueprint, Champion
from jaxevo.champions.blueprint import Given
from jaxevo.champions.champion import read_champion
from jaxevo.errors import JaxevoError
from jaxevo.storage import reading_arrays, write_arrays

SPANS = 63


def span_of(generation: int) -> int:
    """Number the span of generations that this one lies in: 1, 2, 3, 4-5, 6-7, 8-11, and so on.

    >>> [span_of(generation) for generation in (1, 2, 3, 4, 5, 6, 8)]
    [1, 2, 3, 4, 4, 5, 6]
    """
    doublings = generation.bit_length() - 1
    return 2 * doublings + ((generation >> max(doublings - 1, 0)) & 1)


def with_champion(history: Sequence[Champion], champion: Champion) -> list[Champion]:
    """Return the history as it stands while `champion` is the latest."""
    span = span_of(champion.generation)
    return [*(one for one in history if span_of(one.generation) < span), champion]


def write_history(path: Path, history: Sequence[Champion]) -> None:
    """Store champions, oldest first."""
    arrays = {
        "genome": np.stack([one.genome for one in history]),
        "generation": np.array([one.generation for one in history], np.int32),
        "score": np.array([one.validation_score for one in history]),
        "win_rate": np.array([one.validation_win_rate for one in history]),
        "fitness": np.array([one.validation_fitness for one in history]),
    }
    write_arrays(path, "history", arrays, history[-1].blueprint.details)


def read_history(path: Path, given: Given, blueprint: Blueprint | None = None) -> list[Champion]:
    """Return the stored champions, oldest first, with this blueprint or else the file's."""
    with reading_arrays(path, "history") as (arrays, details):
        blueprint = blueprint or Blueprint.read(path, details, given)
        if details["format"] == 1:  # its scores have the sign that makes higher better
            scores = _sign_of_scores(path, blueprint, arrays["score"][-1]) * arrays["score"]
            arrays |= {"score": scores, "fitness": np.full(len(scores), np.nan)}
        figures = (arrays[name].tolist() for name in ("generation", "score", "win_rate", "fitness"))
        return [Champion(blueprint, *row) for row in zip(arrays["genome"], *figures, strict=True)]


def _sign_of_scores(path: Path, blueprint: Blueprint, latest: float) -> int:
    """Where the game's code is not at hand, the champion shows its score with its own sign."""
    try:
        return score_sign(blueprint.encoding.subject)
    except JaxevoError:
        return -1 if latest * read_champion(path.parent, {}).validation_score < 0 else 1
