"""A level, as its JSON file describes it. docs/jumpers.md has the format."""

from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta

MOST_BODIES = 250
Place = Annotated[float, Meta(ge=-1000, le=1000)]
Length = Annotated[float, Meta(ge=0.02, le=1000)]
Density = Annotated[float, Meta(ge=0.001, le=100_000)]
Friction = Annotated[float, Meta(ge=0, le=100)]
Restitution = Annotated[float, Meta(ge=0, le=1)]
Angle = Annotated[float, Meta(ge=-6.3, le=6.3)]  # so that most angles in degrees are caught
Force = Annotated[float, Meta(ge=0, le=1e9)]
Amount = Annotated[float, Meta(gt=0, le=1e9)]
Role = Literal["wood", "ice", "stone", "pig"]


class Material(NamedTuple):
    """What a body is made of. `strength` is the hardest blow that it survives, in N s."""

    density: float
    friction: float
    restitution: float
    strength: float


MATERIALS: dict[str, Material] = {
    "wood": Material(2.0, 0.6, 0.0, 20.0),
    "ice": Material(1.5, 0.1, 0.0, 8.0),
    "stone": Material(6.0, 0.8, 0.0, 80.0),
    "pig": Material(1.0, 0.6, 0.1, 4.0),
}


class _Part(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A JSON object in which a misspelt key is an error."""


class Body(_Part, frozen=True, kw_only=True, omit_defaults=True):
    """A box or a circle, at rest. Its role's material fills in what it does not state."""

    shape: Literal["box", "circle"]
    position: tuple[Place, Place]
    role: Role = "wood"
    angle: Angle = 0.0
    size: tuple[Length, Length] | None = None
    radius: Length | None = None
    density: Density | None = None
    friction: Friction | None = None
    restitution: Restitution | None = None
    strength: Amount | None = None

    def __post_init__(self) -> None:
        needed, other = ("size", "radius") if self.shape == "box" else ("radius", "size")
        if getattr(self, needed) is None or getattr(self, other) is not None:
            raise ValueError(f"a {self.shape} needs `{needed}`, and no `{other}`")

    @property
    def material(self) -> Material:
        """Its role's material, with its own figures in place."""
        own = {name: getattr(self, name) for name in Material._fields}
        return MATERIALS[self.role]._replace(**{k: v for k, v in own.items() if v is not None})


class Bird(_Part, frozen=True, kw_only=True):
    """What is thrown, and from where."""

    shape: Literal["circle"] = "circle"
    position: tuple[Place, Place] = (3.0, 2.0)
    radius: Length = 0.5
    density: Density = 5.0
    friction: Friction = 0.6
    restitution: Restitution = 0.2


class Walls(_Part, frozen=True, kw_only=True):
    """The inner faces of the room."""

    floor: Place = 0.0
    left: Place = 0.0
    ceiling: Place = 20.0
    right: Place = 100.0
    friction: Friction = 0.6
    restitution: Restitution = 0.0

    def __post_init__(self) -> None:
        if self.floor >= self.ceiling or self.left >= self.right:
            raise ValueError("`ceiling` must be above `floor`, and `right` beyond `left`")


class Launch(_Part, frozen=True, kw_only=True):
    """The throws that the slingshot allows. A force is an impulse, in N s."""

    angle_range: tuple[Angle, Angle] = (0.0, 1.15)
    force_range: tuple[Force, Force] = (35.0, 110.0)
    angle_step: Amount = 0.01
    force_step: Amount = 2.0

    def __post_init__(self) -> None:
        for name in ("angle_range", "force_range"):
            if getattr(self, name)[0] > getattr(self, name)[1]:
                raise ValueError(f"`{name}` must list its lower end first")


class Scene(_Part, frozen=True, kw_only=True):
    """A structure in a room, and a slingshot. Units are metres, kilograms, seconds and radians."""

    name: str = "scene"
    description: str = ""
    gravity: tuple[Place, Place] = (0.0, -10.0)
    dt: Annotated[float, Meta(ge=1e-4, le=0.05)] = 1 / 60
    steps: Annotated[int, Meta(ge=1, le=100_000)] = 420
    restitution_threshold: Annotated[float, Meta(ge=0, le=1000)] = 1.0
    walls: Walls = Walls()
    bird: Bird = Bird()
    launch: Launch = Launch()
    bodies: Annotated[tuple[Body, ...], Meta(min_length=1, max_length=MOST_BODIES)]
