"""The games in JAX's 64-bit mode, against themselves with it off."""

import typing

import jax
import numpy as np
import pytest

from games_jax import CartPole, Flappy, FlappyGL, Jumpers, Snake
from games_jax.game import HasTraits, dials_of, is_truncated, longest_episode_of
from games_jax.jumpers.settling import settled
from games_jax.random import without_keys
from games_jax.snake.fitness import FitnessName
from tests.support import keys

ORIGINAL = {"observation": "original", "fitness": "original"}
PLAYED = {
    "cartpole": CartPole(),
    "flappy": Flappy(speed=173.3),
    "flappy-gl": FlappyGL(speed=2.7),
    "snake": Snake(6),
    "jumpers": Jumpers("tower1"),
}
VARIANTS = {
    **PLAYED,
    "flappy-original": Flappy(bird_index=2, **ORIGINAL),
    "flappy-gl-original": FlappyGL(**ORIGINAL),
    **{f"snake-{name}": Snake(6, "rays", name) for name in typing.get_args(FitnessName)},
    "jumpers-pigs": Jumpers("tower1", objective="pigs"),
}
STEPS = 80


def wide_actions(game):
    """NumPy's own types, which are int64 and float64."""
    if dials_of(game):
        return np.tile([0.3, 90.0], (STEPS, 1))
    return (np.arange(STEPS) % 20 == 17).astype(int)


def play(game, key, actions):
    """Use each method itself: `next_state` would hide a state that had widened."""

    def move(state, action):
        return game.step(state, action), game.observe(state)

    first = game.reset(key)
    last, observations = jax.lax.scan(move, first, actions)
    traits = game.traits_of(last) if isinstance(game, HasTraits) else {}
    ending = game.fitness_of(last), is_truncated(game, last)
    return without_keys((first, last, observations, traits, ending))


@pytest.mark.parametrize("game", VARIANTS.values(), ids=VARIANTS)
def test_no_type_changes_however_the_settings_arrive(game):
    key, actions = jax.random.key(0), wide_actions(game)
    batch = jax.tree.map(lambda setting: np.full(3, setting), game)

    def types():
        results = (
            jax.eval_shape(lambda actions: play(game, key, actions), actions),
            jax.eval_shape(jax.vmap(play, (0, 0, None)), batch, keys(3), actions),
        )
        return jax.tree.map(lambda leaf: leaf.dtype, results)

    narrow = types()
    with jax.enable_x64():
        assert types() == narrow


@pytest.mark.parametrize("game", PLAYED.values(), ids=PLAYED)
def test_an_episode_is_the_same(game):
    job = game, jax.random.key(0), wide_actions(game)
    narrow = jax.jit(play)(*job)
    settled.cache_clear()  # or Jumpers would start from a structure that settled in 32 bits
    with jax.enable_x64():
        wide = jax.jit(play)(*job)
        assert jax.jit(longest_episode_of)(game) == longest_episode_of(game)
    for found, expected in zip(jax.tree.leaves(wide), jax.tree.leaves(narrow), strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)
