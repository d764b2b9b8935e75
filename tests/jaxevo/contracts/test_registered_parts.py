"""Every registered part keeps its kind's contract, and is traced no more often than it must be."""

import ast
import dataclasses
import warnings
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest

import jaxevo
from experiments.benchmarks.presets import installed_presets
from games_jax import GAMES
from jaxevo import registry
from jaxevo.config.files import build_config, config_from
from jaxevo.config.tables import flatten, to_table
from jaxevo.contracts import kind_of
from jaxevo.contracts.parts import PROTOCOLS
from jaxevo.training.preparing import examine, prepare
from tests.support import Spot
from viewer.games import drawing_of

BITS = {"game": {"name": "xpilot", "task": "attack", "observation": "advisors"}}
TOUR = {"problem.function": jnp.var, "problem.genome": {"kind": "permutation", "size": 5}}
# What a part needs of the run that tries it. Most need nothing.
NEEDS = {
    ("policy", "network"): flatten(to_table(jaxevo.MLP(4, 2)), "policy."),
    ("game", "brax"): {"game.env": "inverted_pendulum", "game.max_steps": 20},
    ("policy", "cnn"): {"game.name": Spot},
    ("policy", "graph"): {"algorithm.name": "neat"},
    ("policy", "neat_network"): {"algorithm.name": "neat", "policy.inputs": 4, "policy.outputs": 2},
    ("policy", "plan"): {"game.name": "jumpers", "game.scene": "tower2"},
    ("policy", "advisor"): BITS | {"algorithm.name": "queue_ga"},
    ("policy", "board"): BITS | {"algorithm.name": "random_search"},
    ("algorithm", "queue_ga"): {"algorithm.mutation.name": "gaussian"},
    ("algorithm", "map_elites"): {
        "algorithm.descriptors": ["steps"],
        "algorithm.ranges": [[0, 99]],
    },
    ("algorithm", "cma_mae"): {"algorithm.descriptors": ["steps"], "algorithm.ranges": [[0, 99]]},
    **dict.fromkeys([("crossover", "order"), ("crossover", "by_kind")], TOUR),
    **{("mutation", name): TOUR for name in ("swap", "inversion", "by_kind")},
    ("algorithm", "advisory_board"): BITS | {"policy.name": "board"},
    ("mutation", "flip"): BITS | {"policy.name": "advisor"},
}
LIBRARIES = {"gymnax", "brax", "evosax", "pgx"}
PARTS = [(kind, name) for kind in PROTOCOLS for name in registry.built_in(kind) if kind != "league"]


@pytest.fixture(autouse=True)
def with_the_leniency_that_a_library_needs(request):
    is_library = any(name in request.node.name for name in LIBRARIES)
    with jax.numpy_rank_promotion("allow" if is_library else "raise"), warnings.catch_warnings():
        if "brax" in request.node.name:  # it uses what MuJoCo and JAX have deprecated
            warnings.simplefilter("ignore")
        yield


def class_of(kind, name):
    if name in LIBRARIES:
        pytest.importorskip(name)
    return registry.find(kind, name)


@pytest.mark.parametrize(("kind", "name"), PARTS)
def test_it_keeps_its_contract(kind, name):
    cls = class_of(kind, name)
    assert jaxevo.check(cls, NEEDS.get((kind, name))) == kind
    assert registry.name_for(cls) == name


@pytest.mark.parametrize(("kind", "name"), PARTS)
def test_a_subclass_is_known_by_its_methods_and_not_by_its_name(kind, name):
    subclass = type("Mine", (class_of(kind, name),), {})
    assert (kind_of(subclass), registry.name_for(subclass)) == (kind, "<python>:Mine")


@pytest.mark.parametrize(("kind", "name"), [part for part in PARTS if part[1] != "advisory_board"])
def test_it_is_traced_once_for_each_use_and_its_numbers_change_no_program(kind, name):
    cls, traces = class_of(kind, name), []
    methods = {"game": "step", "policy": "build", "algorithm": "tell"}
    method = next(
        m for m in (methods.get(kind), "mutate", "__call__", "build", "act") if m in dir(cls)
    )

    def counted(self, *arguments, **options):
        traces.append(method)
        return getattr(cls, method)(self, *arguments, **options)

    key = kind if kind in methods else f"algorithm.{kind}"
    counting = type("Counting", (cls,), {method: counted})
    settings = {f"{key}.name": counting, "devices": 1, "stop.generations": 1} | NEEDS.get(
        (kind, name), {}
    )
    config = (
        config_from({}, settings)
        if "problem.function" in settings
        else jaxevo.load_config("cartpole", settings)
    )
    examined, devices = examine(config), jaxevo.claim_devices(1)
    traces.clear()
    program = prepare(config, examined, devices).program
    program.trace()
    assert len(traces) <= (2 if method in ("step", "build", "act", "mutate") else 1)

    def nudged(leaf):
        return leaf * 0.99 if isinstance(leaf, float) else leaf

    other = build_config(to_table(jax.tree.map(nudged, config)), chosen=())
    assert prepare(dataclasses.replace(other, seed=5), examined, devices).program is program


def test_every_built_in_game_has_a_preset_and_a_drawing():
    assert {jaxevo.load_config(name).game.name for name in installed_presets()} >= GAMES.keys()
    assert all(drawing_of(game()).aspect > 0 for game in GAMES.values())


def test_outside_the_recipes_the_engine_imports_no_game_by_its_class():
    engine = Path(jaxevo.__file__).parent
    files = set(engine.rglob("*.py")) - set((engine / "recipes").rglob("*.py"))
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    imported = {node.name for node in nodes if isinstance(node, ast.alias)}
    assert "Game" in imported
    assert not imported & {game.__name__ for game in GAMES.values()}
