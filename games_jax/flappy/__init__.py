"""Flappy Bird, by the rules of ssusnic's browser game."""

from games_jax.flappy.game import Flappy
from games_jax.flappy.state import FlappyState

__all__ = ["Flappy", "FlappyState"]
