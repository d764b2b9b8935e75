"""One drawing for each game."""

from games_jax import Game
from jaxevo.errors import JaxevoError
from viewer.games.cartpole import CartPoleDrawing
from viewer.games.drawing import Drawing
from viewer.games.flappy import FlappyDrawing, FlappyGLDrawing
from viewer.games.jumpers import JumpersDrawing
from viewer.games.snake import SnakeDrawing
from viewer.games.xpilot import XPilotDrawing

DRAWINGS: dict[str, type[Drawing]] = {
    "snake": SnakeDrawing,
    "flappy": FlappyDrawing,
    "flappy-gl": FlappyGLDrawing,
    "jumpers": JumpersDrawing,
    "xpilot": XPilotDrawing,
    "cartpole": CartPoleDrawing,
}


def drawing_of(game: Game) -> Drawing:
    """Return the game's drawing."""
    kind = getattr(game, "drawing", None) or DRAWINGS.get(game.name)
    if kind is None:
        raise JaxevoError(
            f"{game.name} has no drawing. Write a viewer.games.Drawing, and name it as the game's "
            "`drawing`, or keep its moves with `jaxevo eval --record`."
        )
    return kind(game)
