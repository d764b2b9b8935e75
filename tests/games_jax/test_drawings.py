import pkgutil

import pytest

from games_jax import CartPole, Flappy, FlappyGL, Jumpers, Snake
from games_jax.game import Drawable


@pytest.mark.parametrize("kind", [CartPole, Snake, Flappy, FlappyGL, Jumpers])
def test_each_game_names_its_own_drawing(kind):
    game = kind()
    assert isinstance(game, Drawable)
    assert pkgutil.resolve_name(game.drawing).__name__ == f"{kind.__name__}Drawing"
