"""Catch: move a paddle under each falling ball. A whole game, with its drawing."""

from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array
from pygame import Rect

from games_jax import component, random
from viewer import controls, theme
from viewer.canvas import Canvas
from viewer.games import Drawing
from viewer.sight import Sight


class State(NamedTuple):
    """Any pytree will do, if it has `score` and `done`. Places run from 0 to 1."""

    key: Array
    paddle: Array
    ball_x: Array
    ball_y: Array
    score: Array
    won: Array
    done: Array


class CatchDrawing(Drawing):
    """Only `draw` is needed. `controls` lets people play."""

    unit = "balls"

    def draw(self, canvas: Canvas, area: Rect, sight: Sight, colour: theme.Colour) -> None:
        state, size = sight.state, area.width
        paddle = Rect(0, 0, 2 * self.game.reach * size, size / 30)
        paddle.midbottom = round(area.left + state.paddle * size), area.bottom
        canvas.box(paddle, colour, radius=paddle.height)
        ball = area.left + state.ball_x * size, area.bottom - state.ball_y * size
        canvas.disc(ball, size / 40, theme.AMBER)

    def controls(self) -> controls.Controls:
        return controls.Holds("Move with ← →", {controls.LEFT: 1, controls.RIGHT: 2})


@component
class Catch:
    """The fields are settings, such as `game.speed`. The methods are pure JAX, for one player."""

    name: ClassVar[str] = "catch"
    observation_size: ClassVar[int] = 2
    action_count: ClassVar[int] = 3  # stay, left, right
    drawing: ClassVar[type] = CatchDrawing

    speed: float = 0.04
    reach: float = 0.08
    balls: int = 20

    def reset(self, key: Array) -> State:
        no, half = jnp.bool(False), jnp.float32(0.5)
        return State(key, half, random.uniform(key), jnp.float32(1), jnp.int32(0), no, no)

    def observe(self, state: State) -> Array:
        return jnp.stack([state.ball_x - state.paddle, state.ball_y])

    def step(self, state: State, action: Array) -> State:
        paddle = jnp.clip(state.paddle + self.speed * jnp.array([0, -1, 1])[action], 0, 1)
        lands = state.ball_y <= 0
        caught = lands & (abs(state.ball_x - paddle) < self.reach)
        score = state.score + caught
        next_x = random.uniform(random.fold_in(state.key, score))
        return state._replace(
            paddle=paddle,
            ball_x=jnp.where(caught, next_x, state.ball_x),
            ball_y=jnp.where(caught, 1, state.ball_y - 1 / 32),
            score=score,
            won=score >= self.balls,
            done=(score >= self.balls) | (lands & ~caught),
        )

    def fitness_of(self, state: State) -> Array:
        return state.score - abs(state.ball_x - state.paddle)

    def record(self, states: State, actions: Any) -> dict[str, Any]:
        return {"balls": states.ball_x[states.ball_y == 1].tolist(), "actions": actions.tolist()}
