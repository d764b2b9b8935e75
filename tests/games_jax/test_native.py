import jax
import jax.numpy as jnp
import numpy as np
import pytest

from games_jax.native import call_natively

CASES = {
    "one write": (lambda i, x: x.at[i].add(1), True),
    "threefry": (lambda i, x: x + jax.random.normal(jax.random.key(i), x.shape), True),
    "a wide layer": (lambda i, x: x.at[:9].set(x @ jnp.outer(x, x[:9]) / 1e4), True),
    "many writes": (lambda i, x: x.at[jnp.array([i, 7])].add(1), False),
    "a sort": (lambda i, x: jnp.sort(-x), False),
    "a long sum": (lambda i, x: x / x.sum(), False),
    "a long inner product": (lambda i, x: x / (x @ x), False),
    "a matrix product": (lambda i, x: (x.reshape(-1, 8) @ x[:64].reshape(8, 8)).ravel() / 9, False),
    "an inverse": (lambda i, x: x + jnp.linalg.inv(jnp.diag(x[:2] + 9)).sum(), False),
}


@pytest.mark.parametrize(("body", "merges"), CASES.values(), ids=CASES)
def test_any_loop_gives_its_usual_result_and_is_merged_if_xla_can(body, merges):
    def loop(values, unread):
        return jax.lax.fori_loop(0, 3, body, values)

    values = np.linspace(0.1, 1, 8192, dtype=np.float32)
    program = jax.jit(lambda *both: call_natively(loop, *both)).lower(values, 1.0).compile()
    np.testing.assert_allclose(program(values, 1.0), loop(values, 1.0), rtol=1e-4, atol=1e-5)
    assert ('inlineable="false"' in program.as_text()) == merges
