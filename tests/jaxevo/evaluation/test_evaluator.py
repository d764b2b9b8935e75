import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from games_jax import CartPole, Snake, component
from jaxevo.evaluation import Layout, choose_layout, evaluate, evaluate_one, gpu_layout
from jaxevo.policies import MLP
from tests.games_jax.test_snake_traces import GENOME, POLICY
from tests.support import Countdown, Spot, keys

SNAKE = Snake(8, "rays", "original-4")
SNAKE_GENOMES = GENOME[None] + np.random.default_rng(0).normal(0, 0.5, (7, 468)).astype("f")
POLE_POLICY = MLP(4, 16, 2)
LAYOUTS = {
    "one lane": (1, 1, None),
    "one lane on three devices": (3, 1, None),
    "a tile": (1, 16, None),
    "more lanes than jobs": (2, 64, None),
    "bursts": (1, 16, 7),
    "the GPU's": (2, gpu_layout(POLICY).lanes, gpu_layout(POLICY).burst),
}


def layout_of(devices, lanes, burst):
    return Layout(tuple(jax.devices()[:devices]), lanes, burst)


@jax.jit
def move(game, policy, genome, state):
    return game.step(state, policy.act(policy.decode(genome), (), game.observe(state))[0])


def play_by_hand(game, policy, genome, key):
    state, steps = game.reset(key), 0
    while not state.done:
        state, steps = move(game, policy, genome, state), steps + 1
    return game.fitness_of(state), state.score, state.won, steps


@functools.cache
def snake_by_hand():
    rows = zip(SNAKE_GENOMES, keys(7, 6), strict=True)
    return np.array([[play_by_hand(SNAKE, POLICY, g, key) for key in row] for g, row in rows])


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_each_episode_ends_as_it_does_alone(layout):
    played = evaluate(SNAKE, POLICY, SNAKE_GENOMES, keys(7, 6), layout_of(*layout))
    assert len(np.unique(played.steps)) > 10
    np.testing.assert_allclose(np.stack(played[:4], axis=-1), snake_by_hand(), rtol=2e-7)


@pytest.mark.parametrize(
    "layout", [(1, 2, None), (1, 40, None), (3, 16, None), (2, 33, 8), (1, 999, 32)]
)
def test_a_float_game_gives_the_same_bits_at_any_lane_or_device_count(layout):
    genomes = jax.vmap(POLE_POLICY.init)(keys(200))
    played = [
        evaluate(CartPole(), POLE_POLICY, genomes, keys(2), layout_of(*which))
        for which in (layout, (1, 16, layout[2] and 3))
    ]
    assert (played[0].steps > 100).sum() > 20
    jax.tree.map(np.testing.assert_array_equal, *played)


@component
class Alternator:
    """Acts 1, 0, 1, 0 and so on, from memory."""

    genes, observation_size, action_count = 1, 1, 2

    def decode(self, genome):
        return genome

    def blank_memory(self):
        return jnp.int32(1)

    def act(self, weights, memory, observation):
        return memory, 1 - memory


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_jobs_keep_their_own_parameters_and_memory_and_stop_when_done(layout):
    game, episode_keys = Countdown(jnp.array([1, 90, 5, 30, 2])), keys(5, 21)
    lengths = jax.vmap(lambda game, row: jax.vmap(game.reset)(row).left)(game, episode_keys)
    played = evaluate(game, Alternator(), jnp.zeros((5, 1)), episode_keys, layout_of(*layout))
    np.testing.assert_array_equal(played.steps, lengths)
    np.testing.assert_array_equal(played.score, (lengths + 1) // 2)


def test_one_genome_spreads_its_episodes_over_more_devices_than_it_fills():
    for count in (1, 4):
        played = evaluate_one(
            Countdown(), Alternator(), jnp.zeros(1), keys(count), layout_of(3, 1, None)
        )
        np.testing.assert_array_equal(played.steps, jax.vmap(Countdown().reset)(keys(count)).left)


@pytest.mark.parametrize("layout", [(1, 1, None), (2, 1, None), (1, 4, None)])
def test_it_works_inside_a_users_jit_vmap_and_scan(layout):
    def steps(episode_keys):
        return evaluate(SNAKE, POLICY, SNAKE_GENOMES, episode_keys, layout_of(*layout)).steps

    by_episode = keys(7, 6).T[..., None]
    for batched in (jax.vmap(steps), functools.partial(jax.lax.map, steps)):
        np.testing.assert_array_equal(
            jax.jit(batched)(by_episode)[..., 0].T, snake_by_hand()[..., 3]
        )


def compiled(game, policy, population, layout):
    genomes = jax.ShapeDtypeStruct((population, policy.genes), np.float32)
    return (
        jax.jit(lambda *job: evaluate(game, policy, *job, layout)).lower(genomes, keys(1)).compile()
    )


@pytest.mark.parametrize("layout", [Layout(), Layout(lanes=256, burst=32)])
def test_working_memory_does_not_hold_a_state_or_weights_for_each_job(layout):
    memory = compiled(Snake(20, "rays"), POLICY, 1_000_000, layout).memory_analysis()
    assert memory.temp_size_in_bytes < 40 * 1_000_000


@pytest.mark.parametrize("game", [Snake(20, "rays"), Snake(32), CartPole()])
def test_the_default_cpu_layout_compiles_to_one_native_call(game):
    policy = MLP(game.observation_size, 16, game.action_count)
    program = compiled(game, policy, 5000, choose_layout(game, policy)).as_text()
    entry = program[program.index("\nENTRY") :]
    assert 'xla_cpu_small_call="true"' in entry
    assert " while(" not in entry


def test_the_gpu_layout_asks_the_host_only_between_bursts():
    job = functools.partial(evaluate, SNAKE, POLICY, layout=gpu_layout(POLICY))
    program = str(jax.make_jaxpr(job)(SNAKE_GENOMES, keys(3)))
    assert program.count(" while[") == 1
    assert " cond[" not in program


@pytest.mark.parametrize(
    ("game", "genomes", "episode_keys", "fault"),
    [
        (SNAKE, SNAKE_GENOMES[:, :-1], (2,), "genomes must be"),
        (SNAKE, SNAKE_GENOMES, (6, 2), "keys must be"),
        (CartPole(gravity=np.ones(3)), SNAKE_GENOMES, (2,), "each game parameter"),
        (Snake(8), SNAKE_GENOMES, (2,), "12 inputs and 3 actions"),
    ],
)
def test_wrong_shapes_are_refused(game, genomes, episode_keys, fault):
    with pytest.raises(ValueError, match=fault):
        evaluate(game, POLICY, genomes, keys(*episode_keys))


@pytest.mark.parametrize("lanes", [1, 16])
def test_64_bit_mode_changes_no_episode(lanes):
    policy = MLP(4, 8, 2)
    job = (
        CartPole(),
        policy,
        np.asarray(jax.vmap(policy.init)(keys(20))),
        keys(2),
        Layout(lanes=lanes),
    )
    narrow = evaluate(*job)
    with jax.enable_x64():
        np.testing.assert_array_equal(evaluate(*job).score, narrow.score)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_limit_cuts_off_each_episode_that_reaches_it_and_no_other(layout):
    genomes, layout = jax.vmap(POLE_POLICY.init)(keys(90)), layout_of(*layout)
    whole, cut = (
        evaluate(CartPole(), POLE_POLICY, genomes, keys(2), layout, max_steps=limit).steps
        for limit in (500, 23)
    )
    assert (whole < 23).sum() > 20
    assert (whole > 23).sum() > 20
    np.testing.assert_array_equal(cut, np.minimum(whole, 23))


def test_a_step_that_cannot_join_the_native_loop_plays_in_a_batch_unless_its_network_is_large():
    class Turning(Spot):
        def step(self, state, action):
            rows = state.board.reshape(-1, 2) @ jnp.eye(2, dtype=state.board.dtype)[::-1]
            return super().step(state._replace(board=rows.reshape(state.board.shape)), action)

    small, large = MLP(60, 2), MLP(60, 512, 2)
    cases = (Spot(), small), (Turning(), small), (Turning(), large)
    assert [choose_layout(game, policy).lanes for game, policy in cases] == [1, 32, 1]
