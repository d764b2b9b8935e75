"""Every throw on a grid of angles and forces, and what that tells a level's designer."""

import dataclasses
import functools
import time
from typing import Annotated, Any

import jax
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax import Jumpers
from games_jax.component import NonNegative, component, static
from games_jax.jumpers.game import TOPPLED
from jaxevo.errors import JaxevoError
from jaxevo.evaluation import (
    Layout,
    Rollouts,
    claim_devices,
    computing_in,
    evaluate,
    judging_layout,
)
from jaxevo.evaluation.problem import require_finite
from jaxevo.policies import PlanSettings

_THROWS_PER_CALL = 2048  # a second or two, so that Ctrl-C is heard
Points = Annotated[int, Meta(ge=1, le=2000)]


@component
class Survey:
    """The grid, and a shaky hand's standard deviation in the scene's search steps."""

    angles: Points = static(default=48)
    forces: Points = static(default=32)
    shake: NonNegative = 2.0
    devices: Annotated[int, Meta(ge=1)] | None = static(default=None)


@dataclasses.dataclass(frozen=True, eq=False)
class Landscape:
    """Grids are [angle, force]. `first_hit` is an index into the scene's bodies, or -1."""

    game: Jumpers
    shake: float
    angles: np.ndarray
    forces: np.ndarray
    mean_height: np.ndarray
    first_hit: np.ndarray
    undisturbed_height: float
    warning: str | None
    seconds: float

    @property
    def damage(self) -> np.ndarray:
        """The share of its undisturbed height that each throw takes from the structure."""
        floor = self.game.scene.walls.floor
        return 1 - (self.mean_height - floor) / (self.undisturbed_height - floor)

    @property
    def toppled_share(self) -> float:
        """The share of throws that bring it below 70% of that height."""
        return float(np.mean(self.damage > 1 - TOPPLED))

    @property
    def best_throw(self) -> dict[str, float]:
        """The throw with the lowest score."""
        return self._throw_at(self.mean_height)

    @property
    def most_forgiving_throw(self) -> dict[str, float]:
        """The aim with the lowest expected score, when the hand shakes."""
        return self._throw_at(self._shaken(self.mean_height))

    @property
    def weak_points(self) -> list[dict[str, Any]]:
        """For each body, how many throws hit it first and their mean damage. The worst is first."""
        hit = self.first_hit >= 0
        hits = np.bincount(self.first_hit[hit], minlength=len(self.game.scene.bodies))
        total = np.bincount(self.first_hit[hit], self.damage[hit], len(hits))
        points: list[dict[str, Any]] = [
            {
                "body": body,
                "hits": int(count),
                "damage": float(total[body] / count) if count else None,
            }
            for body, count in enumerate(hits)
        ]
        return sorted(points, key=lambda point: -point["damage"] if point["hits"] else np.inf)

    def as_table(self) -> dict[str, Any]:
        """Return everything in JSON types."""
        grids = ("angles", "forces", "mean_height", "first_hit")
        others = (
            *("undisturbed_height", "seconds", "toppled_share", "best_throw"),
            *("most_forgiving_throw", "weak_points", "warning"),
        )
        table = {name: getattr(self, name).tolist() for name in grids}
        return table | {name: getattr(self, name) for name in others}

    def _shaken(self, grid: np.ndarray) -> np.ndarray:
        launch = self.game.scene.launch

        def blur(axis: np.ndarray, step: float) -> np.ndarray:
            weights = np.exp(-0.5 * ((axis - axis[:, None]) / (self.shake * step + 1e-12)) ** 2)
            return weights / weights.sum(axis=1, keepdims=True)

        return blur(self.angles, launch.angle_step) @ grid @ blur(self.forces, launch.force_step).T

    def _throw_at(self, cost: np.ndarray) -> dict[str, float]:
        cell = np.unravel_index(np.argmin(cost), cost.shape)
        return {
            "angle": float(self.angles[cell[0]]),
            "force": float(self.forces[cell[1]]),
            "height": float(self.mean_height[cell]),
            "shaken_height": float(self._shaken(self.mean_height)[cell]),
            "shaken_toppled_share": float(self._shaken(self.damage > 1 - TOPPLED)[cell]),
        }


def landscape(game: Jumpers, survey: Survey | None = None) -> Landscape:
    """Throw one bird at each point of a grid that spans the scene's ranges, ends included.

    Args:
        game: With one bird, and the height as its objective.
        survey: The grid; by default, 48 angles by 32 forces.
    """
    if (game.birds, game.objective) != (1, "height"):
        raise JaxevoError(
            "a landscape is one bird's heights, so game.birds and game.objective do not apply. "
            "For bodies that break, set game.destructible=true."
        )
    with computing_in(32):
        return _surveyed(game, survey or Survey())


def _surveyed(game: Jumpers, survey: Survey) -> Landscape:
    layout = judging_layout(PlanSettings().build(game), claim_devices(survey.devices))
    axes = [
        np.linspace(dial.low, dial.high, count)
        for dial, count in zip(game.dials, (survey.angles, survey.forces), strict=True)
    ]
    throws = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1, dtype=np.float32)
    height, warning = game.undisturbed_height, game.review()
    played, seconds = _throw_all(game, throws.reshape(-1, 2), layout)
    require_finite(game, played.score)
    heights, hits = (
        grid.reshape(throws.shape[:2]) for grid in (played.score, played.traits["first_hit"])
    )
    angles, forces = axes
    return Landscape(
        game, survey.shake, angles, forces, heights, hits.astype(int), height, warning, seconds
    )


def _throw_all(game: Jumpers, throws: np.ndarray, layout: Layout) -> tuple[Any, float]:
    # Hits cost more than misses, and lie together: shuffling evens out the devices' shares.
    order = np.random.default_rng(0).permutation(len(throws))
    size = min(len(throws), _THROWS_PER_CALL if layout.is_cpu else layout.lanes)
    batches = np.resize(throws[order], (-(-len(throws) // size), size, 2))
    throw = _throw.lower(game, batches[0], np.int32(size), layout).compile()
    start = time.perf_counter()
    parts = [
        jax.device_get(throw(game, batch, np.int32(min(size, len(throws) - index * size))))
        for index, batch in enumerate(batches)
    ]
    seconds = time.perf_counter() - start
    return jax.tree.map(lambda *pieces: np.concatenate(pieces)[np.argsort(order)], *parts), seconds


@functools.partial(jax.jit, static_argnames="layout")
def _throw(game: Jumpers, throws: Array, count: Array, layout: Layout) -> Rollouts:
    keys = jax.random.key(0)[None]
    return evaluate(game, PlanSettings().build(game), throws, keys, layout, count=count)
