"""The built-in games, by the name that a config gives them."""

from games_jax.cartpole import CartPole
from games_jax.flappy import Flappy
from games_jax.flappy_gl import FlappyGL
from games_jax.jumpers import Jumpers
from games_jax.snake import Snake
from games_jax.xpilot import XPilot

GAMES: dict[str, type] = {
    game.name: game for game in (Snake, Flappy, FlappyGL, Jumpers, XPilot, CartPole)
}
