"""A run's latest generation, kept so that it can be watched."""

import dataclasses
import os
from pathlib import Path

import numpy as np

from games_jax import Game
from games_jax.game import lined_up
from jaxevo.errors import JaxevoError
from jaxevo.policies import Policy
from jaxevo.training.player import Player, player_details, read_player
from jaxevo.training.storage import reading_arrays, write_arrays
from jaxevo.training.trainer import Sample

GENERATION_FILE = "generation.safetensors"


@dataclasses.dataclass(frozen=True, eq=False)
class Generation:
    """Up to 400 individuals, in the order of their places in the population.

    `keys` holds the raw key of each one's first training episode.
    """

    player: Player
    number: int
    genomes: np.ndarray = dataclasses.field(repr=False)
    fitness: np.ndarray = dataclasses.field(repr=False)
    keys: np.ndarray = dataclasses.field(repr=False)

    @property
    def game(self) -> Game:
        """The game as they played it, each in its place."""
        return lined_up(self.player.game, len(self.genomes))

    @property
    def policy(self) -> Policy:
        """The policy that their genomes encode."""
        return self.player.policy.build(self.player.game)


def write_generation(path: Path, player: Player, number: int, sample: Sample) -> None:
    """Store a sample of generation `number`."""
    details = {**player_details(player), "generation": number}
    played = np.asarray(sample.played)
    arrays = {
        name: np.asarray(getattr(sample, name))[played] for name in ("genomes", "fitness", "keys")
    }
    write_arrays(path, "generation", arrays, details)


def load_generation(folder: str | os.PathLike[str], game: str | None = None) -> Generation:
    """Open the generation that a run saved last, even as it trains. `game` is as for `load`."""
    path = Path(folder, GENERATION_FILE)
    if not path.is_file():
        raise JaxevoError(
            f"{folder} holds no saved generation. Give a run folder, and let its run play one."
        )
    with reading_arrays(path, "generation") as (arrays, details):
        return Generation(read_player(path, details, game), details["generation"], **arrays)
