"""A run that was saved before some setting existed."""

import shutil

import jaxevo
from jaxevo.storage import reading_arrays, write_arrays
from tests.support import assert_same_run


def test_it_goes_on_with_that_settings_default(finished_run, tmp_path):
    for name in ("old", "new"):
        shutil.copytree(finished_run.folder, tmp_path / name)
    checkpoint = tmp_path / "old" / "checkpoint.safetensors"
    with reading_arrays(checkpoint, "checkpoint") as (arrays, details):
        del details["settings"]["policy"]["temperature"]
    write_arrays(checkpoint, "checkpoint", arrays, details)
    for name in ("old", "new"):
        assert jaxevo.resume(tmp_path / name, generations=33, progress=False).generations == 33
    assert_same_run(tmp_path / "old", tmp_path / "new")
