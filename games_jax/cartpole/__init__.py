"""CartPole, by the rules of gymnax's CartPole-v1."""

from games_jax.cartpole.game import CartPole
from games_jax.cartpole.state import CartPoleState

__all__ = ["CartPole", "CartPoleState"]
