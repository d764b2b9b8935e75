import jax
import pytest
from hypothesis import settings

import jaxevo
from tests.support import TINY_SNAKE

# Three devices on any machine: most populations do not divide by three.
jax.config.update("jax_num_cpu_devices", 3)
jax.config.update("jax_numpy_rank_promotion", "raise")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """A small Snake run that tests may read, or copy and then change."""
    out = tmp_path_factory.mktemp("finished") / "run"
    return jaxevo.train("snake", out=out, generations=30, overrides=TINY_SNAKE, progress=False)
