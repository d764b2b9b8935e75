import jax
import numpy as np
import pytest
from scipy import stats

from jaxevo.operators import (
    RankSelection,
    RouletteSelection,
    ScaledRouletteSelection,
    TournamentSelection,
    TruncationSelection,
)
from jaxevo.operators.selection import reach_of
from tests.jaxevo.built_in import SELECTIONS

FITNESS = [8, 4, 2, 1, 1]
PERFECT = [np.inf, np.inf, 3, -1, -np.inf]
BEATEN = np.arange(5, -1, -1) / 5
draw_compiled = jax.jit(lambda selection, *rest: selection(*rest), static_argnums=3)


def draw(selection, fitness, count=50_000):
    drawn = draw_compiled(selection, jax.random.key(0), np.float32(fitness), count)
    return np.bincount(drawn, minlength=len(fitness))


@pytest.mark.parametrize(
    ("selection", "fitness", "odds"),
    [
        (TruncationSelection(0.4), FITNESS, [1, 1, 0, 0, 0]),
        (TruncationSelection(0.01), FITNESS, [1, 0, 0, 0, 0]),
        (TournamentSelection(1), FITNESS, [1] * 5),
        (TournamentSelection(3), FITNESS, -np.diff(BEATEN**3)),
        (RouletteSelection(), FITNESS, FITNESS),
        (RouletteSelection(), [2, -1, -2], [4, 1, 0]),
        (RouletteSelection(), [3e38, 3e38, 1e38], [3, 3, 1]),
        (RouletteSelection(), [0, 0, 0], [1, 1, 1]),
        (RouletteSelection(), [-7, -7, np.nan], [1, 1, 0]),
        (RankSelection(2), FITNESS, [4, 3, 2, 1, 0]),
        (RankSelection(1.5), FITNESS, [6, 5, 4, 3, 2]),
        (TruncationSelection(0.4), PERFECT, [1, 1, 0, 0, 0]),
        (TournamentSelection(1), PERFECT, [1, 1, 1, 1, 0]),
        (RouletteSelection(), PERFECT, [1, 1, 0, 0, 0]),
        (ScaledRouletteSelection(10), PERFECT, [10, 10, 1, 1, 0]),
        (ScaledRouletteSelection(10), [np.inf] * 4 + [np.nan], [1, 1, 1, 1, 0]),
        (RankSelection(2), PERFECT, [3, 2, 1, 0, 0]),
    ],
)
def test_parents_are_drawn_with_the_stated_odds(selection, fitness, odds):
    counts, odds = draw(selection, fitness), np.array(odds) / np.sum(odds)
    assert not counts[odds == 0].any()
    assert not counts[reach_of(selection, len(fitness)) :].any()
    if (odds > 0).sum() > 1:
        assert stats.chisquare(counts[odds > 0], odds[odds > 0] * counts.sum()).pvalue > 1e-3


@pytest.mark.parametrize("kind", SELECTIONS.values())
@pytest.mark.parametrize("finite", [0, 1, 2])
def test_a_failure_is_never_drawn_while_there_is_a_choice(kind, finite):
    fitness = [*FITNESS[:finite], -np.inf, *[np.nan] * (39 - finite)]
    assert draw(kind(), fitness, 1000)[: max(finite, 1)].sum() == 1000
