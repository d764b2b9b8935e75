"""Flappy Bird, by the rules of OjaswinM's OpenGL game."""

from games_jax.flappy_gl.game import FlappyGL
from games_jax.flappy_gl.state import FlappyGLState

__all__ = ["FlappyGL", "FlappyGLState"]
