"""The rules of XPilot: episodes, rounds and scores."""

import dataclasses
from typing import Annotated, Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from msgspec import Meta

from games_jax.component import SettingError, component, parsed, part, static
from games_jax.game import Dial, HasTraits
from games_jax.indexing import where
from games_jax.native import cpu_barrier
from games_jax.random import Draws
from games_jax.two_players import Script, other_side, side_of, with_senses
from games_jax.xpilot import bots, senses
from games_jax.xpilot.flight import SHOT_HIT, fly, shot_slots
from games_jax.xpilot.maps import ARENAS, Map, read_map
from games_jax.xpilot.senses import PILOT_SENSES, Readings, SensesName
from games_jax.xpilot.spawn import spawn
from games_jax.xpilot.state import Command, Ships, Shots, XPilotState, length
from games_jax.xpilot.tasks import TASKS, Events, TaskName
from games_jax.xpilot.terrain import Terrain, terrain_of

CONTROLS = (Dial("turn", -128, 128), Dial("thrust", 0, 1), Dial("power", 5, 55), Dial("fire", 0, 1))
RESPAWN_FRAMES = 90
_NEAR_MISS = 200.0  # pixels


def commands_of(action: Array) -> Command:
    """Return the controls of as many ships as an action has numbers for, each within its range."""
    action = jnp.nan_to_num(jnp.asarray(action, np.float32))
    dials = CONTROLS * (len(action) // len(CONTROLS))
    low, high = np.array([(dial.low, dial.high) for dial in dials], np.float32).T
    turn, thrust, power, fire = jnp.clip(action, low, high).reshape(-1, len(CONTROLS)).T
    return Command(turn, thrust > 0.5, power, fire > 0.5)


@component
class XPilot:
    """The space combat game XPilot, in which the player flies one ship against scripted opponents.

    - Observation: 22 values relative to the ship's heading, or with `observation="advisors"`, the
      readings of Xpilot-AI.
    - Action: four numbers, for the turning impulse, thrust, engine power and fire. Thrust and fire
      are on when they are above 0.5.
    - Score: the points of the task. A duel gives 1 for a win, -1 for a loss and 0 for a draw.
    - End: the task runs out of frames, or a duel is decided.

    Attributes:
        task: "duel", "maneuver", "attack" or "defend".
        map: "box", "wrapped", "well", or the path of an `.xp` file. By default, the task's own map.
        observation: "pilot" or "advisors".
        opponents: The number of opponents, up to 15. By default, the task's own number.
        random_headings: By default, a ship starts on a random base, shifted and turned at random as
            far as is safe there. If this is set, it starts in the middle of the base, at a random
            heading if True, or at the base's heading if False.
    """

    name: ClassVar[str] = "xpilot"
    rules_version: ClassVar[int] = 2
    drawing: ClassVar[str] = "viewer.games.xpilot:XPilotDrawing"

    task: TaskName = static(default="duel")
    map: Map | None = parsed(read_map, default=None)
    observation: SensesName = static(default="pilot")
    opponents: Annotated[int, Meta(ge=0, le=15)] | None = static(default=None)
    random_headings: bool | None = static(default=None)

    def __post_init__(self) -> None:
        own, others = (len(bases.position) for bases in self.terrain.bases)
        if self.is_duel and self.ship_count == 1:
            raise SettingError("opponents", "a duel needs at least one")
        if not own or others < self.ship_count - 1:
            raise SettingError(
                "map" if self.map else "opponents",
                f"{self.arena.name} has {own} bases for the pilot and {others} for opponents, and "
                f"this game needs 1 and {self.ship_count - 1}. Lower game.opponents, or add bases",
            )

    @property
    def arena(self) -> Map:
        """The map that was given, or else the task's."""
        return self.map or ARENAS[TASKS[self.task].arena]

    @property
    def terrain(self) -> Terrain:
        """The arena, as tables."""
        return terrain_of(self.arena)

    @property
    def ship_count(self) -> int:
        """The pilot's ship and its opponents'."""
        return 1 + (TASKS[self.task].opponents if self.opponents is None else self.opponents)

    @property
    def is_duel(self) -> bool:
        """Whether an episode is one life each, and worth playing again with sides swapped."""
        return self.task == "duel"

    @property
    def is_for_two(self) -> bool:
        """Whether it is a duel with one opponent."""
        return self.is_duel and self.ship_count == 2

    @property
    def dials(self) -> tuple[Dial, ...]:
        """The four numbers of an action."""
        return CONTROLS

    @property
    def action_count(self) -> int:
        return len(self.dials)

    @property
    def observation_size(self) -> int:
        slots = self.ship_count * shot_slots(self.arena.options)
        return len(PILOT_SENSES) if self.observation == "pilot" else Readings.size(slots)

    @property
    def longest_episode(self) -> int:
        """The task's frames. A step takes at least one."""
        return TASKS[self.task].frames

    def is_truncated(self, state: XPilotState) -> Array:
        """Tell whether the task's frames are spent, with no duel decided in the last of them."""
        is_spent = state.frame >= TASKS[self.task].frames
        if not self.is_duel:
            return is_spent
        return is_spent & state.ships.alive[0] & state.ships.alive[1:].any()

    def review(self) -> str | None:
        """Return a warning that lists what the map has in vain."""
        unsimulated = "; ".join(self.arena.unsimulated)
        return f"{self.arena.name}: not simulated: {unsimulated}." if unsimulated else None

    def as_duel(self) -> "XPilot":
        """Return a duel against one scripted bot, with these senses and any map that was given."""
        return dataclasses.replace(self, task="duel", opponents=None)

    def for_two(self) -> "XPilotDuel":
        """Return that duel, with a player in each ship."""
        return XPilotDuel(self.as_duel(), self.observation)

    def swapped(self, key: Array) -> Array:
        """Return the key of the same episode with sides swapped."""
        return other_side(key)

    def reset(self, key: Array) -> XPilotState:
        side = (side_of(key) == 1) & self.is_duel
        draws = where(side, Draws.of(self.swapped(key)), Draws.of(key))
        zero, no = jnp.int32(0), jnp.bool(False)
        ships, shots = self._spawned(draws, side, zero)
        far, score = jnp.float32(_NEAR_MISS), jnp.float32(0)
        return XPilotState(draws, side, ships, shots, zero, zero, zero, far, score, no, no)

    def _spawned(self, draws: Draws, side: Array, frame: Array) -> tuple[Ships, Shots]:
        return spawn(
            self.terrain,
            draws,
            frame,
            side,
            count=self.ship_count,
            movers=self._movers,
            random_headings=self.random_headings,
        )

    @property
    def _movers(self) -> int:
        return 1 if TASKS[self.task].turrets else self.ship_count

    def observe(self, state: XPilotState) -> Array:
        return self.sensed_by(state, 0)

    def sensed_by(self, state: XPilotState, ship: int) -> Array:
        """Return the observation from any ship."""
        sense = senses.for_pilot if self.observation == "pilot" else senses.for_advisors
        return sense(self.terrain, state, ship)

    def step(self, state: XPilotState, action: Array) -> XPilotState:
        task, command = TASKS[self.task], cpu_barrier(self._commands(state, action))
        ships, shots, closest = cpu_barrier(
            fly(self.terrain, state.ships, state.shots, command, self._movers)
        )
        died, foes_are_dead = ~ships.alive[0], ~ships.alive[1:].any() & (self.ship_count > 1)
        speed = jnp.floor(length(senses.velocity_reading(ships.velocity[0])))
        kills = jnp.sum(closest[1:] < SHOT_HIT, dtype=np.int32)
        events = Events(speed, kills, died, foes_are_dead)
        frame, round_ends = state.frame + 1, died | foes_are_dead
        if self.is_duel:
            done = round_ends | (frame >= task.frames)
        else:
            frame += RESPAWN_FRAMES * round_ends
            done = frame >= task.frames
            afresh = lambda: self._spawned(state.draws, state.side, frame)  # noqa: E731
            ships, shots = lax.cond(round_ends & ~done, afresh, lambda: (ships, shots))
        score, deaths = state.score + task.points(events), state.deaths + died
        return state._replace(
            ships=ships,
            shots=shots,
            frame=frame,
            kills=state.kills + events.kills,
            deaths=deaths,
            closest_shot=jnp.minimum(state.closest_shot, closest[1:].min(initial=np.inf)),
            score=score,
            won=done & (deaths == 0) & (score > 0),
            done=done,
        )

    def _commands(self, state: XPilotState, action: Array) -> Command:
        flown = commands_of(action)
        if state.orders is not None:
            scripted = [state.orders]
        elif TASKS[self.task].turrets:
            scripted = [jax.tree.map(lambda column: column[1:], bots.turrets(self.terrain, state))]
        else:
            ships = range(len(flown.turn), self.ship_count)
            scripted = [bots.roaming(self.terrain, state, ship) for ship in ships]
        return jax.tree.map(lambda *parts: jnp.hstack(parts), flown, *scripted)

    def fitness_of(self, state: XPilotState) -> Array:
        if not self.is_duel:
            return state.score
        # A result alone gives a beginner nothing to climb, so near misses and time count too.
        aim = 1 - state.closest_shot / _NEAR_MISS
        lasted = state.frame / TASKS["duel"].frames
        return jnp.where(
            state.won,
            2 - 0.3 * lasted,
            0.3 * (aim + jnp.minimum(8 * lasted, 1)) - 0.3 * state.deaths,
        )

    def record(self, states: XPilotState, actions: np.ndarray) -> dict[str, Any]:
        starts = np.flatnonzero(np.diff(states.frame, prepend=-2) > 1)
        ships = jax.tree.map(lambda column: column[starts], states.ships)
        spawns = np.stack([ships.position.real, ships.position.imag, ships.heading], axis=-1)
        return {"spawns": spawns.tolist(), "actions": actions.tolist()}


@component
class XPilotDuel:
    """A duel as a `TwoPlayerGame`. Side 0 flies the pilot's ship, by the rules of its class."""

    is_two_player: ClassVar[bool] = True
    dials: ClassVar[tuple[Dial, ...]] = CONTROLS
    action_count: ClassVar[int] = len(CONTROLS)

    pilot: XPilot = part()
    observation: SensesName = static()

    @property
    def name(self) -> str:
        return self.pilot.name

    @property
    def for_one(self) -> XPilot:
        return with_senses(self.pilot, self.observation)

    @property
    def observation_size(self) -> int:
        return self.for_one.observation_size

    @property
    def longest_episode(self) -> int:
        return self.pilot.longest_episode

    @property
    def scripts(self) -> dict[str, Script]:
        return {"bot": self._bot}

    def _bot(self, key: Array, state: XPilotState, side: int) -> Array:
        return jnp.stack(bots.roaming(self.pilot.terrain, state, side), dtype=np.float32)

    def key_with_sides_swapped(self, key: Array) -> Array:
        return self.pilot.swapped(key)

    def reset(self, key: Array) -> XPilotState:
        return self.pilot.reset(key)

    def observe(self, state: XPilotState, side: int) -> Array:
        return self.for_one.sensed_by(state, side) if side else self.for_one.observe(state)

    def step(self, state: XPilotState, actions: Array) -> XPilotState:
        ordered = state._replace(orders=commands_of(actions[1]))
        return self.pilot.step(ordered, actions[0])._replace(orders=None)

    def fitness_of(self, state: XPilotState, side: int) -> Array:
        return -state.score if side else self.pilot.fitness_of(state)

    def traits_of(self, state: XPilotState, side: int) -> dict[str, Array]:
        return self.pilot.traits_of(state) if isinstance(self.pilot, HasTraits) else {}

    def record(self, states: XPilotState, actions: np.ndarray) -> dict[str, Any]:
        return self.pilot.record(states, actions.reshape(len(actions), -1))
