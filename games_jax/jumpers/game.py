"""The rules of Jumpers."""

from typing import Annotated, Any, ClassVar, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from msgspec import Meta

from games_jax.component import SettingError, component, parsed, static
from games_jax.game import Dial
from games_jax.indexing import take
from games_jax.jumpers.levels import read_scene
from games_jax.jumpers.physics import Bodies, Rules, World, advance
from games_jax.jumpers.physics.bodies import Velocities
from games_jax.jumpers.scene import Scene
from games_jax.jumpers.settling import Settled, rules_of, settled
from games_jax.jumpers.state import JumpersState
from games_jax.jumpers.tables import WALLS, rows_of_bodies, tables
from games_jax.precision import in_32_bits

TOPPLED = 0.7  # of the height as built
_SLOTS_PER_BODY, _SPARE_SLOTS = 4, 14


@component
class Jumpers:
    """A physics game: throw birds from a slingshot at a structure, to knock it down.

    The birds are thrown one after another, and each throw is simulated for the scene's `steps`.

    - Observation: the index of the current throw, from 0.
    - Action: an angle and a force. They are used only in the step that starts a throw.
    - Score: the mean height of the bodies in metres, or with `objective="pigs"`, the number of pigs
      left. Lower is better.
    - Win: the mean height above the floor ends below 70% of its initial value, or with
      `objective="pigs"`, no pig is left.

    Attributes:
        scene: A scene file, or a built-in tower from "tower1" to "tower83".
        birds: The number of throws in an episode, up to 20.
        objective: "height", or "pigs", which also makes the bodies destructible.
        destructible: Whether every body breaks at its material's strength.
        shortcuts: Whether the physics solver lets bodies sleep, and ends its iterations early.
        contact_slots: The maximum number of pairs of bodies in contact. By default, 4 for each
            body, plus 14.
    """

    name: ClassVar[str] = "jumpers"
    rules_version: ClassVar[int] = 1
    drawing: ClassVar[str] = "viewer.games.jumpers:JumpersDrawing"
    observation_size: ClassVar[int] = 1
    action_count: ClassVar[int] = 2
    lower_is_better: ClassVar[bool] = True
    objectives: ClassVar[tuple[str, ...]] = ("damage", "-force")
    is_deterministic: ClassVar[bool] = True

    scene: Scene = parsed(read_scene, default="tower3")
    birds: Annotated[int, Meta(ge=1, le=20)] = static(default=1)
    objective: Literal["height", "pigs"] = static(default="height")
    destructible: bool = static(default=False)
    shortcuts: bool = static(default=True)
    contact_slots: Annotated[int, Meta(ge=2, le=4000)] | None = static(default=None)

    def __post_init__(self) -> None:
        if self.objective == "pigs" and not self._pigs.size:
            raise SettingError("objective", "the scene has no body whose role is pig")

    @property
    def turns(self) -> int:
        """How many of an episode's actions count."""
        return self.birds

    @property
    def longest_episode(self) -> int:
        return self.birds * self.scene.steps

    @property
    def dials(self) -> tuple[Dial, ...]:
        """The two numbers of an action."""
        launch = self.scene.launch
        return (
            Dial("angle", *launch.angle_range, launch.angle_step),
            Dial("force", *launch.force_range, launch.force_step),
        )

    @property
    def unit(self) -> str:
        """What the score counts."""
        return "m" if self.objective == "height" else "pigs left"

    @property
    def rules(self) -> Rules:
        """The constants that the solver takes."""
        rules = rules_of(self.scene, self._breaks)
        return rules._replace(ends_sweeps_early=self.shortcuts, lets_sleep=self.shortcuts)

    @property
    def _breaks(self) -> bool:
        return self.destructible or self.objective == "pigs"

    @property
    def _slots(self) -> int:
        # Shapes that do not overlap have a planar graph of contacts: under three for each body.
        return self.contact_slots or _SLOTS_PER_BODY * len(self.scene.bodies) + _SPARE_SLOTS

    @property
    def non_finite_means(self) -> str:
        """Why a score can be NaN."""
        return f"a throw needed more than {self._slots} contact slots. Raise game.contact_slots"

    @property
    def _settled(self) -> Settled:
        return settled(self.scene, self._breaks, self._slots)

    @property
    def undisturbed_height(self) -> float:
        """The mean height after one throw's time with no bird."""
        return float(self._height(self._settled.end))

    @property
    def built_height(self) -> float:
        """The mean height of the bodies, as the scene has them."""
        return float(np.mean([body.position[1] for body in self.scene.bodies]))

    @property
    def _pigs(self) -> np.ndarray:
        return rows_of_bodies(self.scene)[[body.role == "pig" for body in self.scene.bodies]]

    def review(self) -> str | None:
        """Return a warning if the structure falls with no bird thrown."""
        return self._settled.warning

    def reset(self, key: Array) -> JumpersState:
        world = jax.tree.map(jnp.asarray, self._settled.start)
        return self._judged(world, jnp.int32(0), jnp.float32(0))

    def observe(self, state: JumpersState) -> Array:
        throw = jnp.minimum(lax.div(state.ticks, np.int32(self.scene.steps)), self.birds - 1)
        return throw.astype(np.float32)[None]

    def awaits_throw(self, state: JumpersState) -> Array:
        """Tell whether the next step's action counts."""
        return (state.ticks % self.scene.steps == 0) & ~state.done

    @in_32_bits
    def step(self, state: JumpersState, action: Array) -> JumpersState:
        world = lax.cond(
            self.awaits_throw(state), self._thrown, lambda *_: state.world, state.world, action
        )
        force = jnp.where(self.awaits_throw(state), self.dials[1].clip(action[1]), 0)
        world = advance(self.rules, world)
        return self._judged(world, state.ticks + 1, state.force + force)

    def _thrown(self, world: World, action: Array) -> World:
        """Put the bird in the slingshot, taking the last one away, and let it go."""
        angle, force = (dial.clip(value) for dial, value in zip(self.dials, action, strict=True))
        speed, (x, y) = force * self.rules.shapes.inverse_mass[-1], self.scene.bird.position
        velocity = Velocities(speed * jnp.cos(angle), speed * jnp.sin(angle), jnp.float32(0))
        is_bird = np.arange(len(world.bodies.x)) == len(world.bodies.x) - 1
        bird = Bodies._make((x, y, 1.0, 0.0, velocity, True))
        bodies = jax.tree.map(lambda new, old: jnp.where(is_bird, new, old), bird, world.bodies)
        # The last bird may have held something up.
        wakes = is_bird | world.bodies.exists[-1]
        return world._replace(bodies=bodies, seconds_still=jnp.where(wakes, 0, world.seconds_still))

    def _height(self, world: World) -> Array:
        """A body that was destroyed counts as lying on the floor."""
        heights = jnp.where(world.bodies.exists, world.bodies.y, self.scene.walls.floor)
        return heights[len(WALLS) : -1].mean()

    def _judged(self, world: World, ticks: Array, force: Array) -> JumpersState:
        done, floor = ticks >= self.longest_episode, self.scene.walls.floor
        if self.objective == "pigs":
            score = world.bodies.exists[self._pigs].sum().astype(np.float32)
            succeeds = score == 0
        else:
            score = self._height(world)
            succeeds = score < floor + TOPPLED * (self.built_height - floor)
        score = jnp.where(world.overflowed, np.nan, score)
        return JumpersState(world, ticks, force, score, done & succeeds, done)

    def fitness_of(self, state: JumpersState) -> Array:
        if self.objective == "height":
            return -state.score
        floor, ceiling = self.scene.walls.floor, self.scene.walls.ceiling
        return -state.score - (self._height(state.world) - floor) / (ceiling - floor)

    def traits_of(self, state: JumpersState) -> dict[str, Array]:
        """Describe how an episode went. `first_hit` counts the scene's bodies; -1 is none."""
        body_of_row = np.full(len(state.world.bodies.x), -1, np.float32)
        body_of_row[rows_of_bodies(self.scene)] = range(len(self.scene.bodies))
        bodies, floor, scored = state.world.bodies, self.scene.walls.floor, slice(len(WALLS), -1)
        return {
            "first_hit": take(body_of_row, state.world.first_hit),
            "damage": 1 - (self._height(state.world) - floor) / (self.built_height - floor),
            "force": state.force,
            "scatter": abs(bodies.x - tables(self.scene)[1].x)[scored].mean(),
            "bird_x": bodies.x[-1],
        }

    @property
    def descriptors(self) -> tuple[Dial, ...]:
        """Where the bird ends, and how far the bodies are scattered: for MAP-Elites."""
        left, right = self.scene.walls.left, self.scene.walls.right
        return Dial("bird_x", left, right), Dial("scatter", 0, (right - left) / 4)

    def record(self, states: JumpersState, actions: np.ndarray) -> dict[str, Any]:
        return {"throws": actions[:: self.scene.steps].tolist(), "actions": actions.tolist()}
