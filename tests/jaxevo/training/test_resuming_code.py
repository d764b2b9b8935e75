"""A run goes on with the code that it began with, wherever its project has moved, or not at all."""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import jaxevo
from jaxevo import JaxevoError
from jaxevo.cli import main
from tests.support import assert_same_run, contents, run_python

pytestmark = pytest.mark.usefixtures("in_a_folder_of_its_own")
FILES = {
    "fit.py": "import pathlib\nfrom centre import CENTRE\n"
    "SHIFT = pathlib.Path(__file__).with_name('shift.txt')\n"
    "def fitness(key, x):\n    return float(SHIFT.read_text()) - ((x - CENTRE) ** 2).sum()\n",
    "centre.py": "CENTRE = 2",
    "shift.txt": "0",
    "own.toml": 'population = 8\n[problem]\nfunction = "fit.py:fitness"\ngenes = 2',
    "sweep.toml": 'config = "own.toml"\ngenerations = 4\nseeds = 2',
}


@pytest.fixture
def project():
    Path("project").mkdir()
    for name, text in FILES.items():
        Path("project", name).write_text(text)
    jaxevo.train("project/own.toml", out="project/runs/a", generations=4, progress=False)
    return Path("project")


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("fit.py", FILES["fit.py"].replace("** 2", "** 4")),
        ("centre.py", "CENTRE = 3"),
        ("shift.txt", "5"),
    ],
    ids=["function", "neighbour", "data"],
)
def test_an_edit_is_refused_with_the_way_on(project, file, text, capsys):
    before = contents(project / "runs/a")
    (project / file).write_text(text)
    assert main(["resume", "project/runs/a", "--generations", "9"]) == 2
    assert "--start-from project/runs/a" in capsys.readouterr().err
    assert contents(project / "runs/a") == before
    assert (
        main(["train", "project/own.toml", "--start-from", "project/runs/a", "--generations", "2"])
        == 0
    )


def test_other_line_endings_are_no_edit(project):
    (project / "fit.py").write_bytes(FILES["fit.py"].replace("\n", "\r\n").encode())
    assert jaxevo.resume(project / "runs/a", generations=5, progress=False).generations == 5


def test_a_copied_project_uses_the_files_beside_it(project):
    whole = jaxevo.train(project / "own.toml", out="whole", generations=9, progress=False)
    swept = jaxevo.sweep(project / "sweep.toml", out=project / "s", plot=False, progress=False)
    shutil.copytree(project, "deeper/copy")
    for name in ("fit.py", "centre.py"):
        (project / name).write_text("raise SystemError")
    assert_same_run(
        jaxevo.resume("deeper/copy/runs/a", generations=9, progress=False).folder, whole.folder
    )
    shutil.rmtree("deeper/copy/s/trials/0-seed1"), Path("deeper/copy/s/winner.json").unlink()
    again = jaxevo.sweep("deeper/copy/sweep.toml", out="deeper/copy/s", plot=False, progress=False)
    assert again.winner == swept.winner


def test_two_projects_do_not_share_a_neighbour_of_one_name(project):
    shutil.copytree(project, "other")
    Path("other/centre.py").write_text("CENTRE = -2")
    for folder, centre in (("other", -2), ("project", 2)):
        run = jaxevo.train(f"{folder}/own.toml", generations=150, progress=False)
        assert run.best == pytest.approx([centre] * 2, abs=0.3)


def test_a_run_that_has_moved_alone_finds_its_code_or_is_told_where_it_is(project):
    shutil.move(project / "runs/a", project / "a")
    assert jaxevo.resume(project / "a", generations=5, progress=False).generations == 5
    shutil.move(project, "renamed"), shutil.move("renamed/a", "a")
    with pytest.raises(JaxevoError, match=r"fit\.py is gone\. Say where"):
        jaxevo.resume("a", generations=6)
    there = ["--set", "problem.function=renamed/fit.py:fitness"]
    assert main(["resume", "a", "--generations", "6", *there]) == 0
    assert main(["resume", "a", "--generations", "7"]) == 0


def test_a_second_script_must_bring_the_same_function():
    def cost(key, x):
        return -((x - 1) ** 2).sum()

    jaxevo.evolve(cost, 2, population=8, generations=3, out="run", progress=False)
    script = """
    import jaxevo

    def attempt(call):
        try:
            print(call().generations)
        except jaxevo.JaxevoError as error:
            print(error)

    def cost(key, x):
        return -((x + 1) ** 2).sum()

    jaxevo.evolve(cost, 2, population=8, generations=1, progress=False)
    attempt(lambda: jaxevo.resume("run", generations=5))
    attempt(lambda: jaxevo.evolve(cost, 2, generations=5, out="run", resume=True))

    def cost(key, x):
        return -((x - 1) ** 2).sum()

    attempt(lambda: jaxevo.evolve(cost, 2, population=9, generations=5, out="run", resume=True))
    attempt(lambda: jaxevo.evolve(cost, 2, generations=5, out="run", resume=True))
    """
    unnamed, other, changed, same = run_python(script).splitlines()
    assert "was an object in a Python program" in unnamed
    assert "start_from='run'" in other
    assert (changed.startswith("population cannot change"), same) == (True, "5")


class Pair(NamedTuple):
    left: np.ndarray
    right: float


def test_a_pytree_champion_reloads_as_its_pytree():
    like = {"layers": [Pair(np.ones((2, 2), np.float32), 0.5)], "name": "net", "spare": None}
    run = jaxevo.evolve(
        lambda key, t: t["layers"][0].left.sum(), like, generations=3, progress=False
    )
    away = shutil.copy(run.folder / "champion.safetensors", "away.safetensors")
    assert (
        type(run.best["layers"][0])
        is type(jaxevo.load(away, like=like).solution["layers"][0])
        is Pair
    )
    rebuilt = jaxevo.load(away).solution
    np.testing.assert_equal(rebuilt, run.best)
    assert (rebuilt["layers"][0].left.sum() > 4, rebuilt["name"]) == (True, "net")
