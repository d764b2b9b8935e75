import jax
import jax.numpy as jnp
import numpy as np
import pytest

from games_jax import CartPole, SettingError, Snake


@pytest.mark.parametrize(
    ("make", "key"),
    [
        (lambda: Snake(size=3), "size"),
        (lambda: Snake(size=33), "size"),
        (lambda: Snake(size=10.5), "size"),
        (lambda: Snake(size=True), "size"),
        (lambda: Snake(observation="ray"), "observation"),
        (lambda: CartPole(gravity=float("nan")), "gravity"),
        (lambda: CartPole(max_angle=1.0), "max_angle"),
    ],
)
def test_bad_settings_are_refused_by_name(make, key):
    with pytest.raises(SettingError, match=f"^{key}: "):
        make()


def test_numbers_are_converted_to_the_declared_type():
    assert Snake(size=np.int64(10)) == Snake(size=1e1) == Snake(size=10)
    assert type(CartPole(gravity=5).gravity) is float


def test_traced_settings_do_not_recompile_and_can_be_mapped_over():
    traces = []
    weigh = jax.jit(lambda game: traces.append(1) or game.gravity * game.pole_mass)
    assert [weigh(CartPole(gravity=g, pole_mass=2)) for g in (1, 3)] == [2, 6]
    assert len(traces) == 1
    assert jax.vmap(lambda g: weigh(CartPole(g, pole_mass=2)))(jnp.ones(2)).tolist() == [2, 2]
