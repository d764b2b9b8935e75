"""Snake, by the rules of makurell's SnakeAI."""

from games_jax.snake.game import Snake
from games_jax.snake.state import Cell, SnakeState

__all__ = ["Cell", "Snake", "SnakeState"]
