"""Game rules as pure JAX functions, written for one player.

`component`, `random`, `native`, `indexing` and `files` are the base that the games and the engine
share. `game` and `two_players` declare what a game is, and `checks` tests one.
"""

from games_jax.cartpole import CartPole
from games_jax.checks import check_game
from games_jax.component import SettingError, component, part, static
from games_jax.contract import ContractError
from games_jax.flappy import Flappy
from games_jax.flappy_gl import FlappyGL
from games_jax.game import Dial, Game, GameState
from games_jax.jumpers import Jumpers
from games_jax.registry import GAMES
from games_jax.snake import Snake
from games_jax.two_players import TwoPlayerGame
from games_jax.xpilot import XPilot

__all__ = [
    "GAMES",
    "CartPole",
    "ContractError",
    "Dial",
    "Flappy",
    "FlappyGL",
    "Game",
    "GameState",
    "Jumpers",
    "SettingError",
    "Snake",
    "TwoPlayerGame",
    "XPilot",
    "check_game",
    "component",
    "part",
    "static",
]
