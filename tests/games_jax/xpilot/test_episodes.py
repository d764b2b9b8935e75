"""How an episode ends, and what it is made of."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from games_jax import XPilot
from games_jax.game import is_truncated, longest_episode_of
from tests.games_jax.xpilot.support import CAVERN
from tests.support import keys


@pytest.mark.parametrize(("task", "frames"), [("maneuver", 1680), ("defend", 5040)])
def test_an_episode_with_no_death_is_the_longest_and_is_truncated(task, frames):
    game = XPilot(task, opponents=0)

    def step(carry):
        state, steps = carry
        return game.step(state, jnp.zeros(4)), steps + 1

    start = game.reset(jax.random.key(0))
    end, steps = lax.while_loop(lambda carry: ~carry[0].done, step, (start, 0))
    assert steps == longest_episode_of(game) == frames
    assert not game.is_truncated(start)
    assert is_truncated(game, end)


@pytest.mark.parametrize("task", ["duel", "attack"])
def test_a_decided_duel_is_not_truncated_even_in_its_last_frame(task):
    game = XPilot(task, "box")
    start = game.reset(jax.random.key(0))

    def ending(frame, velocity):
        ships = start.ships._replace(velocity=velocity)
        state = game.step(start._replace(frame=frame, ships=ships), jnp.zeros(4))
        return state.done, game.is_truncated(state)

    # At these speeds a ship crashes: nobody, the pilot, its opponent, and the pilot early on.
    velocities = jnp.complex64([[0, 0], [5000, 0], [0, 5000], [5000, 0]])
    done, truncated = jax.jit(jax.vmap(ending))(jnp.int32([1679, 1679, 1679, 5]), velocities)
    assert done.tolist() == [True, True, True, task == "duel"]
    assert truncated.tolist() == [True, task != "duel", task != "duel", False]


def play(game, actions):
    """Return every state of a few episodes, with its observation and fitness."""

    def episode(key):
        def step(state, action):
            return game.step(state, action), (state, game.observe(state), game.fitness_of(state))

        return lax.scan(step, game.reset(key), actions)

    return jax.jit(jax.vmap(episode))(keys(3))


@pytest.mark.parametrize(
    "game",
    [
        XPilot("attack", random_headings=False),
        XPilot("defend", observation="advisors", random_headings=True),
        XPilot("maneuver", CAVERN),
    ],
    ids=["attack", "defend", "maneuver"],
)
def test_64_bit_mode_changes_no_type(game):
    low, high = np.array([(dial.low, dial.high) for dial in game.dials]).T
    actions = np.random.default_rng(0).uniform(low, high, (20, game.action_count))
    expected = jax.tree.leaves(jax.eval_shape(play, game, actions))
    with jax.enable_x64():
        found = jax.device_get(jax.tree.leaves(play(game, actions)))
    assert [leaf.dtype for leaf in found] == [leaf.dtype for leaf in expected]
    assert all(np.isfinite(leaf).all() for leaf in found)
