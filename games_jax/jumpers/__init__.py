"""Jumpers: a bird is thrown from a slingshot at a structure with pigs on it."""

from games_jax.jumpers.game import Jumpers
from games_jax.jumpers.levels import read_scene, tower
from games_jax.jumpers.scene import Scene
from games_jax.jumpers.state import JumpersState

__all__ = ["Jumpers", "JumpersState", "Scene", "read_scene", "tower"]
