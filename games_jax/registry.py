"""The built-in games, by the name that a config gives them."""

import pkgutil

_CLASSES = (
    "games_jax.snake:Snake",
    "games_jax.flappy:Flappy",
    "games_jax.flappy_gl:FlappyGL",
    "games_jax.jumpers:Jumpers",
    "games_jax.xpilot:XPilot",
    "games_jax.cartpole:CartPole",
)
GAMES: dict[str, type] = {game.name: game for game in map(pkgutil.resolve_name, _CLASSES)}
