"""The fused kernel, as Pallas imitates it on a CPU, beside the plain evaluator."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jaxevo
from games_jax import CartPole, Flappy, Snake, XPilot, random
from games_jax.indexing import put, take
from jaxevo import JaxevoError
from jaxevo.evaluation import Layout, evaluate, fused_layout, gpu_layout
from jaxevo.evaluation.episode import advance, begin
from jaxevo.evaluation.fused.scalars import on_scalars
from jaxevo.evaluation.fused.words import packed, unpacked
from jaxevo.evaluation.pooling import PooledProblem
from jaxevo.policies import MLP
from jaxevo.training import preparing
from tests.support import Countdown, assert_same_run, keys

IS_OLD_JAX = jax.__version_info__ < (0, 12)
needs_new_jax = pytest.mark.skipif(IS_OLD_JAX, reason="the kernel needs JAX 0.12")
TABLE = np.float32(np.arange(22).reshape(11, 2) % 5)
KEY = jax.random.key(1)
OPERATIONS = {
    "rounding": lambda x, n: jnp.stack([jnp.floor(x), jnp.ceil(x), jnp.trunc(x)]),
    "finiteness": lambda x, n: jnp.isfinite(x),
    "powers": lambda x, n: jnp.stack([x**-2, x**3, jax.nn.sigmoid(x)]),
    "bits": lambda x, n: lax.population_count(n * 0x01234567),
    "narrow bits": lambda x, n: lax.population_count(n.astype(np.int8)),
    "narrow products": lambda x, n: jnp.dot(*[n.astype(np.int8)] * 2, preferred_element_type="i4"),
    "a fixed key": lambda x, n: random.uniform(random.fold_in(KEY, n[0])),
    "shifts": lambda x, n: jnp.stack([n[0] << n, n[0] >> n, lax.shift_right_logical(n[0], n)]),
    "places of the best": lambda x, n: jnp.stack([x.argmax(), x.argmin(), (n > 3).argmax()]),
    "reductions": lambda x, n: n.reshape(2, 3).max(axis=0) + n.sum() + (n > 0).all(),
    "running sums": lambda x, n: lax.cumsum(n.reshape(2, 3), axis=1, reverse=True),
    "products": lambda x, n: x.reshape(2, 3) @ TABLE[:3],
    "a table": lambda x, n: take(TABLE, n[0]),
    "a window": lambda x, n: lax.dynamic_slice(x.reshape(2, 3), n[:2], (1, 2)),
    "an update": lambda x, n: put(x, n[0] % 6, x[1]),
    "branches": lambda x, n: lax.switch(n[0], [jnp.negative, jnp.abs, jnp.flip], x),
    "draws": lambda x, n: random.uniform(random.fold_in(jax.random.wrap_key_data(_words(n)), 3)),
}


def _words(numbers):
    return numbers[:2].astype(np.uint32)


@needs_new_jax
@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_an_operation_on_scalars_gives_what_xla_gives(operation):
    chance = np.random.default_rng(0)
    floats = chance.choice(np.float32([np.nan, np.inf, *np.arange(-9, 9) / 4]), (200, 6))
    integers = chance.integers(-3, 40, (200, 6), np.int32) // np.int32([3, 1, 1, 1, 1, 1])[None]
    rewritten = on_scalars(operation, floats[0], integers[0])
    ours = jax.jit(jax.vmap(rewritten))(list(floats.T), list(integers.T))
    expected = jax.jit(jax.vmap(operation))(floats, integers).reshape(200, -1)
    np.testing.assert_allclose(np.transpose(ours), expected, rtol=1e-6)


@needs_new_jax
@pytest.mark.parametrize(
    "game", [Snake(5), Snake(4, "rays"), Flappy()], ids=["snake", "snake's rays", "flappy"]
)
def test_a_games_step_on_scalars_gives_the_same_states(game):
    policy = MLP(game.observation_size, 2, game.action_count)
    weights = jax.vmap(policy.decode)(jax.vmap(policy.init)(keys(64)))
    episodes = jax.vmap(begin, (None, None, 0))(game, policy, keys(64))
    like = jax.tree.map(lambda leaf: leaf[0], (weights, episodes))

    def step(words):
        weights, episode = unpacked(words, like)
        return packed((weights, advance(game, policy, weights, episode)[0]))

    words = jax.vmap(packed)((weights, episodes))
    plain, ours = jax.jit(jax.vmap(step)), jax.jit(jax.vmap(on_scalars(step, words[0])))
    for _ in range(6):
        words, mine = plain(words), np.transpose(ours(list(np.transpose(words))))
        np.testing.assert_array_equal(mine, words)


@needs_new_jax
def test_refilled_threads_keep_each_jobs_own_settings_and_stop_at_the_count_and_the_limit():
    game, policy = Countdown(np.arange(1, 101, dtype=np.int32)), MLP(1, 2)
    job = game, policy, jax.vmap(policy.init)(keys(100)), keys(100, 7)
    limits = {"count": jnp.int32(90), "max_steps": 70}
    fused = evaluate(*job, fused_layout(lanes=256), **limits)
    assert (fused.steps.min(), fused.steps.max()) == (0, 70)
    jax.tree.map(np.testing.assert_array_equal, fused, evaluate(*job, Layout(), **limits))


@needs_new_jax
def test_long_episodes_of_a_float_game_end_as_they_do_in_the_plain_evaluator():
    policy = MLP(4, 2)
    balancing = np.float32([0, 0.1, 0, 0.5, 0, 3, 0, 1, 0, 0])
    genomes = balancing[None] + 0.5 * jax.vmap(policy.init)(keys(200))
    job = CartPole(gravity=np.linspace(5, 15, 200, dtype="f")), policy, genomes, keys(1)
    fused, plain = evaluate(*job, fused_layout(lanes=128)), evaluate(*job, gpu_layout(policy))
    assert 20 < plain.won.sum() < 180
    # A wobbling pole magnifies any difference in rounding, so only short episodes must be equal.
    np.testing.assert_array_equal(np.minimum(fused.steps, 60), np.minimum(plain.steps, 60))
    assert np.mean(fused.won == plain.won) > 0.9


@needs_new_jax
def test_whole_games_of_snake_are_the_same():
    game, policy = Snake(4), MLP(12, 3)
    dodging = np.concatenate([np.zeros((6, 3)), -np.eye(3), np.zeros((4, 3))], dtype="f").ravel()
    job = game, policy, dodging[None] + 0.5 * jax.vmap(policy.init)(keys(150)), keys(2)
    fused, plain = evaluate(*job, fused_layout(lanes=128)), evaluate(*job, Layout())
    assert plain.steps.max() > 64
    assert plain.score.max() > 5
    np.testing.assert_array_equal(fused.steps, plain.steps)
    np.testing.assert_allclose(fused.fitness, plain.fitness, rtol=1e-6)


@needs_new_jax
@pytest.mark.parametrize(
    ("operation", "cause"),
    [
        (lambda x: lax.while_loop(lambda x: x[0] < 9, jnp.square, x), "a loop"),
        (lambda x: x[x.astype(int)], "indexing by an array"),
        (lambda x: x.at[x[0].astype(int)].add(1), "games_jax.indexing.put"),
        (lambda x: jax.random.normal(jax.random.key(x[0].astype(int))), "games_jax.random"),
        (lambda x: x % 1.5, "remainder of a float"),
        (jnp.sort, "the operation `sort`"),
    ],
)
def test_what_a_kernel_cannot_hold_is_refused_by_name(operation, cause):
    values = jnp.ones(3)
    with pytest.raises(JaxevoError, match=cause):
        jax.eval_shape(on_scalars(operation, values), list(values))


@pytest.mark.parametrize(
    ("game", "hidden", "cause"), [(CartPole(), 200, "is the most"), (XPilot(), 1, "complex64")]
)
def test_work_that_does_not_fit_in_registers_is_refused(game, hidden, cause):
    policy = jaxevo.load_config(game.name, {"policy.hidden": [hidden]}).space
    with pytest.raises(JaxevoError, match="needs JAX 0.12" if IS_OLD_JAX else cause):
        evaluate(game, policy, jnp.zeros((1, policy.genes)), keys(1), fused_layout())


def test_a_run_on_a_cpu_is_refused_before_it_writes_anything(tmp_path):
    with pytest.raises(JaxevoError, match="layout: the fused kernel needs a GPU"):
        jaxevo.train("cartpole", out=tmp_path / "run", overrides={"layout": "fused"})
    assert not (tmp_path / "run").exists()


def imitate_the_kernel(monkeypatch):
    def fused(game, policy, devices, lanes):
        return fused_layout(devices, 128)

    monkeypatch.setattr(preparing, "choose_layout", fused)


@needs_new_jax
@pytest.mark.parametrize("devices", [1, 2])
def test_a_whole_run_is_the_plain_evaluators_run(tmp_path, monkeypatch, devices):
    config = jaxevo.Config(game=Countdown(), population=9, episodes=2, devices=devices)
    jaxevo.train(config, out=tmp_path / "plain", generations=3, progress=False)
    imitate_the_kernel(monkeypatch)
    jaxevo.train(config, out=tmp_path / "fused", generations=3, progress=False)
    assert_same_run(tmp_path / "fused", tmp_path / "plain")


@needs_new_jax
def test_pooled_runs_keep_their_own_settings_in_one_launch():
    policy = MLP(1, 2)
    genomes = jax.vmap(jax.vmap(policy.init))(keys(3, 20))

    def scores(layout):
        def score(longest, key, genomes):
            problem = PooledProblem(Countdown(longest), policy, layout, episodes=2)
            return problem.score(key, genomes)[:3]

        return jax.jit(jax.vmap(score))(jnp.array([2, 20, 60]), keys(3), genomes)

    fused = scores(fused_layout(lanes=128))
    assert fused[2][0].max() <= 2 < fused[2][2].max()
    jax.tree.map(np.testing.assert_array_equal, fused, scores(Layout()))
