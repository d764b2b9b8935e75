import dataclasses
import json

import jax
import numpy as np
import pytest
import safetensors.numpy

import jaxevo
from jaxevo import JaxevoError
from jaxevo.champions import Blueprint
from jaxevo.storage import reading_arrays, write_arrays
from tests.games_jax.snake_model import STEPS, SnakeModel, referee
from tests.support import DATA

CHAMPION = jaxevo.load(DATA / "format_1_run")


def recorded(champion, path, episodes):
    result = champion.evaluate(episodes, seed=3, record=path)
    assert result == champion.evaluate(episodes, seed=3)
    return result, json.loads(path.read_text())["episodes"]


@pytest.mark.parametrize("size", [6, 7, 14])
def test_an_independent_referee_agrees_with_a_record(size, tmp_path):
    result, episodes = recorded(CHAMPION.with_settings({"game.size": size}), tmp_path / "r.json", 6)
    ends = [referee(episode) for episode in episodes]
    assert [end.eaten for end in ends] == [episode["score"] for episode in episodes]
    assert [end.eaten + (not end.won) for end in ends] == [len(e["foods"]) for e in episodes]
    assert result.score_mean == np.mean([end.eaten for end in ends])
    assert result.win_rate == np.mean([end.won for end in ends])
    assert result.steps == sum(end.moves for end in ends)


def test_act_plays_the_recorded_moves_from_the_models_senses(tmp_path):
    (episode,) = recorded(CHAMPION, tmp_path / "r.json", 1)[1]
    model = SnakeModel(episode["size"], episode["start"], episode["foods"][0])
    for action in episode["actions"]:
        assert model.turns()[CHAMPION.act(model.relative())] == STEPS[action]
        model.move(action, [*episode["foods"], None][model.eaten + 1])


def test_a_float_games_record_is_the_episode_that_was_scored(tmp_path):
    run = jaxevo.train(
        "cartpole", out=tmp_path, generations=1, overrides={"population": 9}, progress=False
    )
    result, episodes = recorded(run.champion, tmp_path / "r.json", 100)
    assert result.score_min < result.score_max
    assert all(len(episode["actions"]) == episode["score"] for episode in episodes)


def test_results_do_not_depend_on_devices_or_batches_but_on_the_seed(monkeypatch):
    expected = CHAMPION.evaluate(10, devices=1)
    monkeypatch.setattr("jaxevo.champions.match._EPISODES_PER_CALL", 5)
    assert CHAMPION.evaluate(10, devices=3) == expected
    assert CHAMPION.evaluate(10, devices=3, seed=1).steps != expected.steps


@pytest.mark.parametrize(
    "overrides", [{"game.observation": "rays"}, {"policy.hidden": [3]}, {"seed": 1}]
)
def test_settings_that_would_break_the_network_are_refused(overrides):
    with pytest.raises(JaxevoError, match=next(iter(overrides))):
        CHAMPION.with_settings(overrides)


def test_a_saved_copy_is_the_same_champion(tmp_path):
    CHAMPION.save(tmp_path / "elsewhere")
    copy = jaxevo.load(tmp_path / "elsewhere")
    assert (copy.encoding, repr(copy)) == (CHAMPION.encoding, repr(CHAMPION))
    np.testing.assert_array_equal(copy.genome, CHAMPION.genome)


def test_transposed_arrays_are_stored_right(tmp_path):
    transposed = np.arange(6.0).reshape(2, 3).T
    write_arrays(tmp_path / "file", "test", {"array": transposed}, {})
    np.testing.assert_array_equal(
        safetensors.numpy.load_file(tmp_path / "file")["array"], transposed
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: b"", "cut off"),
        (lambda data: data[:100], "cut off"),
        (lambda data: data[:-1], "cut off"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        (lambda data: safetensors.numpy.save({"genome": np.ones(3)}), "not a jaxevo champion"),
        (
            lambda data: (DATA / "format_1_run/checkpoint.safetensors").read_bytes(),
            "is a checkpoint",
        ),
    ],
)
def test_a_damaged_file_is_named_with_its_cause(change, cause, tmp_path):
    (tmp_path / "bad").write_bytes(
        change((DATA / "format_1_run/champion.safetensors").read_bytes())
    )
    with pytest.raises(JaxevoError, match=f"bad .*{cause}"):
        jaxevo.load(tmp_path / "bad")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 3}, "format 3.*Upgrade"),
        ({"rules_version": 2}, "version 2 of snake's rules"),
        ({"player": {"game": {"name": "os:system"}}}, "'os:system' is unknown"),
        (
            {"player": {"game": {"name": "cartpole"}, "policy": {"name": "mlp"}}},
            "needs 114",
        ),
    ],
)
def test_a_file_that_this_version_cannot_play_is_refused(change, cause, tmp_path):
    with reading_arrays(DATA / "format_1_run/champion.safetensors", "champion") as (
        arrays,
        details,
    ):
        write_arrays(tmp_path / "other", "champion", arrays, details | change)
    with pytest.raises(JaxevoError, match=cause):
        jaxevo.load(tmp_path / "other")


def test_a_changed_setting_in_a_file_is_noticed(tmp_path):
    number = str(CHAMPION.generation).encode()
    stored, field = CHAMPION.as_bytes(), rb"\"generation\": "
    (tmp_path / "a").write_bytes(stored.replace(field + number, field + b"9" * len(number)))
    with pytest.raises(JaxevoError, match="checksum"):
        jaxevo.load(tmp_path / "a")


def test_an_agent_keeps_its_memory_as_evaluation_does():
    player = dataclasses.replace(CHAMPION.encoding, policy=jaxevo.MLPSettings(memory=4))
    policy = player.policy.build(player.game)
    genome = np.random.default_rng(0).normal(size=policy.genes).astype("f")
    champion = dataclasses.replace(CHAMPION, blueprint=Blueprint.of(player), genome=genome)
    observations = np.random.default_rng(1).normal(size=(40, 12)).astype("f") / 4

    def step(memory, observation):
        return policy.act(policy.decode(genome), memory, observation)[::-1]

    expected = jax.lax.scan(step, policy.blank_memory(), observations)[1].tolist()
    assert list(map(champion.agent().act, observations)) == expected
    assert [champion.agent().act(observation) for observation in observations] != expected
    with pytest.raises(JaxevoError, match=r"champion\.agent\(\)"):
        champion.act(observations[0])
