"""XPilot's three production systems: rules whose constants are whole numbers in a bit string."""

from typing import Any, ClassVar, Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import Game, SettingError, XPilot, random
from games_jax.component import component, static
from games_jax.xpilot import XPilotDuel
from games_jax.xpilot.senses import UNSEEN, Readings, direction_of
from games_jax.xpilot.state import Command, degrees, length, turn_toward

AdvisorName = Literal["maneuver", "attack", "defend"]
Constants = dict[str, Any]

# Each gene's bits, most significant first.
GENES: dict[AdvisorName, dict[str, int]] = {
    "maneuver": {"power": 6, "speed_limit": 4, "react": 9, "rear_distance": 9},
    "attack": {"speed_limit": 4, "lead": 5, "tolerance": 4},
    "defend": {
        **{"shots": 4, "repel": 10, "panic": 7, "margin": 7},
        **{"stop_speed": 2, "speed_scare": 3, "line_tolerance": 4, "dodge": 6},
    },
}


class Cockpit(NamedTuple):
    """What stays as it was set, from frame to frame and from advisor to advisor."""

    power: Array
    turn_speed: Array
    last_bearing: Array

    @staticmethod
    def untouched() -> "Cockpit":
        """Return XPilot's defaults."""
        return Cockpit(jnp.float32(45), jnp.float32(35), jnp.float32(0))


Advice = tuple[Command, Cockpit]


def _advice(turn: Any, thrust: Any, cockpit: Cockpit, fire: Any = False) -> Advice:
    return Command(*map(jnp.float32, (turn, thrust, cockpit.power, fire))), cockpit


def maneuver(genes: Constants, cockpit: Cockpit, seen: Readings) -> Advice:
    """Keep moving, and turn away from each wall that is near."""
    cockpit = cockpit._replace(power=genes["power"], turn_speed=jnp.float32(160 / 3))
    north, west, south, east = (seen.walls < genes["react"]).reshape(4, 2).sum(axis=1)
    urgency = (west < 2).astype(int) + (east < 2)
    calls = {270: urgency * north, 90: urgency * south, 0: west, 180: east}
    turn = sum(
        count * turn_toward(seen.heading, jnp.float32(way), cockpit.turn_speed)
        for way, count in calls.items()
    )
    thrust = (seen.speed < genes["speed_limit"]) | (seen.wall_behind < genes["rear_distance"])
    return _advice(turn, thrust, cockpit)


def attack(genes: Constants, cockpit: Cockpit, seen: Readings) -> Advice:
    """Aim ahead of the enemy's bearing, by how fast that changes, and fire when on it."""
    # The original swallows a division by zero when both ships read as still.
    aims = (seen.enemy_distance < UNSEEN) & (seen.speed + seen.enemy_speed > 0)
    bearing = seen.enemy_bearing
    aim = (bearing + genes["lead"] * (bearing - cockpit.last_bearing)) % 360
    cockpit = Cockpit(
        cockpit.power, jnp.float32(64), jnp.where(aims, bearing, cockpit.last_bearing)
    )
    turn = jnp.where(aims, 3 * turn_toward(seen.heading, aim, cockpit.turn_speed), 0)
    fire = aims & (abs(aim - seen.heading) < genes["tolerance"])
    return _advice(turn, seen.speed < genes["speed_limit"], cockpit, fire)


def shot_distances(seen: Readings, slots: Any) -> Array:
    """Return each shot's whole distance if it is among the `slots` most alarming, else infinity."""
    return jnp.where(
        seen.shot_rank < slots, jnp.floor(length(seen.shot_x + 1j * seen.shot_y)), np.inf
    )


def defend(genes: Constants, cockpit: Cockpit, seen: Readings, calls: int = 10) -> Advice:
    """Dodge the nearest alarming shot, or else brake."""
    offsets = seen.shot_x + 1j * seen.shot_y
    velocities = seen.shot_velocity_x + 1j * seen.shot_velocity_y
    distances = shot_distances(seen, genes["shots"])
    nearest = jnp.argmin(distances)
    distance, way_out = jnp.maximum(distances[nearest], 1), degrees(-offsets[nearest])
    radius = genes["panic"] + genes["margin"]
    is_in_line = (seen.tracking - degrees(velocities[nearest])) % 180 <= genes["line_tolerance"]
    weights = 1000 - distances + genes["speed_scare"] * jnp.floor(length(velocities))
    crowd = jnp.sum(jnp.where(jnp.isfinite(distances), weights, 0) * direction_of(-offsets, 0))
    backward = (seen.tracking + 180) % 360
    is_moving, faces_back = seen.speed > 0, abs(seen.heading - backward) <= 2
    askew = (seen.heading - way_out + 180) % 360 + 0.1
    # The first that holds applies: its condition, target, calls, thrust and power.
    rules = [
        (
            (distance < radius) & ((distance < genes["panic"]) | is_in_line),
            way_out + 58 + genes["dodge"],
            calls,
            1,
            800 * genes["repel"] / (distance * askew),
        ),
        (distance < radius, way_out + 180, calls, 1, 100 * genes["repel"] / distance),
        (distance < radius + 50, degrees(crowd), calls, 1, 10),
        (is_moving & faces_back, 0, 0, 1, 55),
    ]
    chosen: Any = backward, 3 * is_moving, 0, cockpit.power
    for holds, *instead in reversed(rules):
        chosen = [jnp.where(holds, new, old) for new, old in zip(instead, chosen, strict=True)]
    target, count, thrust, power = chosen
    cockpit = cockpit._replace(power=jnp.clip(jnp.floor(power), 5, 55))
    return _advice(count * turn_toward(seen.heading, target, cockpit.turn_speed), thrust, cockpit)


RULES: dict[AdvisorName, Any] = {"maneuver": maneuver, "attack": attack, "defend": defend}


def require_readings(game: Game) -> None:
    """Refuse a game whose observation the advisors cannot read."""
    if not (isinstance(game, XPilot | XPilotDuel) and game.observation == "advisors"):
        raise SettingError(
            "policy.name", 'advisors need xpilot, with game.observation = "advisors"'
        )


@component
class Advisor:
    """One production system. Its genome is a float, 0 or 1, for each bit."""

    action_count: ClassVar[int] = 4

    role: AdvisorName = static()
    observation_size: int = static()

    @property
    def gene_widths(self) -> tuple[int, ...]:
        """The bits of each named gene."""
        return tuple(GENES[self.role].values())

    @property
    def genes(self) -> int:
        return sum(self.gene_widths)

    def init(self, key: Array) -> Array:
        return (random.uniform(key, (self.genes,)) < 0.5).astype(np.float32)

    def decode(self, genome: Array) -> Constants:
        fields = jnp.split(genome > 0.5, np.cumsum(self.gene_widths)[:-1])
        values = {
            name: jnp.sum(bits * 2.0 ** np.arange(len(bits))[::-1], dtype=np.float32)
            for name, bits in zip(GENES[self.role], fields, strict=True)
        }
        if "power" in values:
            values["power"] = 5 + jnp.round(values["power"] * (50 / 63))
        if "shots" in values:
            values["shots"] = jnp.maximum(values["shots"], 1)
        return values

    def encode(self, constants: Constants) -> np.ndarray:
        """Return a genome that decodes to these constants."""
        bits = ""
        for name, width in GENES[self.role].items():
            value = round((constants[name] - 5) * 63 / 50) if name == "power" else constants[name]
            if not 0 <= value < 2**width:
                raise SettingError(name, f"{constants[name]} does not fit in its {width} bits")
            bits += f"{int(value):0{width}b}"
        return np.array(list(bits), np.float32)

    def constants(self, genome: np.ndarray) -> dict[str, int]:
        """Return a genome as named numbers."""
        values = self.decode(jnp.asarray(genome))
        return {name: int(values[name]) for name in GENES[self.role]}

    def blank_memory(self) -> Cockpit:
        return Cockpit.untouched()

    def act(self, weights: Constants, memory: Cockpit, observation: Array) -> tuple[Array, Cockpit]:
        command, cockpit = RULES[self.role](weights, memory, Readings.of(observation))
        return jnp.stack(command), cockpit


@component
class AdvisorSettings:
    """An `Advisor` that flies alone."""

    name: ClassVar[str] = "advisor"
    role: AdvisorName = static(default="maneuver")

    def build(self, game: Game) -> Advisor:
        require_readings(game)
        return Advisor(self.role, game.observation_size)
