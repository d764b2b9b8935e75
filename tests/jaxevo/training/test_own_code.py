import functools
import re
import shutil
import sys
import textwrap
from pathlib import Path

import equinox
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image

import jaxevo
from jaxevo import JaxevoError
from jaxevo.cli import main
from jaxevo.storage import reading_arrays, write_arrays
from tests.support import TINY_SNAKE, Countdown, assert_same_run

ROOT = Path(__file__).parents[3]
CONFIG = '[problem]\nfunction = "fit.py:fitness"\ngenes = 6\n[algorithm]\nname = "cma_es"\n'
pytestmark = pytest.mark.usefixtures("in_a_folder_of_its_own")


def write_problem(code, folder=Path()):
    (folder / "fit.py").write_text(textwrap.dedent(code))
    (folder / "own.toml").write_text("population = 24\n" + CONFIG)
    return str(folder / "own.toml")


def test_a_config_names_a_function_beside_it_and_the_run_resumes_and_plots():
    Path("é x").mkdir()
    config = write_problem("def fitness(key, x):\n    return 7 - ((x - 2) ** 2).sum()", Path("é x"))
    assert main(["train", config, "--out", "whole", "--generations", "60"]) == 0
    assert main(["train", config, "--out", "parts", "--generations", "25"]) == 0
    run = jaxevo.resume("parts", generations=60, progress=False)
    assert_same_run(run.folder, Path("whole"))
    assert (run.steps, run.metrics()["best_score"][-1]) == (
        pytest.approx(60 * 25.5, abs=30),
        pytest.approx(7, abs=1e-4),
    )
    shutil.rmtree("é x")
    np.testing.assert_allclose(jaxevo.load("whole").genome, 2, atol=0.01)
    assert main(["plot", "whole", "--out", "a.png"]) == 0


def test_cma_es_restarts_when_it_has_converged():
    run = jaxevo.evolve(
        lambda key, x: ((x - 1) ** 2).sum(),
        3,
        algorithm="cma_es",
        population=16,
        generations=400,
        minimise=True,
        progress=False,
    )
    assert run.metrics()["restarts"][-1] >= 3
    assert run.champion.validation_score < 1e-9


def test_an_equinox_model_evolves_as_it_is():
    model, inputs = (
        equinox.nn.MLP(1, 1, 8, 1, key=jax.random.key(0)),
        jnp.linspace(-1, 1, 9)[:, None],
    )

    def error(key, model):
        with jax.numpy_rank_promotion("allow"):
            return jnp.mean((jax.vmap(model)(inputs) - abs(inputs)) ** 2)

    run = jaxevo.evolve(
        error, model, algorithm="snes", generations=150, minimise=True, progress=False
    )
    assert error(None, run.best) == pytest.approx(run.champion.validation_score, abs=1e-6)
    assert run.champion.validation_score < error(None, model) / 100


def test_a_function_that_jax_cannot_trace_works_with_a_warning_and_keeps_its_errors():
    calls = []

    def cost(key, x):
        calls.append(float(x[0]))
        if len(calls) > 2000:
            raise KeyError("tired")
        return abs(calls[-1] - 3)

    options = {
        "population": 20,
        "bounds": (0, 10),
        "minimise": True,
        "out": "run",
        "progress": False,
    }
    with pytest.warns(UserWarning, match="test_own_code.py, line .* far slower"):
        assert jaxevo.evolve(cost, 1, algorithm="snes", generations=30, **options).best[
            0
        ] == pytest.approx(3, abs=0.05)
    with (
        pytest.warns(UserWarning, match="slower"),
        pytest.raises(KeyError, match="tired"),
    ):
        jaxevo.evolve(cost, 1, generations=500, resume=True, **options)
    assert jaxevo.load("run").validation_score < 0.05


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("\ndef fitness(key, x):\n    return x", r"fit.py, line 2: .*one number.*shape \(6,\)"),
        ("def fitness(key, x):\n    x.sum()", "fit.py, line 1: .*returned None"),
        ("def fitness(key, x):\n    return 1 / 0", "fit.py, line 2: ZeroDivisionError"),
        ("def fitness(key, x):\n    return x @ x[:2]", "fit.py, line 2: ValueError"),
        ("def fitness():\n    return 0", "fit.py, line 1: .*or a key and a genome"),
        ("def fitness(key, x:\n", "fit.py, line 1: SyntaxError"),
        ("\n\nimport nothing_of_the_kind", "fit.py, line 3: ModuleNotFoundError"),
        ("def fitnes(key, x):\n    return 0", "has no fitness. Did you mean fitnes?"),
    ],
    ids=range(8),
)
def test_a_fault_points_into_the_users_file_and_leaves_no_folder(code, message, capsys):
    assert main(["train", write_problem(code), "--out", "run"]) == 2
    assert re.search(message, capsys.readouterr().err)
    assert not Path("run").exists()


def test_cma_es_on_a_million_genes_is_refused_with_an_estimate_and_an_alternative():
    with pytest.raises(JaxevoError, match=r"at least [\d,.]{8} GiB.*use sep_cma_es"):
        jaxevo.evolve(lambda key, x: x.sum(), 10**6, algorithm="cma_es", population=16)


def test_a_built_in_game_takes_a_fitness_of_its_final_state():
    Path("fit.py").write_text("def quick_death(state):\n    return -state.moves")
    overrides = TINY_SNAKE | {"game.fitness": "fit.py:quick_death"}
    run = jaxevo.train("snake", out="run", generations=10, overrides=overrides, progress=False)
    metrics = run.metrics()
    np.testing.assert_allclose(
        -50 * metrics["mean_fitness"], np.diff(metrics["steps"], prepend=0), 1e-5
    )
    assert jaxevo.resume("run", generations=11, progress=False).metrics()["best_fitness"][-1] < 0
    Path("fit.py").unlink()
    assert jaxevo.load("run").game.fitness == "apples"


def test_the_tutorials_game_is_checked_trained_and_watched_and_never_run_unasked(capsys):
    source = (ROOT / "experiments" / "examples" / "catch.py").read_text()
    assert len(source.splitlines()) < 100
    Path("catch.py").write_text(source)
    for line in re.findall(
        "^jaxevo (.*catch.*)", (ROOT / "docs" / "your-own.md").read_text(), re.MULTILINE
    ):
        assert main(line.split()) == 0
    assert jaxevo.load("runs/catch", game="catch.py:Catch").evaluate(100).win_rate > 0.9
    with Image.open("catch.gif") as gif:
        assert gif.n_frames > 100
    Path("catch.py").write_text("open('was run', 'w').close()")
    for command in (["eval"], ["watch", "--out", "a.png"], ["export", "--out", "a.onnx"]):
        assert main([command[0], "runs/catch", *command[1:]]) == 2
        assert "opening a champion runs no code" in capsys.readouterr().err
    assert main(["plot", "runs/catch", "--out", "a.png"]) == 0
    assert not Path("was run").exists()


def test_check_explains_a_fault_at_its_line(capsys):
    source = (ROOT / "experiments" / "examples" / "catch.py").read_text()
    Path("bad.py").write_text(
        source.replace("jnp.where(caught, next_x, state.ball_x)", "next_x if caught else 0")
    )
    assert main(["check", "bad.py:Catch"]) == 2
    assert re.search(r"jnp.where in place of `if`.*bad.py, line 7\d", capsys.readouterr().err)


def test_an_installed_package_offers_a_game(monkeypatch):
    Path("games-1.dist-info").mkdir()
    Path("games-1.dist-info/METADATA").write_text("Name: games\nVersion: 1")
    Path("games-1.dist-info/entry_points.txt").write_text(
        "[jaxevo.games]\ncount = tests.support:Countdown"
    )
    monkeypatch.setattr(sys, "path", [str(Path.cwd()), *sys.path])
    rows = []
    jaxevo.train(
        "cartpole",
        out="run",
        generations=3,
        overrides={"game.name": "count"},
        callbacks=[rows.append],
        progress=False,
    )
    assert [row.generation for row in rows] == [1, 2, 3]
    assert jaxevo.load("run").game == Countdown()


@pytest.mark.parametrize("algorithm", ["map_elites", "nsga2"])
def test_an_archives_elites_are_saved_plotted_and_watched(algorithm, capsys):
    overrides = TINY_SNAKE | {"algorithm.name": algorithm}
    elites = jaxevo.train(
        "snake", out="run", generations=30, overrides=overrides, progress=False
    ).archive()
    assert len(elites.places) > 3
    if algorithm == "nsga2":
        assert (np.diff(elites.traits, axis=0) > 0).all()  # more apples take more moves
    assert main(["plot", "run", "--archive", "--out", "a.png"]) == 0
    assert (
        main(["watch", "run", "--elite", ",".join(map(str, elites.places[1])), "--out", "b.png"])
        == 0
    )
    assert (
        main(
            ["watch", "run", "--elite", ",".join(["99"] * len(elites.places[0])), "--out", "b.png"]
        )
        == 2
    )
    assert "The nearest is at" in capsys.readouterr().err


def test_a_strategy_gives_the_same_run_on_any_devices_and_stops_by_steps():
    for devices in (1, 3):
        overrides = TINY_SNAKE | {
            "algorithm.name": "snes",
            "devices": devices,
            "stop.steps": 20_000,
        }
        steps = jaxevo.train(
            "snake", out=str(devices), overrides=overrides, progress=False
        ).metrics()["steps"]
    assert_same_run(Path("1"), Path("3"))
    assert steps[-2] < 20_000 <= steps[-1]


def sphere(key, x):
    return -(x**2).sum()


@pytest.mark.parametrize("bounds", [([0, 0, 0], [1, 1, 1]), (0, 1, 2), [(0, 1), (0, 1)]])
def test_bounds_are_one_pair_or_a_pair_for_each_gene(bounds):
    with pytest.raises(JaxevoError, match="bounds"):
        jaxevo.evolve(sphere, np.int64(3), bounds=bounds)


def test_a_run_does_not_go_on_with_another_problem():
    shifted = functools.wraps(sphere)(lambda key, x: 100 + sphere(key, x))
    options = {"out": "run", "population": 8, "progress": False}
    run = jaxevo.evolve(shifted, 2, generations=2, **options)
    assert run.config.problem.function.startswith("<python>")
    with pytest.raises(JaxevoError, match="evolves 2 genes, and this genome has 7"):
        jaxevo.evolve(shifted, 7, resume=True, **options)
    with pytest.raises(JaxevoError, match="outside this run's bounds"):
        jaxevo.evolve(sphere, 2, bounds=(50, 60), overrides={"start_from": "run"})


def test_resuming_takes_a_new_stopping_rule_and_refuses_other_changes():
    options = {"out": "run", "population": 8, "progress": False}
    jaxevo.evolve(sphere, 2, overrides={"episodes": 2, "stop.generations": 2}, **options)
    changes = {"episodes": 2, "stop.generations": 5}
    assert jaxevo.evolve(sphere, 2, resume=True, overrides=changes, **options).generations == 5
    with pytest.raises(JaxevoError, match="episodes cannot change"):
        jaxevo.evolve(sphere, 2, resume=True, overrides={"episodes": 3}, **options)


def test_a_name_that_is_not_text_runs_no_code(finished_run):
    Path("marker.py").write_text("open('mark', 'w').close()")
    with reading_arrays(finished_run.folder / "champion.safetensors", "champion") as stored:
        arrays, details = stored
    details["player"]["game"]["name"] = ["/../marker.py:X"]
    write_arrays(Path("odd.safetensors"), "champion", arrays, details)
    with pytest.raises(JaxevoError, match=r"game\.name"):
        jaxevo.load("odd.safetensors")
    assert not Path("mark").exists()
