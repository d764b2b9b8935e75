import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from games_jax import Snake
from games_jax.snake import Cell, body
from tests.games_jax.snake_model import STEPS, SnakeModel
from tests.support import keys


@jax.jit
def start(game, key):
    state = game.reset(key)
    return state._replace(key=jax.random.key_data(key)), game.observe(state)


@jax.jit
def move(game, state, action):
    moved = game.step(state._replace(key=jax.random.wrap_key_data(state.key)), action)
    return moved._replace(key=state.key), game.observe(moved)


def play_beside_model(game, seed, choose, looks_every=1):
    """Play `choose`'s actions in both, and compare them after every move."""
    state, seen = jax.device_get(start(game, jax.random.key(seed)))
    model = SnakeModel(game.size, map(int, state.head), map(int, state.food))
    while not model.done:
        if model.moves % looks_every == 0:
            expected = getattr(model, game.observation)()
            np.testing.assert_allclose(seen, expected, atol=1e-6)
        action = choose(model)
        direction = action if game.observation == "rays" else STEPS.index(model.turns()[action])
        state, seen = jax.tree.map(np.asarray, move(game, state, action))
        model.move(direction, map(int, state.food))
        assert (state.head, state.tail, state.food) == (model.body[0], model.body[-1], model.food)
        assert (state.score, state.dead, state.won) == (model.eaten, model.dead, model.won)
        assert state.done == model.done
    return model


@pytest.mark.parametrize("size", [4, 7, 20, 32])
@pytest.mark.parametrize("observation", ["rays", "relative", "streets"])
@given(seed=st.integers(0, 2**31 - 1))
def test_random_play_matches_the_model(size, observation, seed):
    choices = np.random.default_rng(seed)

    def mostly_sensible(model):
        steps = STEPS if observation == "rays" else model.turns()
        cells = [model.towards(step) for step in steps]
        costs = [
            np.abs(np.subtract(cell, model.food)).sum() + 99 * (not model.is_free(cell))
            for cell in cells
        ]
        is_random = choices.random() < 0.05 or model.moves > 150
        return int(choices.integers(len(steps)) if is_random else np.argmin(costs))

    play_beside_model(Snake(size, observation), seed, mostly_sensible)


def round_the_board(x, y, size):
    """The direction of a cycle through every cell of an even board."""
    if x == 0:
        return 2 if y == 0 else 0
    if y % 2 == 0:
        return 2 if x < size - 1 else 1
    return 3 if x > 1 or y == size - 1 else 1


@pytest.mark.parametrize(("size", "seed"), [(4, 0), (4, 1), (6, 2), (8, 3), (10, 4)])
def test_play_up_to_a_full_board_matches_the_model(size, seed):
    model = play_beside_model(
        Snake(size, "rays"), seed, lambda model: round_the_board(*model.body[0], size), 3
    )
    assert model.won
    assert model.eaten == size * size - 3


def test_the_largest_board_can_be_filled():
    size = 32
    directions = jnp.array(
        [[round_the_board(x, y, size) for x in range(size)] for y in range(size)]
    )
    game = Snake(size, "rays")

    def eat_as_you_go(state):
        # Food is put in the snake's path after two plain moves, so the life budget holds.
        direction = directions[state.head.y, state.head.x]
        ahead = state.head.moved(direction)
        hungry = (state.moves % 3 == 2) | (state.score == size * size - 4)
        food = jax.tree.map(lambda near: jnp.where(hungry, near, -9), ahead)
        return game.step(state._replace(food=food), direction)

    state = jax.lax.while_loop(lambda s: ~s.done, eat_as_you_go, game.reset(jax.random.key(0)))
    assert (state.won, state.dead, state.score) == (True, False, 1021)
    assert (state.lines[0] == np.uint32(2**32 - 1)).all()


@pytest.mark.parametrize(("size", "covered"), [(4, 1), (4, 15), (10, 50), (32, 1000), (32, 3)])
def test_food_is_uniform_over_the_free_cells(size, covered):
    cells = np.random.default_rng(covered).permutation(size * size)
    y, x = np.divmod(cells[:covered], size)
    lines, _ = jax.lax.scan(
        lambda lines, cell: (body.flip(lines, cell, jnp.bool(True)), None),
        body.empty_lines(size, for_rays=False),
        Cell(x, y),
    )
    # Across episodes, and across the apples of one episode.
    draw = jax.vmap(jax.vmap(Snake(size).draw_food, (None, None, 0)), (0, None, None))
    food = jax.jit(draw)(keys(500), lines[0], jnp.arange(100))
    counts = np.bincount(np.ravel(food.y * size + food.x), minlength=size * size)
    assert len(counts) == size * size
    assert not counts[cells[:covered]].any()
    assert covered == size * size - 1 or stats.chisquare(counts[cells[covered:]]).pvalue > 1e-3


def test_start_and_first_food_are_uniform_and_independent():
    states = jax.jit(jax.vmap(Snake(4).reset))(keys(50_000))
    pairs = np.zeros((16, 16))
    np.add.at(pairs, (states.head.y * 4 + states.head.x, states.food.y * 4 + states.food.x), 1)
    assert not np.diag(pairs).any()
    assert stats.chisquare(pairs[~np.eye(16, dtype=bool)]).pvalue > 1e-3


@pytest.mark.parametrize("variant", range(1, 7))
def test_fitness_stays_finite_on_the_largest_full_board(variant):
    game = Snake(32, fitness=f"original-{variant}")
    state = game.reset(jax.random.key(0))._replace(score=jnp.int32(1021), moves=jnp.int32(102_300))
    assert np.isfinite(game.fitness_of(state))
