"""Pong: a whole game for two players, with its drawing and a scripted opponent."""

from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array
from pygame import Rect

from games_jax import component, random
from games_jax.indexing import where
from viewer import controls, theme
from viewer.canvas import Canvas
from viewer.games import Drawing
from viewer.sight import Sight

STAY, UP, DOWN = range(3)


class Ball(NamedTuple):
    """The court runs from -1 to 1 both ways, and side 0 is on the left."""

    x: Array
    y: Array
    speed_x: Array
    speed_y: Array


class State(NamedTuple):
    """Any pytree will do, if it has `done`, and side 0's lead as `score`."""

    key: Array
    paddles: tuple[Array, Array]
    ball: Ball
    rallies: Array
    score: Array
    done: Array


class PongDrawing(Drawing):
    """`sight.side` is the side of the player on show."""

    unit, aspect, human_steps_per_second = "points ahead", 1.4, 24.0

    def draw(self, canvas: Canvas, area: Rect, sight: Sight, colour: theme.Colour) -> None:
        def at(x: float, y: float) -> tuple[float, float]:
            return area.centerx + 0.46 * area.width * x, area.centery - 0.47 * area.height * y

        canvas.line(area.midtop, area.midbottom, theme.LINE, area.width / 200)
        for side, height in enumerate(sight.state.paddles):
            paddle = Rect(0, 0, area.width / 60, 0.94 * area.height * self.game.reach)
            paddle.center = at(1.04 * (2 * side - 1), float(height))
            canvas.box(paddle, colour if side == sight.side else theme.RIVAL, paddle.width)
        canvas.disc(at(*sight.state.ball[:2]), area.width / 80, theme.AMBER)

    def controls(self) -> controls.Controls:
        return controls.Holds("Move with ↑ ↓", {controls.UP: UP, controls.DOWN: DOWN})


@component
class Pong:
    """The ball gains speed with each hit, and leaves a paddle's end at a steeper angle."""

    name: ClassVar[str] = "pong"
    is_two_player: ClassVar[bool] = True
    observation_size: ClassVar[int] = 6
    action_count: ClassVar[int] = 3
    longest_episode: ClassVar[int] = 3000
    drawing: ClassVar[type] = PongDrawing

    paddle_speed: float = 0.04
    reach: float = 0.15
    rallies: int = 3

    @property
    def scripts(self) -> dict[str, Any]:
        """Opponents that `--opponent` and `league.players` can name."""
        return {"follower": follow_the_ball}

    def reset(self, key: Array) -> State:
        zero, none = jnp.float32(0), jnp.int32(0)
        return State(key, (zero, zero), _serve(key, none), none, none, jnp.bool(False))

    def observe(self, state: State, side: int) -> Array:
        own, other, outward = state.paddles[side], state.paddles[1 - side], 1 - 2 * side
        x, y, speed_x, speed_y = state.ball
        return jnp.stack([outward * x, y - own, 20 * outward * speed_x, 20 * speed_y, own, other])

    def step(self, state: State, actions: Array) -> State:
        moves = self.paddle_speed * (1.0 * (actions == UP) - (actions == DOWN))
        left, right = (jnp.clip(state.paddles[side] + moves[side], -1, 1) for side in (0, 1))
        x, y, speed_x, speed_y = state.ball
        x, y = x + speed_x, y + speed_y
        y, speed_y = 2 * jnp.clip(y, -1, 1) - y, jnp.where(abs(y) > 1, -speed_y, speed_y)
        offset = (y - jnp.where(x < 0, left, right)) / self.reach
        is_hit, is_missed = (abs(x) > 1) & (abs(offset) <= 1), (abs(x) > 1) & (abs(offset) > 1)
        speed_x = jnp.where(is_hit, -1.05 * speed_x, speed_x)
        speed_y = jnp.where(is_hit, 1.2 * offset * abs(speed_x), speed_y)
        rallies = state.rallies + is_missed
        score = state.score + is_missed * jnp.where(x > 0, 1, -1)
        in_play = Ball(jnp.clip(x, -1, 1), y, speed_x, speed_y)
        ball = where(is_missed, _serve(state.key, rallies), in_play)
        return State(state.key, (left, right), ball, rallies, score, rallies >= self.rallies)


def _serve(key: Array, rally: Array) -> Ball:
    way, height, slope = random.symmetric(random.fold_in(key, rally), (3,))
    return Ball(jnp.float32(0), height / 2, 0.04 * jnp.sign(way), 0.03 * slope)


def follow_the_ball(key: Array, state: State, side: int) -> Array:
    """Keep the paddle level with the ball."""
    gap = state.ball.y - state.paddles[side]
    return jnp.where(gap > 0.02, UP, jnp.where(gap < -0.02, DOWN, STAY))
