"""A config's `[problem]`: a fitness function of the user's own, in the place of a game."""

from typing import Any, ClassVar

from games_jax import SettingError
from games_jax.component import Count, Finite, Positive, component, static
from jaxevo.algorithms import Vector
from jaxevo.user_code import is_reference


@component
class Objective:
    """Making one runs no code. Its genome is `genes` numbers, or else the config's network."""

    name: ClassVar[str] = "function"
    rules_version: ClassVar[int] = 1

    function: str = static(default="")
    genes: Count | None = static(default=None)
    like: str | None = static(default=None)
    inputs: Count | None = static(default=None)
    outputs: Count | None = static(default=None)
    bounds: tuple[tuple[Finite, Finite], ...] = static(default=())
    spread: Positive | None = static(default=None)
    minimise: bool = static(default=False)
    traced: bool = static(default=True)

    def __post_init__(self) -> None:
        for key in ("function", "like"):
            if getattr(self, key) is not None and not is_reference(getattr(self, key)):
                raise SettingError(key, f"{getattr(self, key)!r} is not of the form file.py:name")
        if (self.genes is None) != (self.inputs is not None and self.outputs is not None):
            raise SettingError("genes", "give either this, or like, or inputs and outputs")
        if self.genes:
            self.vector()
        elif self.bounds:
            raise SettingError("bounds", "a network's genes have none")

    @property
    def lower_is_better(self) -> bool:
        """Whether the function is a cost."""
        return self.minimise

    @property
    def observation_size(self) -> int | None:
        """The network's inputs."""
        return self.inputs

    @property
    def action_count(self) -> int | None:
        """The network's outputs."""
        return self.outputs

    def vector(self, centre: Any = None) -> Vector:
        """Return the space of a genome that is not a network."""
        return Vector(
            self.genes or 0, self.bounds, self.spread or (0.1 if self.like else 1), centre
        )


@component
class VectorSettings:
    """Stands in the place of a policy, for a genome that is not a network."""

    name: ClassVar[str] = "vector"

    def build(self, game: Any) -> Any:
        return game.vector()
