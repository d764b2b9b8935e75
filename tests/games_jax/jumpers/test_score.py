import jax
import jax.numpy as jnp
import numpy as np

from games_jax import Jumpers
from games_jax.native import call_natively

GAME = Jumpers("tower1")


@jax.jit
def after_a_while(state, action):
    def play(state, action):
        return jax.lax.fori_loop(0, 100, lambda _, now: GAME.step(now, action), state)

    return call_natively(play, state, action)


def test_only_a_lack_of_contact_slots_makes_the_score_nan():
    """The error for a NaN score blames the slots, so no other mishap may lead to one."""
    start, throw = GAME.reset(jax.random.key(0)), jnp.float32([0.1, 100])

    def with_world(**changes):
        return start._replace(world=start.world._replace(**changes))

    assert np.isfinite(after_a_while(start, jnp.nan * throw).score)

    # So fast a spin overflows the sums that turn a body.
    bodies = start.world.bodies
    spinning = bodies.velocity._replace(spin=bodies.velocity.spin.at[5].set(1e9))
    awake = jnp.zeros_like(start.world.seconds_still)
    blown_up = with_world(bodies=bodies._replace(velocity=spinning), seconds_still=awake)
    end = after_a_while(blown_up, throw)
    assert np.isnan(end.world.bodies.cosine).any()
    assert np.isfinite(end.score)

    assert np.isnan(after_a_while(with_world(overflowed=jnp.bool(True)), throw).score)
