"""Inputs far past any real use, and disks that fail, under a cap on memory and time."""

import errno
import json
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from jaxevo.cli import main
from tests.support import contents

CAPPED = """
import json, resource, sys
from jaxevo.cli import main
resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33))
for command in json.loads(sys.argv[1]):
    print(main(command.split()), file=sys.stderr)
"""
REFUSALS = {
    "train huge.toml": "over the limit of 16 MiB",
    "sweep huge.toml --out out": "over the limit of 16 MiB",
    "landscape huge.json": "over the limit of 16 MiB",
    "train xpilot --set game.map=huge.xp": "over the limit of 4 MiB",
    "eval huge.safetensors": "over the limit of 0.5 GiB",
    "eval deep.safetensors": "damaged",
    "train deep.toml": "not valid TOML",
    "train digits.toml": "not valid TOML",
    "train snake --set " + "a." * 900 + "a=1": "a key has at most 16 parts",
    "train snake --set population=" + "[" * 5000: "population: ",
    "train snake --set policy.hidden=[16384,16384]": "over the limit of 67,108,864 in a genome",
    "train snake --set population=1e9": "genes in all",
    "landscape tower3 --angles 1e5": "--angles",
}
pytestmark = pytest.mark.usefixtures("in_a_folder_of_its_own")


def test_each_input_has_a_limit_and_is_refused_past_it():
    for ending in ("toml", "json", "xp", "safetensors"):
        with Path(f"huge.{ending}").open("wb") as sparse:
            sparse.truncate(2**34)
    Path("deep.toml").write_text("a = " + "[" * 100_000)
    Path("digits.toml").write_text("population = " + "9" * 5000)
    header = json.dumps({"__metadata__": {"jaxevo": "[" * 200_000}}).encode()
    Path("deep.safetensors").write_bytes(struct.pack("<Q", len(header)) + header)
    command = [sys.executable, "-c", CAPPED, json.dumps(list(REFUSALS))]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread reserves addresses
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)
    lines = done.stderr.splitlines()
    assert lines[1::2] == ["2"] * len(REFUSALS)
    for message, cause in zip(lines[::2], REFUSALS.values(), strict=True):
        assert cause in message
    assert not [path for path in Path().iterdir() if path.is_dir()]


@pytest.mark.parametrize("number", [errno.EROFS, errno.EACCES, errno.ENOSPC])
def test_a_folder_that_cannot_be_written_is_named_and_stays_whole(
    number, finished_run, monkeypatch, capsys
):
    folder, opened = Path(shutil.copytree(finished_run.folder, "run")), Path.open
    before = contents(folder)

    def refusing(path, mode="r", *arguments, **options):
        if mode[0] != "r":
            raise OSError(number, os.strerror(number), str(path))
        return opened(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", refusing)
    assert main(["resume", "run", "--generations", "40"]) == 2
    assert f"cannot write run/metrics.csv: {os.strerror(number)}" in capsys.readouterr().err
    assert main(["resume", "run"]) == 0
    assert contents(folder) == before
