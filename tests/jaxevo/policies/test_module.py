"""Other libraries' networks as policies."""

import json

import equinox
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from games_jax import CartPole, SettingError
from jaxevo import JaxevoError, ModulePolicy
from jaxevo.cli import main
from tests.support import Spot, assert_same_run, keys, run_python

IN_A_FILE = """
import equinox, jax, jaxevo
network = equinox.nn.MLP(4, 2, 8, 1, key=jax.random.key(0))
policy = jaxevo.ModulePolicy(lambda network, observation: network(observation), network)
"""


def equinox_policy():
    return ModulePolicy(lambda network, seen: network(seen), equinox.nn.MLP(4, 2, 8, 1, key=keys()))


def train(policy, out, generations, game=None, **options):
    config = jaxevo.Config(game or CartPole(), policy, population=64, episodes=4, devices=1)
    return jaxevo.train(config, out=out, generations=generations, progress=False, **options)


def test_an_equinox_network_starts_as_given_learns_and_resumes(tmp_path):
    policy = equinox_policy()
    run = train(policy, tmp_path / "whole", 40)
    first = run.history()[0]
    assert equinox.tree_equal(
        first.policy.params_of(jnp.asarray(first.genome)), policy.params, typematch=False
    )
    champion = jaxevo.load(run.folder, policy=equinox_policy())
    assert champion.evaluate(50).score_mean > 400
    network, seen = champion.policy.params_of(champion.genome), np.float32([0, 0, 0.1, 0.5])
    assert champion.act(seen) == np.argmax(network(seen))

    train(equinox_policy(), tmp_path / "parts", 5)
    train(equinox_policy(), tmp_path / "parts", 40, resume=True)
    assert_same_run(tmp_path / "parts", run.folder)
    other = ModulePolicy(lambda network, seen: -network(seen), policy.params)
    with pytest.raises(JaxevoError, match="other code than this run was trained with"):
        train(other, tmp_path / "parts", 50, resume=True)


def test_a_recurrent_network_gets_its_memory_and_the_observations_shape(tmp_path):
    def apply(weights, memory, board):
        memory += jnp.einsum("hwc,wc->", board, weights)
        return memory, memory

    sides = np.outer([-1, -1, -1, 1, 1, 1], [0, 1.0])
    run = train(ModulePolicy(apply, sides, memory=0.0), tmp_path, 1, Spot(unseen_for=2))
    assert run.champion.evaluate(100).score_mean == 1


def test_one_in_a_file_trains_sweeps_and_is_judged_on_the_command_line(tmp_path, capsys):
    (tmp_path / "net.py").write_text(IN_A_FILE)
    named, run = ["--set", f"policy.name={tmp_path}/net.py:policy"], str(tmp_path / "run")
    small = ["--set", "population=8", "--generations", "2", "--out", run]
    assert main(["train", "cartpole", *named, *small]) == 0
    run_python(f"import jaxevo; assert jaxevo.resume({run!r}, generations=3).generations == 3")
    capsys.readouterr()
    assert main(["eval", run]) == 2
    assert "--set policy.name=" in capsys.readouterr().err
    assert main(["eval", run, *named, "--episodes", "5", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["score_mean"] > 5


def test_a_sweep_compares_two_networks(tmp_path):
    def linear(sign, name):
        return ModulePolicy(lambda w, seen: sign * seen @ w, np.float32([0, 0.5, 3, 1]), name=name)

    config = jaxevo.Config(CartPole(), population=4, stop=jaxevo.Stop(generations=1))
    sweep = {"config": config, "grid": {"policy": [linear(1, "good"), linear(-1, "bad")]}}
    jaxevo.sweep(sweep, out=tmp_path, plot=False, progress=False)
    runs = [jaxevo.load_run(trial) for trial in sorted((tmp_path / "trials").iterdir())]
    good, bad = (run.metrics()["mean_score"][0] for run in runs)
    assert good > 2 * bad


@pytest.mark.parametrize(
    ("apply", "params", "cure"),
    [
        (jnp.dot, np.ones((2, 5)), r"shape is \(4,\). Make the params for that shape"),
        (jnp.dot, np.ones((3, 4)), "3 outputs, and cartpole needs 2. Change its last layer"),
        (jnp.dot, np.ones((2, 4), int), "no floats to evolve"),
    ],
)
def test_a_network_that_does_not_fit_its_game_names_the_cure(apply, params, cure):
    with pytest.raises(SettingError, match=cure):
        jaxevo.Config(CartPole(), ModulePolicy(apply, params))


def test_random_genomes_are_spread_as_each_leaf_is():
    params = {"weights": np.linspace(-1, 3, 8, dtype="f").reshape(2, 4), "gain": np.ones(2, "f")}
    module = ModulePolicy(lambda p, seen: p["gain"] * (p["weights"] @ seen), params).build(
        CartPole()
    )
    drawn = jax.vmap(module.params_of)(jax.vmap(module.init)(keys(2000)))
    assert (drawn["gain"] == 1).all()
    assert (drawn["weights"].mean(), drawn["weights"].std()) == pytest.approx((1, 1.31), abs=0.04)
