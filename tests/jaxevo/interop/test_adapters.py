"""Against the real libraries. `make test-interop` runs these where they are installed."""

import jax
import jax.numpy as jnp
import pytest

import jaxevo
from tests.support import assert_same_run

gymnax = pytest.importorskip("gymnax")
# These libraries' own warnings and broadcasting are not ours to mend.
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def with_numpys_broadcasting():
    with jax.numpy_rank_promotion("allow"):
        yield


@pytest.mark.parametrize("strategy", ["Sep_CMA_ES", "SimpleGA"])
def test_an_evosax_algorithm_maximises_and_resumes(strategy, tmp_path):
    def peak(key, x):
        return -jnp.sum((x - 1) ** 2)

    options = {
        "algorithm": "evosax",
        "overrides": {"algorithm.strategy": strategy},
        "population": 64,
        "progress": False,
    }
    whole = jaxevo.evolve(peak, 4, generations=60, out=tmp_path / "whole", **options)
    jaxevo.evolve(peak, 4, generations=20, out=tmp_path / "parts", **options)
    assert_same_run(
        jaxevo.resume(tmp_path / "parts", generations=60, progress=False).folder, whole.folder
    )
    assert whole.champion.validation_score > -0.2
