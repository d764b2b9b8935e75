import dataclasses
import re
import tomllib

import jax.numpy as jnp
import numpy as np
import pytest

from experiments.benchmarks.presets import installed_presets
from games_jax import CartPole, SettingError
from jaxevo import GA, MLP, Config, JaxevoError, Stop, load_config
from jaxevo.algorithms import NSGA2
from jaxevo.config.files import config_from
from jaxevo.config.stored import config_text
from jaxevo.config.tables import to_table
from jaxevo.operators import GaussianMutation, TournamentSelection, UniformMutation
from tests.support import Endless

CLEAN = 'population = 1000\n[game]\nname = "snake"\nsize = 8\n'


@pytest.mark.parametrize("preset", installed_presets())
def test_a_written_config_reads_back_the_same(preset, tmp_path):
    config = load_config(preset, {"seed": 2**63 - 1})
    (tmp_path / "c.toml").write_text(config_text(config, tmp_path))
    assert load_config(tmp_path / "c.toml") == config
    assert tomllib.loads(config_text(config, tmp_path))["checkpoint_seconds"] > 0


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"populaton": 9}, "unknown key populaton. Did you mean population?"),
        ({"game.sise": 9}, "Did you mean game.size?"),
        ({"algorithm.mutaton.rate": 0.1}, "Did you mean algorithm.mutation.rate?"),
        ({"mutation.rate": 0.1}, "Did you mean algorithm.mutation.rate?"),
        ({"generations": 5}, "Did you mean stop.generations?"),
        ({"game.gravity": 1}, "unknown key game.gravity. Choose from game.name, game.size"),
        ({"game.name": "snak"}, "game.name: 'snak' is unknown. Did you mean snake?"),
        ({"game": "cartpole"}, "Did you mean game.name?"),
        ({"game.size": 33}, "game.size: 33 is not valid: expected int <= 32"),
        ({"game.size.x": 3}, "game.size: {'x': 3} is not valid"),
        ({"population": 0}, "population: 0 is not valid: expected int >= 1"),
        ({"population": 10**9}, "over the limit"),
        ({"episodes": 10**9}, "population times episodes"),
        ({"seed": -1}, "seed: -1"),
        ({"policy.hidden": [8, 0]}, "policy.hidden: [8, 0] is not valid"),
        ({"policy.activation": "gelu"}, "choose from sigmoid, stepwise_sigmoid, tanh"),
        ({"algorithm.mutation.rate": 1.5}, "algorithm.mutation.rate: 1.5"),
        ({"algorithm.mutation.scale": float("inf")}, "algorithm.mutation.scale: inf"),
        ({"algorithm.mutation.scale": float("nan")}, "algorithm.mutation.scale: nan"),
        ({"stop.seconds": 0}, "stop.seconds: 0"),
    ],
)
def test_a_bad_setting_is_named_with_its_cause(overrides, message):
    with pytest.raises(JaxevoError, match=re.escape(message)):
        load_config("snake", overrides)


def test_a_new_name_drops_only_the_old_settings_of_its_table():
    base = load_config("snake", {"algorithm.mutation.rate": 0.7, "algorithm.elites": 9})
    changes = {"algorithm.mutation.scale": 2, "algorithm.mutation.name": "uniform"}
    algorithm = load_config(base, changes).algorithm
    assert (algorithm.mutation, algorithm.elites) == (UniformMutation(scale=2), 9)
    assert load_config(base, {"algorithm.name": "ga"}) == base
    assert load_config(base, {"game.name": "cartpole"}).game == CartPole()


def test_overrides_may_be_nested_or_components():
    changes = {"algorithm": {"selection": TournamentSelection(3), "mutation": {"rate": 1}}}
    algorithm = load_config(Config(CartPole()), changes).algorithm
    assert (algorithm.selection, algorithm.mutation) == (
        TournamentSelection(3),
        GaussianMutation(1),
    )


def test_a_file_can_build_on_a_preset_and_its_stop_replaces_the_presets(tmp_path):
    (tmp_path / "c.toml").write_text('preset = "snake"\ngame.size = 6\n[stop]\ngenerations = 3')
    config = load_config(tmp_path / "c.toml")
    assert (config.game.size, config.stop) == (6, Stop(generations=3))
    assert config.algorithm == load_config("snake").algorithm


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("1000", "1e3"),
        CLEAN.replace("8", '"8"'),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved, tmp_path):
    path = tmp_path / "mes réglages.toml"
    path.write_bytes(saved.encode())
    assert load_config(path) == load_config(Config(CartPole()), tomllib.loads(CLEAN))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN[:-15].encode(), "not valid TOML, or is cut off"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"", "game.name: give either"),
        (b"format = 3\n" + CLEAN.encode(), "Upgrade jaxevo"),
        (b'preset = "cartpol"', "Did you mean cartpole"),
        (CLEAN.encode() + b"[stop]", "stopping rule"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(content, cause, tmp_path):
    (tmp_path / "c.toml").write_bytes(content)
    with pytest.raises(JaxevoError, match=f"c.toml.*{cause}"):
        load_config(tmp_path / "c.toml")


def test_a_written_config_cut_anywhere_is_refused(tmp_path):
    text = config_text(load_config("snake"), tmp_path).rstrip()
    for length in range(len(text)):
        (tmp_path / "c.toml").write_text(text[:length])
        with pytest.raises(JaxevoError):
            load_config(tmp_path / "c.toml")


@pytest.mark.parametrize(
    ("make", "key"),
    [
        (lambda: Config("snake"), "game"),
        (lambda: Config(CartPole), "game"),
        (lambda: Config(CartPole(), policy=MLP(5, 2)), "policy"),
        (lambda: Config(CartPole(), stop={"generations": 3}), "stop"),
        (
            lambda: Config(CartPole(), algorithm=GA(selection=GaussianMutation())),
            "algorithm.selection",
        ),
        (lambda: GA(selection="tournament"), "selection"),
    ],
)
def test_a_part_of_the_wrong_kind_is_refused(make, key):
    with pytest.raises(SettingError, match=f"^{key}: "):
        make()


def test_array_values_become_plain_ones():
    config = load_config(Config(CartPole(gravity=jnp.float32(9))), {"policy.hidden": [np.int64(3)]})
    assert (repr(config.game.gravity), repr(config.policy.hidden)) == ("9.0", "(3,)")


@pytest.mark.parametrize("start", ['preset = "snake"', 'game.name = "snake"'])
def test_a_quoted_key_is_the_same_as_a_dotted_one(start, tmp_path):
    (tmp_path / "a.toml").write_text(f'{start}\n"game.size" = 8\n"stop.steps" = 5')
    (tmp_path / "b.toml").write_text(f"{start}\ngame.size = 8\nstop.steps = 5")
    assert load_config(tmp_path / "a.toml") == load_config(tmp_path / "b.toml")


FUNCTION = {"problem.function": "fit.py:fitness", "problem.genes": 3}
LEARNER = {"algorithm.name": "q_learning"}


@pytest.mark.parametrize(
    ("preset", "changes", "key", "value"),
    [
        ("cartpole", LEARNER, "episodes", 2),
        ("cartpole", LEARNER, "shared_episodes", False),
        ("cartpole", LEARNER, "restart_after", 5),
        ("cartpole", LEARNER, "lanes", 16),
        ("xpilot-original", {}, "league.boards", 4),
        ("xpilot", {"league.earlier": 0}, "league.kept", 3),
        ("cartpole", {}, "league.kept", 3),
        ("cartpole", {"algorithm.name": "hill_climbing"}, "population", 9),
        ("cartpole", {}, "stop.converged", True),
        ("cartpole", {}, "policy.scales", [1, 1, 1, 1]),
        ("cartpole", {"game.name": Endless}, "stop.win_rate", 0.5),
        (None, FUNCTION, "lanes", 16),
        (None, FUNCTION, "max_episode_steps", 9),
        (None, FUNCTION, "policy.hidden", [3]),
        (None, FUNCTION | {"problem.bounds": [[0, 1]]}, "problem.spread", 2),
    ],
)
def test_a_setting_that_would_have_no_effect_is_refused_by_name(preset, changes, key, value):
    base = to_table(load_config(preset)) if preset else {}
    config_from(base, changes)
    with pytest.raises(JaxevoError, match=f"^{key.partition('.')[0]}"):
        config_from(base, changes | {key: value})


def test_a_presets_settings_that_a_change_leaves_with_no_effect_are_dropped(tmp_path):
    config = load_config("snake", LEARNER)
    assert config.restart_after == 0
    assert "restart_after" not in config_text(config, tmp_path)
    assert load_config("cartpole", {"game.name": Endless}).stop == Stop(generations=500)


def test_a_functions_config_says_nothing_of_leagues_or_networks(tmp_path):
    (tmp_path / "fit.py").touch()
    written = tomllib.loads(config_text(config_from({}, FUNCTION, tmp_path), tmp_path / "run"))
    assert not {"league", "policy"} & written.keys()
    assert written["problem"]["function"] == "../fit.py:fitness"
    assert list(written["code"]) == ["../fit.py:fitness"]


def test_a_part_that_is_changed_keeps_the_other_settings_of_its_default():
    algorithm = load_config(
        "snake", {"algorithm": {"name": "nsga2", "mutation.scale": 1}}
    ).algorithm
    assert algorithm.mutation == dataclasses.replace(NSGA2().mutation, scale=1)
