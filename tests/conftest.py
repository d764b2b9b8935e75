import gc
import signal

import jax
import pytest
from hypothesis import settings

import jaxevo
from tests.support import TINY_SNAKE

# Three devices on any machine: most populations do not divide by three.
jax.config.update("jax_num_cpu_devices", 3)
jax.config.update("jax_numpy_rank_promotion", "raise")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf to it
gc.set_threshold(100_000)  # tracing makes many small objects, and the default looks too often
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")
IS_PRETENDING = jax.make_user_context(False)  # keeps those traces apart in JAX's caches


@pytest.fixture(scope="session", autouse=True)
def compile_cache(tmp_path_factory):
    """One that the test processes and the commands that they start share, not the user's own."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if base.name.startswith("popen") else base) / "compiled"
    options = {
        "jax_compilation_cache_dir": str(folder),
        "jax_compilation_cache_max_size": 2**30,  # with a size, JAX locks the folder as it writes
        "jax_persistent_cache_min_compile_time_secs": 0.3,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in options.items():
            jax.config.update(name, value)
            patch.setenv(name.upper(), str(value))
        yield


@pytest.fixture
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """A small Snake run that tests may read, or copy and then change."""
    out = tmp_path_factory.mktemp("finished") / "run"
    return jaxevo.train("snake", out=out, generations=30, overrides=TINY_SNAKE, progress=False)


@pytest.fixture
def pretend_gpu(monkeypatch):
    """JAX seems to have a GPU as its default, so code takes its GPU's schedule. Cores run it."""
    cores = jax.local_devices()
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(jax, "local_devices", lambda backend=None: cores)
    with IS_PRETENDING(True):
        yield


@pytest.fixture(params=["cpu", "gpu"])
def either_schedule(request):
    if request.param == "gpu":
        request.getfixturevalue("pretend_gpu")
