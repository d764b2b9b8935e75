"""The whole training state, and its file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from games_jax.game import rules_version_of
from games_jax.random import with_keys, without_keys
from jaxevo.config import Config
from jaxevo.config.code import code_settings
from jaxevo.config.stored import FREE_SETTINGS, stored_table
from jaxevo.config.tables import Table, flatten, with_values
from jaxevo.errors import JaxevoError, shown_path
from jaxevo.evaluation.devices import Platform
from jaxevo.evaluation.functions.scoring import Knowledge
from jaxevo.runs import migrations
from jaxevo.storage import reading_arrays, write_arrays
from jaxevo.trainers.normalising import NormalisingSettings


class Checkpoint(NamedTuple):
    """A run so far. The totals live on the host, where integers do not overflow.

    Attributes:
        state: The training loop's.
        steps: The total so far.
        seconds: Likewise.
        best_score: Of any individual in training, with the sign that makes higher better.
        known: What is known of a function that Python calls.
        is_closed: Whether the folder's champion has been compared with the last candidate.
        is_stale: Whether the champion was validated by an earlier release, or on other rules.
        platform: What the run began on, unless an earlier release began it.
    """

    state: Any
    steps: int = 0
    seconds: float = 0.0
    best_score: float | None = None
    known: Knowledge = Knowledge()
    is_closed: bool = False
    is_stale: bool = False
    platform: Platform | None = None


def fixed_settings(config: Config) -> Table:
    """Return the settings on which a run's results depend. Code is named without its place."""
    table = {key: value for key, value in stored_table(config).items() if key not in FREE_SETTINGS}
    return with_values(table, dict.fromkeys(code_settings(table), "code"))


def write_checkpoint(path: Path, checkpoint: Checkpoint, settings: Table, game: object) -> None:
    """Store a checkpoint, with the `fixed_settings` and the rules that it is good for."""
    details = checkpoint._asdict() | {"settings": settings, "rules_version": rules_version_of(game)}
    leaves = jax.tree.leaves_with_path(without_keys(details.pop("state")))
    del details["is_stale"], details["known"]
    arrays, (has_chance, figures) = {_name(place): leaf for place, leaf in leaves}, checkpoint.known
    if figures:
        arrays["known.genomes"] = np.array([np.frombuffer(name, np.uint8) for name in figures])
        arrays["known.figures"] = np.array(list(figures.values()))
    write_arrays(path, "checkpoint", arrays, details | {"has_chance": has_chance})


def read_checkpoint(
    path: Path, config: Config, shapes: Any, begin: Callable[[], Any]
) -> Checkpoint:
    """Open a checkpoint, which must have been made with these settings.

    Args:
        path: Its file.
        config: The run's settings.
        shapes: The shapes and types of the state.
        begin: Returns a first state, which fills in what an earlier format lacks.
    """
    with reading_arrays(path, "checkpoint") as (arrays, details):
        is_first_format = details["format"] == 1
        settings = details["settings"]
        is_earlier = is_first_format or _predates_a_setting(settings, config)
        if is_earlier:
            settings = fixed_settings(
                migrations.earlier_config(settings, details["format"], config)
            )
        _require_same_settings(path, settings, config)
        raw_shapes = jax.eval_shape(without_keys, shapes)
        if is_earlier:
            arrays = migrations.earlier_leaves(arrays, details["settings"])
            fresh = (
                jax.tree.leaves_with_path(without_keys(begin())) if _lacks(arrays, shapes) else []
            )
            arrays = {_name(place): np.asarray(leaf) for place, leaf in fresh} | arrays

        def stored(place: Any, expected: jax.ShapeDtypeStruct) -> np.ndarray:
            array = arrays[_name(place)]
            if (array.shape, array.dtype) != (expected.shape, expected.dtype):
                raise ValueError(f"{_name(place)} has the wrong shape or type")
            return array

        best_score = details["best_score"]
        known = zip(arrays.get("known.genomes", ()), arrays.get("known.figures", ()), strict=True)
        return Checkpoint(
            state=with_keys(jax.tree.map_with_path(stored, raw_shapes), shapes),
            steps=details["steps"],
            seconds=details["seconds"],
            best_score=None if best_score is None else float(best_score),
            known=Knowledge(
                details.get("has_chance"), {name.tobytes(): own.tolist() for name, own in known}
            ),
            is_closed=details.get("is_closed", True),
            is_stale=details.get("rules_version") != rules_version_of(config.game),
            platform=details.get("platform"),
        )


def stored_platform(path: Path) -> Platform | None:
    """Return what a run began on, if it has a checkpoint that says so."""
    if not path.exists():
        return None
    with reading_arrays(path, "checkpoint") as (_, details):
        return details.get("platform")


def _name(place: Any) -> str:
    return jax.tree_util.keystr(place, simple=True, separator=".")


def _predates_a_setting(stored: Table, config: Config) -> bool:
    return flatten(stored).keys() < flatten(fixed_settings(config)).keys()


def _lacks(arrays: dict[str, np.ndarray], shapes: Any) -> bool:
    return any(_name(place) not in arrays for place, _ in jax.tree.leaves_with_path(shapes))


def _require_same_settings(path: Path, stored: Table, config: Config) -> None:
    before, now = flatten(stored), flatten(fixed_settings(config))
    if before.get("policy.normalise") is False and not isinstance(
        config.trainer, NormalisingSettings
    ):
        now.setdefault("policy.normalise", False)  # it was the default, and means the same here
    for key in before | now:
        if str(before.get(key)) != str(now.get(key)):
            raise JaxevoError(
                f"{shown_path(path)} was made with {key} = {before.get(key)}, but config.toml now "
                f"has {now.get(key)}. Put it back, or start a new run."
            )
