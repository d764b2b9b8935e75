import functools
import gc
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.extend import core
from jax.interpreters import mlir

from games_jax import SettingError, Snake, mergeable
from games_jax.native import call_natively, equations_of
from jaxevo.evaluation.layout import DEVICE_AXIS, Layout
from tests.games_jax.native_cases import GROUPS

# A primitive of another library's, or of a later JAX. What it turns into cannot be seen.
unknown = core.Primitive("unknown")
unknown.def_abstract_eval(lambda values: values)
mlir.register_lowering(unknown, mlir.lower_fun(jnp.sort, multiple_results=False))

# Whether XLA can merge an operation is settled before LLVM's slow optimisations.
QUICKLY = {"xla_backend_optimization_level": 0}
CASES = {
    "one write": (lambda i, x: x.at[i].add(1), True),
    "threefry": (lambda i, x: x + jax.random.normal(jax.random.key(i), x.shape), True),
    "a wide layer": (lambda i, x: x.at[:9].set(x @ jnp.outer(x, x[:9]) / 1e4), True),
    "a binary search": (lambda i, x: x + jnp.searchsorted(x, 0.5), True),
    "many writes": (lambda i, x: x.at[jnp.array([i, 7])].add(1), False),
    "a sort": (lambda i, x: jnp.sort(-x), False),
    "a search that sorts": (lambda i, x: x + jnp.searchsorted(x, x[:2], method="sort")[1], False),
    "a long sum": (lambda i, x: x / x.sum(), False),
    "a long inner product": (lambda i, x: x / (x @ x), False),
    "a matrix product": (lambda i, x: (x.reshape(-1, 8) @ x[:64].reshape(8, 8)).ravel() / 9, False),
    "an inverse": (lambda i, x: x + jnp.linalg.inv(jnp.diag(x[:2] + 9)).sum(), False),
    "an unknown primitive": (lambda i, x: unknown.bind(-x), False),
}


@pytest.fixture(autouse=True)
def switch_unset(monkeypatch):
    monkeypatch.delenv("JAXEVO_NATIVE_LOOP", raising=False)


def is_marked(program):
    return 'inlineable="false"' in program.as_text()


@pytest.mark.parametrize(("body", "merges"), CASES.values(), ids=CASES)
def test_any_loop_gives_its_usual_result_and_is_merged_if_xla_can(body, merges):
    def loop(values, unread):
        return jax.lax.fori_loop(0, 3, body, values)

    values = np.linspace(0.1, 1, 8192, dtype=np.float32)
    program = jax.jit(lambda *both: call_natively(loop, *both)).lower(values, 1.0).compile()
    np.testing.assert_allclose(program(values, 1.0), loop(values, 1.0), rtol=1e-4, atol=1e-5)
    assert is_marked(program) == merges


def test_a_loop_that_carries_only_one_large_array_compiles():
    def loop(values):
        return jax.lax.while_loop(lambda now: now[0] < 8, lambda now: 2 * now, values)

    assert (jax.jit(functools.partial(call_natively, loop))(np.ones(2**16)) == 8).all()


def loop_over(cases):
    """Return a loop that calls every case in each turn, and keeps their last results."""

    def results(values):
        return {name: case(values) for name, case in cases.items()}

    def loop(values):
        blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(results, values))
        return jax.lax.fori_loop(
            0, 3, lambda _, carry: (0.99 * carry[0], results(carry[0])), (values, blank)
        )[1]

    return loop


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("cases", GROUPS.values(), ids=GROUPS)
def test_the_listed_primitives_give_their_usual_results_when_merged(cases, dtype):
    loop, values = loop_over(cases), np.linspace(0.1, 0.9, 8, dtype=dtype)
    with jax.enable_x64(dtype == np.float64):
        program, ordinary = (
            jax.jit(function).lower(values).compile(QUICKLY)
            for function in (functools.partial(call_natively, loop), loop)
        )
        found, expected = jax.device_get((program(values), ordinary(values)))
    assert is_marked(program)
    for (path, leaf), usual in zip(
        jax.tree.leaves_with_path(found), jax.tree.leaves(expected), strict=True
    ):
        np.testing.assert_allclose(leaf, usual, rtol=1e-4, err_msg=jax.tree_util.keystr(path))


def test_no_primitive_is_listed_untried():
    values = np.linspace(0.1, 0.9, 8, dtype=np.float32)
    jaxprs = [jax.make_jaxpr(loop_over(cases))(values).jaxpr for cases in GROUPS.values()]
    equations = itertools.chain.from_iterable(map(equations_of, jaxprs))
    untried = mergeable.PRIMITIVES - {equation.primitive.name for equation in equations}
    untried -= {"reshard"}  # the next test has it
    in_this_jax = {item.name for item in gc.get_objects() if type(item) is core.Primitive}
    assert "sin" in in_this_jax
    assert not untried & in_this_jax


def test_a_write_to_a_constant_is_merged_on_several_devices_too():
    def loop(values):
        def body(i, now):
            return now + jnp.zeros((3, 3)).at[i, 1].set(now[0]).at[:, 2].set(now[1]).sum()

        return jax.lax.fori_loop(0, 3, body, values)

    mesh, rows = Layout(tuple(jax.devices())).mesh, jax.P(DEVICE_AXIS)
    merged = functools.partial(call_natively, loop)
    shared = jax.shard_map(merged, mesh=mesh, in_specs=rows, out_specs=rows, check_vma=False)
    traced = jax.jit(shared).trace(np.ones(6, "f"))
    assert "xla_cpu_small_call" in traced.lower().as_text()
    assert (traced.lower().compile()(np.ones(6, "f")) == 125).all()


def test_xla_acts_on_the_attribute_and_the_switch_turns_that_off(tmp_path, monkeypatch):
    game, key = Snake(size=8), jax.random.key(0)

    def move(state):
        return game.step(state, game.observe(state)[6:9].argmin())  # the first way that is free

    def play(key):
        return jax.lax.while_loop(lambda state: ~state.done, move, game.reset(key)).moves

    def kernels_and_moves(switch):
        monkeypatch.setenv("JAXEVO_NATIVE_LOOP", switch)
        lowered = jax.jit(lambda key: call_natively(play, key)).lower(key)
        program = lowered.compile({"xla_dump_to": str(tmp_path / switch)})
        # XLA writes an object file for each kernel that its runtime will dispatch.
        return len(list((tmp_path / switch).glob("*.o"))), int(program(key))

    (merged, moves), (apart, usual_moves) = kernels_and_moves("1"), kernels_and_moves("0")
    assert merged == 1
    assert apart > 5
    assert moves == usual_moves > 10


@pytest.mark.parametrize("value", ["off", "", "2"])
def test_any_other_value_of_the_switch_is_refused(value, monkeypatch):
    monkeypatch.setenv("JAXEVO_NATIVE_LOOP", value)
    with pytest.raises(SettingError, match=r"JAXEVO_NATIVE_LOOP.*0 \(off\) or 1 \(on\)"):
        call_natively(jnp.negative, 1.0)
