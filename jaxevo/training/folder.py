"""The run folder: its files, and who may write them."""

import contextlib
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np

from games_jax.game import score_sign
from jaxevo.errors import JaxevoError
from jaxevo.training.archive import ARCHIVE_FILE, write_archive
from jaxevo.training.champion import CHAMPION_FILE, Champion
from jaxevo.training.checkpoint import Checkpoint, write_checkpoint
from jaxevo.training.config import Config
from jaxevo.training.config_file import config_text
from jaxevo.training.generation import GENERATION_FILE, write_generation
from jaxevo.training.loop import Best
from jaxevo.training.metrics import flush_rows, keep_rows
from jaxevo.training.player import Player, player_details, read_player
from jaxevo.training.storage import locked, make_folder, reading_arrays, replacing, write_arrays
from jaxevo.training.trainer import Sample
from jaxevo.training.tries import keep_tries
from jaxevo.training.warm_start import START_FILE

SWEEP_FILE = "sweep.json"
_SECONDS_BETWEEN_LOOKS = 0.05


class RunFolder:
    """The files of one run."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.metrics = path / "metrics.csv"
        self.champion = path / CHAMPION_FILE
        self.history = path / "history.safetensors"
        self.checkpoint = path / "checkpoint.safetensors"
        self.generation = path / GENERATION_FILE
        self.archive = path / ARCHIVE_FILE
        self.tries = path / "tries.csv"
        self.start = path / START_FILE

    @staticmethod
    def existing(path: Path) -> "RunFolder":
        """Return the folder of a run that has been started."""
        folder = RunFolder(path)
        if (path / SWEEP_FILE).is_file():
            raise JaxevoError(
                f"{path} is a sweep's folder. Give one of the runs in {path / 'trials'}, or go on "
                "with the sweep by its own command."
            )
        if not folder.config.is_file():
            raise JaxevoError(f"{path} is not a run folder: it has no {folder.config.name}.")
        return folder

    @staticmethod
    def unused(stem: Path) -> "RunFolder":
        """Make the first of `stem`, `stem`-2, `stem`-3 and so on that does not exist."""
        for number in itertools.count(1):
            path = stem if number == 1 else stem.with_name(f"{stem.name}-{number}")
            if not path.exists() and make_folder(path):
                break
        return RunFolder(path)

    @contextlib.contextmanager
    def created(self, config: Config, start: Champion | None) -> Iterator[None]:
        """Start a run here, and hold the folder until the block ends."""
        text = config_text(config)
        self._require_unused()
        make_folder(self.path)
        with self.locked():
            self._require_unused()  # another process may have got here first
            if start:
                start.save(self.start)
            self.write_config(text)
            yield

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Keep other processes out."""
        return locked(self.path)

    def wait_for_generation(self) -> None:
        """Wait while a process that has saved no generation yet is training here."""
        while not self.generation.exists():
            try:
                with self.locked():
                    return
            except JaxevoError as error:
                if error.__cause__:  # the folder cannot be written, so nothing trains there
                    return
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    def write_config(self, text: str) -> None:
        """Replace config.toml."""
        with replacing(self.config) as file:
            file.write(text.encode())

    def rewind_to(self, checkpoint: Checkpoint) -> None:
        """Drop the rows that a killed run logged after its last checkpoint."""
        keep_rows(self.metrics, int(checkpoint.state.generation))
        keep_tries(self.tries, int(checkpoint.state.generation))

    def save(self, config: Config, checkpoint: Checkpoint, sample: Sample | None = None) -> None:
        """Store the run so far. The checkpoint goes last, so it is never ahead of the rest."""
        checkpoint = checkpoint._replace(state=jax.device_get(checkpoint.state))
        player, champion = Player.of(config), checkpoint.state.champion
        flush_rows(self.metrics)
        if champion.generation > 0:
            _as_champion(player, champion).save(self.champion)
            history = _distinct(checkpoint.state.history)._asdict()
            write_arrays(self.history, "history", history, player_details(player))
        if sample:
            write_generation(self.generation, player, int(checkpoint.state.generation), sample)
        if hasattr(config.algorithm, "trait_names"):
            search = getattr(checkpoint.state.trainer, "evolution", checkpoint.state.trainer).search
            write_archive(
                self.archive,
                player,
                int(checkpoint.state.generation),
                config.algorithm,
                search.archive,
            )
        write_checkpoint(self.checkpoint, config, checkpoint)

    def read_history(self, game: str | None = None) -> list[Champion]:
        """Return the kept champions, oldest first."""
        with reading_arrays(self.history, "history") as (arrays, details):
            player = read_player(self.history, details, game)
            rows = zip(*(arrays[name] for name in Best._fields), strict=True)
            return [_as_champion(player, Best(*row)) for row in rows]

    def _require_unused(self) -> None:
        own = self.config, self.metrics, self.champion, self.history, self.checkpoint
        for file in (self.path / SWEEP_FILE, *own):
            if file.exists():
                raise JaxevoError(
                    f"{self.path} already holds a run ({file.name}). Choose another folder with "
                    "--out, or go on with that run by `jaxevo resume`."
                )


def _as_champion(player: Player, best: Best) -> Champion:
    genome = np.asarray(best.genome)
    score = score_sign(player.game) * float(best.score)
    return Champion(player, genome, int(best.generation), score, float(best.win_rate))


def _distinct(history: Best) -> Best:
    generations, slots = np.unique(history.generation, return_index=True)
    return jax.tree.map(lambda column: column[slots[generations > 0]], history)
