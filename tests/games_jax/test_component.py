from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from games_jax import CartPole, SettingError, Snake
from games_jax.component import Options, component, options, static


@component
class Adapter:
    arguments: Options | None = options()
    numbers: dict[str, float] | None = None
    colours: tuple[Literal["red", "blue"], ...] | None = static(default=None)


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


def test_a_table_may_hold_numpys_numbers():
    table = {"scale": np.float32(0.5), "inner": {"range": (np.int64(1), 2)}}
    assert Adapter(table).arguments == {"scale": 0.5, "inner": {"range": [1, 2]}}
    assert Adapter(numbers={"gravity": np.float32(3)}).numbers == {"gravity": 3}


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"arguments": {"range": [0.7, np.inf]}}, "cannot hold inf or nan"),
        ({"arguments": {"shape": abs}}, "only numbers, texts and lists"),
        ({"colours": "red"}, r"expected \[a, list\], got str"),
        ({"colours": ["green"]}, "choose from red, blue"),
    ],
)
def test_a_bad_table_or_list_is_explained(settings, fault):
    with pytest.raises(SettingError, match=fault):
        Adapter(**settings)
