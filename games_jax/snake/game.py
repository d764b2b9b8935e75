"""The rules of Snake."""

from typing import Annotated, Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from msgspec import Meta

from games_jax import random
from games_jax.component import component, static
from games_jax.game import Dial
from games_jax.indexing import take_among_few
from games_jax.native import cpu_barrier, default_platform
from games_jax.precision import in_32_bits
from games_jax.snake import body
from games_jax.snake.fitness import FITNESS, FitnessName
from games_jax.snake.senses import SENSES, SensesName
from games_jax.snake.state import START_LENGTH, UP, Cell, SnakeState, unit_step


@component
class Snake:
    """The game of Snake: eat apples and grow, on a square board with deadly walls.

    - Observation: 12 values relative to the snake's heading, or with `observation="rays"`, the
      original program's 24 values. "streets" gives 13 values that suit the largest boards.
    - Action: turn left, go straight on or turn right. With `"rays"`, the actions are up, down,
      right and left, and reversing means going straight on.
    - Score: the number of apples eaten. Filling the board is a win.
    - End: the snake hits a wall or itself (including its tail), fills the board, or reaches the
      limit on moves that `fitness` sets.

    Attributes:
        size: The width and height of the board, from 4 to 32 cells.
        observation: "relative", "streets" or "rays".
        fitness: The fitness function and its limit on moves: "apples", or one of the original
            program's, from "original-1" to "original-6".

    >>> import jax
    >>> game = Snake(size=6)
    >>> state = game.reset(jax.random.key(0))
    >>> game.observe(state).shape, int(game.step(state, jnp.int32(1)).moves)
    ((12,), 1)
    """

    name: ClassVar[str] = "snake"
    rules_version: ClassVar[int] = 1
    drawing: ClassVar[str] = "viewer.games.snake:SnakeDrawing"
    objectives: ClassVar[tuple[str, ...]] = ("score", "-steps")

    size: Annotated[int, Meta(ge=4, le=body.WORD_BITS)] = static(default=20)
    observation: SensesName = static(default="relative")
    fitness: FitnessName = static(default="apples")

    @property
    def observation_size(self) -> int:
        return SENSES[self.observation].size

    @property
    def action_count(self) -> int:
        turns = SENSES[self.observation].turns
        return 4 if turns is None else turns.shape[1]

    @property
    def longest_episode(self) -> int:
        return FITNESS[self.fitness].limit.most_moves(self.size**2 - START_LENGTH)

    def draw_start(self, key: Array) -> Cell:
        """Choose the cell on which all three segments start, stacked."""
        place = random.below(key, self.size, (2,))
        return Cell(place[0], place[1])

    def draw_food(self, key: Array, rows: Array, eaten: Array, *, in_scalars: bool = False) -> Cell:
        """Choose where the food lies after `eaten` apples."""
        return body.free_cell(rows, random.bits(random.fold_in(key, eaten)), in_scalars=in_scalars)

    def reset(self, key: Array) -> SnakeState:
        start = self.draw_start(key)
        lines = body.empty_lines(self.size, for_rays=SENSES[self.observation].casts_rays)
        lines = body.flip(lines, start, jnp.bool(True))
        zero, no = jnp.int32(0), jnp.bool(False)
        return SnakeState(
            key=key,
            lines=lines,
            trail=body.empty_trail(self.size),
            head=start,
            tail=start,
            food=self.draw_food(key, lines[0], zero),
            heading=jnp.int32(UP),
            score=zero,
            moves=zero,
            hunger=zero,
            food_distance=jnp.float32(0),
            dead=no,
            won=no,
            done=no,
        )

    def observe(self, state: SnakeState) -> Array:
        return SENSES[self.observation].observe(state, self.size)

    @in_32_bits
    def step(self, state: SnakeState, action: Array) -> SnakeState:
        heading = self._direction(state, jnp.asarray(action, np.int32))
        target = state.head.moved(heading)
        dead = body.is_blocked(state.lines, target)
        ate = (target.x == state.food.x) & (target.y == state.food.y)
        # Negative while stacked segments are still leaving the starting cell.
        tail_move = state.moves - state.score - (START_LENGTH - 1)
        tail_leaves = ~dead & ~ate & (tail_move >= 0)
        # Settle every read of the body first, so that XLA updates it in place.
        head, dead, tail_leaves = cpu_barrier(
            (_either(dead, state.head, target), dead, tail_leaves)
        )
        in_scalars = default_platform() != "cpu"
        lines = body.flip(state.lines, head, ~dead, in_scalars=in_scalars)
        lines = body.flip(lines, state.tail, tail_leaves, in_scalars=in_scalars)
        trail = body.remember(state.trail, state.moves, heading)
        tail = _either(tail_leaves, state.tail.moved(body.recall(trail, tail_move)), state.tail)

        score = state.score + ate
        won = score == self.size**2 - START_LENGTH
        food = lax.cond(
            ate & ~won,
            lambda: self.draw_food(state.key, lines[0], score, in_scalars=in_scalars),
            lambda: state.food,
        )
        fitness = FITNESS[self.fitness]
        food_distance = state.food_distance
        if fitness.needs_food_distance:
            food_distance += jnp.hypot(food.x - head.x, food.y - head.y)
        state = state._replace(
            lines=lines,
            trail=trail,
            head=head,
            tail=tail,
            food=food,
            heading=heading,
            score=score,
            moves=state.moves + 1,
            hunger=jnp.where(ate, 0, state.hunger + 1),
            food_distance=food_distance,
            dead=dead,
            won=won,
        )
        return state._replace(done=dead | won | fitness.limit.is_reached(state))

    def _direction(self, state: SnakeState, action: Array) -> Array:
        turns = SENSES[self.observation].turns
        if turns is not None:
            return take_among_few(turns.ravel(), state.heading * turns.shape[1] + action)
        reverses = (action == state.heading ^ 1) & (state.moves > 0)
        return jnp.where(reverses, state.heading, action)

    def segments(self, state: SnakeState) -> tuple[Array, Array]:
        """Return a row of [x, y] for each cell from the head back, and how many are the snake's."""
        moves = state.moves - state.dead
        back = jax.vmap(body.recall, (None, 0))(state.trail, moves - jnp.arange(self.size**2))
        strides = jnp.stack(unit_step(back), axis=1).at[0].set(0)
        length = jnp.minimum(state.score + START_LENGTH, moves + 1)
        return jnp.stack(state.head)[None] - jnp.cumsum(strides, axis=0), length

    def is_truncated(self, state: SnakeState) -> Array:
        """Tell whether the limit on moves or on hunger has ended the episode."""
        return state.done & ~state.dead & ~state.won

    def fitness_of(self, state: SnakeState) -> Array:
        return FITNESS[self.fitness].value(state)

    @property
    def descriptors(self) -> tuple[Dial, ...]:
        """Two habits by which MAP-Elites can sort snakes."""
        return Dial("turning", 0, 1), Dial("across", 0, 1)

    def traits_of(self, state: SnakeState) -> dict[str, Array]:
        """Return the shares of its latest moves that were turns, and that went left or right."""
        turning, across = body.habits(state.trail, state.moves)
        return {"turning": turning, "across": across}

    def record(self, states: SnakeState, actions: np.ndarray) -> dict[str, Any]:
        turns = SENSES[self.observation].turns
        if turns is not None:
            actions = turns[states.heading[:-1], actions]
        is_new_food = (np.diff(states.score, prepend=-1) > 0) & ~states.won
        return {
            "size": self.size,
            "start": [int(states.head.x[0]), int(states.head.y[0])],
            "foods": np.stack(states.food, axis=-1)[is_new_food].tolist(),
            "actions": actions.tolist(),
        }


def _either(condition: Array, chosen: Cell, otherwise: Cell) -> Cell:
    return Cell(
        jnp.where(condition, chosen.x, otherwise.x), jnp.where(condition, chosen.y, otherwise.y)
    )
