"""The whole training state, and its file."""

from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxevo.errors import JaxevoError
from jaxevo.training.config import Config
from jaxevo.training.config_file import stored_table
from jaxevo.training.loop import LoopState, Plan, first_state
from jaxevo.training.storage import reading_arrays, write_arrays
from jaxevo.training.tables import Table, flatten, from_table

# Settings that may change when a run is resumed, since no result depends on them.
FREE_SETTINGS = ("stop", "devices", "checkpoint_seconds")


class Checkpoint(NamedTuple):
    """A run so far. The totals live on the host, where integers do not overflow."""

    state: LoopState
    steps: int = 0
    seconds: float = 0.0
    best_score: float | None = None  # of any individual in training

    def require_champion(self) -> None:
        """Raise `JaxevoError` if the run has found nobody to crown."""
        if int(self.state.champion.generation) == 0:
            raise JaxevoError(
                "the run has no champion: no candidate had finite genes, fitness and score. "
                "Check the fitness, and the mutation scale or learning rate."
            )


def write_checkpoint(path: Path, config: Config, checkpoint: Checkpoint) -> None:
    """Store `checkpoint`, with the settings that it is good for."""
    details = {"settings": _fixed_settings(config), **checkpoint._asdict()}
    arrays = {_name(place): leaf for place, leaf in jax.tree.leaves_with_path(details.pop("state"))}
    write_arrays(path, "checkpoint", arrays, details)


def read_checkpoint(path: Path, config: Config, plan: Plan) -> Checkpoint:
    """Open a checkpoint, which must have been made with these settings."""
    with reading_arrays(path, "checkpoint") as (arrays, details):
        _require_same_settings(path, from_table(Config, details["settings"]), config)

        def stored(place: Any, expected: jax.ShapeDtypeStruct) -> np.ndarray:
            array = arrays[_name(place)]
            if (array.shape, array.dtype) != (expected.shape, expected.dtype):
                raise ValueError(f"{_name(place)} has the wrong shape or type")
            return array

        state = jax.tree.map_with_path(stored, jax.eval_shape(first_state, plan))
        return Checkpoint(state, details["steps"], details["seconds"], details["best_score"])


def _name(place: Any) -> str:
    return jax.tree_util.keystr(place, simple=True, separator=".")


def _fixed_settings(config: Config) -> Table:
    return {key: value for key, value in stored_table(config).items() if key not in FREE_SETTINGS}


def _require_same_settings(path: Path, made_with: Config, config: Config) -> None:
    before, now = flatten(_fixed_settings(made_with)), flatten(_fixed_settings(config))
    for key in before | now:
        if before.get(key) != now.get(key):
            raise JaxevoError(
                f"{path} was made with {key} = {before.get(key)}, but config.toml now has "
                f"{now.get(key)}. Put it back, or start a new run with `jaxevo train`."
            )
