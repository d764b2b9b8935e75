import pytest

import jaxevo
from tests.jaxevo.evaluation.test_lanes_last import Beads
from tests.support import assert_same_run


@pytest.mark.parametrize("precision", [32, 64])
def test_a_run_of_small_arrays_is_the_same_on_any_devices(tmp_path, precision):
    for devices in (1, 2):
        config = jaxevo.Config(game=Beads(), population=40, devices=devices, precision=precision)
        jaxevo.train(config, out=tmp_path / str(devices), generations=5, progress=False)
    assert_same_run(tmp_path / "1", tmp_path / "2")
