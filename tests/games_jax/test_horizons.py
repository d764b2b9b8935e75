"""The engine cuts episodes off at `longest_episode`, so no player may be able to outlast it."""

import dataclasses
import functools
import typing

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from games_jax import CartPole, Flappy, FlappyGL, Jumpers, Snake
from games_jax.component import LARGEST_COUNT
from games_jax.flappy.state import Y_PARTS
from games_jax.game import TimeLimited, is_truncated, longest_episode_of
from games_jax.native import call_natively
from games_jax.snake.fitness import FitnessName
from games_jax.snake.state import DOWN, LEFT, RIGHT, UP


@functools.partial(jax.jit, static_argnames="move")
def play(game, move):
    """Return the last state, and how many calls of `move` led to it."""

    def episode(game):
        return lax.while_loop(
            lambda carry: ~carry[0].done,
            lambda carry: (move(game, carry[0]), carry[1] + 1),
            (game.reset(jax.random.key(0)), 0),
        )

    return call_natively(episode, game)


def balance(game, state):
    return game.step(state, (state.angle + 0.3 * state.spin > 0).astype(np.int32))


def always_zero(game, state):
    return game.step(state, jnp.int32(0))


def stay_in_the_gap(game, state):
    if isinstance(game, Flappy):
        state = state._replace(fine_y=state.course.height * Y_PARTS, fine_velocity=jnp.float32(0))
    else:
        state = state._replace(y=state.course.height + game.gap / 2, arc=jnp.int32(0))
    return game.step(state, jnp.int32(0))


def test_cartpole_is_truncated_at_max_steps_unless_the_pole_falls_just_then():
    game = CartPole(max_steps=60)
    state, steps = play(game, balance)
    assert (steps, longest_episode_of(game), is_truncated(game, state)) == (60, 60, True)
    state, steps = play(game, always_zero)
    assert not is_truncated(game, state)
    game = CartPole(max_steps=int(steps))
    assert not is_truncated(game, play(game, always_zero)[0])


@pytest.mark.parametrize(
    "game",
    [
        Flappy(),
        Flappy(max_score=1),
        Flappy(max_score=50_000, speed=3000, pipe_spacing=130),
        Flappy(max_score=200, speed=173.3, pipe_spacing=411.7),
        Flappy(max_score=3, speed=1.03, pipe_spacing=10_000),  # rounding slows it to 1
        FlappyGL(),
        FlappyGL(max_score=1),
        FlappyGL(max_score=50_000, speed=60, pipe_spacing=130),
        FlappyGL(max_score=200, speed=2.7, pipe_spacing=421.3),
        FlappyGL(max_score=3, speed=0.0102, pipe_spacing=10_000),
    ],
    ids=lambda game: f"{game.name}-{game.max_score}-{game.speed}",
)
def test_a_bird_that_never_crashes_is_truncated_within_the_bound(game):
    state, steps = play(game, stay_in_the_gap)
    assert state.score == game.max_score
    assert is_truncated(game, state)
    for bound in (longest_episode_of(game), jax.jit(longest_episode_of)(game)):
        assert steps <= bound < 2 * steps + 100


@pytest.mark.parametrize("game", [Flappy(), FlappyGL()], ids=["flappy", "flappy-gl"])
def test_a_crash_is_no_truncation(game):
    assert not is_truncated(game, play(game, always_zero)[0])


def dawdle(game, state):
    """Go round a 4 x 4 board, and be fed only when the episode would otherwise end."""
    cycle = jnp.array(
        [
            [RIGHT, RIGHT, RIGHT, DOWN],
            [UP, DOWN, LEFT, LEFT],
            [UP, RIGHT, RIGHT, DOWN],
            [UP, LEFT, LEFT, LEFT],
        ]
    )
    direction = cycle[state.head.y, state.head.x]
    unfed = game.step(state._replace(food=state.food._make((-9, -9))), direction)
    fed = game.step(state._replace(food=state.head.moved(direction)), direction)
    return lax.cond(unfed.done, lambda: fed, lambda: unfed._replace(food=fed.food))


@pytest.mark.parametrize("fitness", typing.get_args(FitnessName))
def test_the_slowest_snake_lasts_exactly_as_long_as_the_bound(fitness):
    game = Snake(4, "rays", fitness)
    state, steps = play(game, dawdle)
    assert steps == longest_episode_of(game)
    has_a_fixed_cap = fitness in ("original-1", "original-2")
    assert (state.won, is_truncated(game, state)) == (not has_a_fixed_cap, has_a_fixed_cap)


def circle(game, state):
    return game.step(state._replace(food=jax.tree.map(lambda x: 0 * x - 9, state.food)), 0)


def test_a_snake_that_starves_is_truncated_and_one_that_dies_is_not():
    game = Snake(20, fitness="original-3")
    state, steps = play(game, circle)
    assert (steps, state.dead, is_truncated(game, state)) == (81, False, True)
    assert longest_episode_of(game) == 20_000
    game = Snake(4, "rays")
    assert not is_truncated(game, play(game, always_zero)[0])


def test_jumpers_lasts_for_its_throws_and_is_never_truncated():
    game = Jumpers("tower1", birds=2)
    assert longest_episode_of(game) == 2 * game.scene.steps
    assert not isinstance(game, TimeLimited)


@pytest.mark.parametrize(
    ("game", "setting"),
    [(CartPole(), "max_steps"), (Flappy(), "max_score"), (FlappyGL(), "max_score")],
)
def test_each_of_a_batch_of_settings_has_its_own_bound(game, setting):
    values = [1, 700, 10_000_000]
    expected = [longest_episode_of(dataclasses.replace(game, **{setting: v})) for v in values]
    batch = dataclasses.replace(game, **{setting: jnp.array(values)})
    axes = jax.tree.map(lambda leaf: 0 if np.ndim(leaf) else None, batch)
    assert jax.vmap(longest_episode_of, (axes,))(batch).tolist() == expected
    assert longest_episode_of(batch).tolist() == expected


@pytest.mark.parametrize(
    ("game", "bound"),
    [
        (CartPole(max_steps=2_000_000_000), 2_000_000_000),
        (Flappy(max_score=3500, speed=1, pipe_spacing=10_000), LARGEST_COUNT),
        (FlappyGL(max_score=2100, speed=0.01, pipe_spacing=10_000), LARGEST_COUNT),
    ],
)
def test_the_longest_games_do_not_overflow(game, bound):
    assert longest_episode_of(game) == jax.jit(longest_episode_of)(game) == bound
    # A config is checked before the devices are chosen, so asking must not start JAX.
    assert not isinstance(longest_episode_of(game), jax.Array)
