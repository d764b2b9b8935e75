"""Papers' settings, beside their formulas in NumPy and optax."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy.stats import rankdata

import jaxevo
from games_jax import SettingError
from jaxevo.algorithms import ARS, PGPE, OpenES, Vector
from tests.support import assert_same_run, keys

START = np.float32([1, -2, 3, 0.5, 0])
SPACE = Vector(len(START), spread=7)


def generations(algorithm, count, population=20):
    """Yield each generation's mean, offsets from it, fitness, and the next state."""
    state = algorithm.init(keys(), SPACE, population, START)
    for key in keys(count):
        mean, genomes = np.asarray(state.mean), np.asarray(algorithm.ask(key, state))
        fitness = -(genomes**2).sum(axis=1)
        state = algorithm.tell(state, genomes, fitness)
        yield mean, genomes - mean[None], fitness, state


def papers_ranks(fitness):
    return (rankdata(fitness) - 1) / (len(fitness) - 1) - 0.5


@pytest.mark.parametrize(
    ("name", "options"),
    [("sgd", {"momentum": 0.9}), ("adam", {"b2": 0.999, "eps": 1e-8}), ("adamw", {}), ("lion", {})],
)
def test_open_es_is_salimans_and_others_with_any_optimiser(name, options):
    decays = {"sigma_decay": 0.5, "sigma_limit": 0.03, "learning_rate_decay": 0.9}
    chosen = {"optimiser": name, "optimiser_options": options, "weight_decay": 0.05}
    algorithm = OpenES(0.1, 0.02, absolute=True, **decays, **chosen)
    peer = getattr(optax, name)(optax.exponential_decay(0.02, 1, 0.9), **options)
    moments = peer.init(START)
    for age, (mean, offsets, fitness, state) in enumerate(generations(algorithm, 4)):
        sigma = max(0.1 * 0.5**age, 0.03)
        assert offsets.std() == pytest.approx(sigma, rel=0.3)
        gradient = papers_ranks(fitness) @ offsets / (len(fitness) * sigma**2)
        step, moments = peer.update(np.float32(0.05 * mean - gradient), moments, mean)
        np.testing.assert_allclose(state.mean - mean, step, rtol=1e-3, atol=1e-6)


def test_pgpe_follows_the_offsets_and_its_sigma_decays_to_its_limit():
    settings = {"sigma_decay": 0.5, "sigma_limit": 0.03, "sigma_learning_rate": 0}
    algorithm = PGPE(0.1, 2, absolute=True, optimiser="sgd", **settings)
    for age, (mean, offsets, fitness, state) in enumerate(generations(algorithm, 3), 1):
        expected = 2 * papers_ranks(fitness) @ offsets / len(fitness)
        np.testing.assert_allclose(state.mean - mean, expected, rtol=1e-3, atol=1e-6)
        np.testing.assert_allclose(state.sigma, max(0.1 * 0.5**age, 0.03), rtol=1e-6)


def test_ars_is_mania_and_others_second_algorithm():
    algorithm = ARS(0.1, 0.02, top=0.3, absolute=True, sigma_decay=1, learning_rate_decay=1)
    for mean, offsets, fitness, state in generations(algorithm, 3):
        forward, backward = fitness.reshape(2, 10)
        best = np.argsort(-np.maximum(forward, backward))[:3]
        deviation = np.std([forward[best], backward[best]])
        expected = 0.02 / (3 * deviation) * (forward - backward)[best] @ (offsets[best] / 0.1)
        np.testing.assert_allclose(state.mean - mean, expected, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("worst", [np.nan, -np.inf, -3e38])
def test_ars_steps_away_from_a_failure(worst):
    state = ARS().init(keys(), SPACE, 2, START)
    genomes = ARS().ask(keys(), state)
    step = ARS().tell(state, genomes, jnp.float32([3e38, worst])).mean - START
    assert np.isfinite(step).all()
    assert step @ (genomes[0] - START) > 0


@pytest.mark.parametrize(
    ("kind", "settings", "fault"),
    [
        (OpenES, {"optimiser": "adamm"}, "optax has none of that name. Did you mean adam"),
        (OpenES, {"optimiser_options": {"momentum": 1}}, "optimiser_options: .*momentum"),
        (OpenES, {"optimiser_options": {"mask": len}}, "only numbers, texts and lists"),
        (OpenES, {"optimiser": "lbfgs"}, "lbfgs cannot run so"),
        (OpenES, {"sigma_limit": 2}, "at most sigma"),
        (OpenES, {"halves_every": 9, "sigma_decay": 1, "learning_rate_decay": 1}, "take its place"),
        (PGPE, {"learning_rate_limit": 0.1}, "it needs learning_rate_decay"),
    ],
)
def test_settings_that_cannot_work_are_refused(kind, settings, fault):
    with pytest.raises(SettingError, match=fault):
        kind(**settings)


def test_a_papers_settings_are_traced_stored_and_resumed(tmp_path):
    algorithm = OpenES(optimiser="sgd", optimiser_options={"momentum": 0.5}, sigma_decay=0.9)
    assert 0.9 in jax.tree.leaves(algorithm)
    options = {"overrides": {"algorithm": algorithm, "population": 8}, "progress": False}
    jaxevo.train("cartpole", out=tmp_path / "whole", generations=4, **options)
    jaxevo.train("cartpole", out=tmp_path / "parts", generations=2, **options)
    assert jaxevo.resume(tmp_path / "parts", generations=4).config.algorithm == algorithm
    assert_same_run(tmp_path / "parts", tmp_path / "whole")
