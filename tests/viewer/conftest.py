import pytest

import jaxevo


@pytest.fixture(scope="session")
def flappy_run(tmp_path_factory):
    return jaxevo.train("flappy-original", out=tmp_path_factory.mktemp("flappy"), progress=False)


@pytest.fixture
def no_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
