import numpy as np
import pytest

from jaxevo.leagues.ratings import rate

TRUTH = np.array([-450, -200, -30, 0, 180, 500])


def simulated(seed, games):
    chances = 1 / (1 + 10 ** ((TRUTH[None] - TRUTH[:, None]) / 400))
    wins = np.triu(np.random.default_rng(seed).binomial(games, chances), 1)
    return wins + np.triu(games - wins, 1).T


def test_known_strengths_are_recovered():
    np.testing.assert_allclose(rate(simulated(0, 20_000)).elo, TRUTH, atol=6)


def test_the_intervals_hold_the_truth_95_times_in_100():
    ratings = [rate(simulated(seed, 60)) for seed in range(200)]
    held = [(low <= TRUTH) & (high >= TRUTH) for _, low, high in ratings]
    assert np.mean(held) == pytest.approx(0.95, abs=0.02)


def test_an_unbeaten_player_has_a_finite_rating_with_a_wide_interval():
    elo, low, high = rate(np.array([[0, 100, 100], [0, 0, 50], [0, 50, 0]]))
    assert 500 < elo[0] < 1500
    assert (elo[1], high[0] - low[0] > 400) == (pytest.approx(elo[2]), True)
