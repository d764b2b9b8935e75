"""An encoding as a file describes it, which is built only when it is needed."""

import dataclasses
import functools
import shlex
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from games_jax import Game
from games_jax.game import Reviewed, name_of, rules_version_of
from games_jax.two_players import HasDuels
from jaxevo.config import Encoding
from jaxevo.config.code import code_settings, trusted, trusted_code
from jaxevo.config.stored import CONFIG_FILE, StoredConfig, migrated_player
from jaxevo.config.tables import (
    Table,
    UntrustedCodeError,
    from_table,
    load_code,
    overridden,
    to_table,
    with_values,
)
from jaxevo.errors import JaxevoError, shown_path, worded
from jaxevo.genomes.mixed import Mixed
from jaxevo.genomes.trees import genome_of, outline_of, tree_from_outline, tree_of
from jaxevo.user_code import Reference, is_reference
from jaxevo.user_code.handed_over import recalled
from jaxevo.user_code.references import without_folder

Given = Mapping[str, Any]  # code that the user has named, under keys such as "game.name"


@dataclasses.dataclass(frozen=True, eq=False)
class Blueprint:
    """What a file says about its genomes. So much can be read even where its game cannot be run.

    Attributes:
        player: The `Encoding` as a table.
        rules_version: Of the game's rules, when the genomes played.
        outline: For genomes that stand for a pytree, its `outline_of`.
        path: The file that it came from, if any.
    """

    player: Table
    rules_version: int = 1
    outline: dict[str, Any] | None = None
    path: Path | None = None

    @staticmethod
    def of(encoding: Encoding) -> "Blueprint":
        """Describe an encoding."""
        like = encoding.problem.like if encoding.problem else None
        outline = outline_of(like.load()) if isinstance(like, Reference) else None
        blueprint = Blueprint(to_table(encoding), rules_version_of(encoding.game), outline)
        vars(blueprint)["encoding"] = encoding
        return blueprint

    @staticmethod
    def read(
        path: Path, details: Mapping[str, Any], given: Given, lent: Mapping[str, Any] | None = None
    ) -> "Blueprint":
        """Take it from a file's details.

        Args:
            path: The file.
            details: What it holds beside its arrays.
            given: Code to use in any case.
            lent: Settings whose code is used where the file names code.
        """
        player, at_hand = (
            migrated_player(details["player"], details["format"]),
            trusted_code(lent or {}),
        )
        code = {
            key: recalled(path.parent, key, name) or at_hand.get(key, name)
            for key, name in code_settings(player).items()
        }
        player = with_values(player, code)
        for key, part in given.items():
            if key.partition(".")[0] not in player:
                raise JaxevoError(f"{shown_path(path)} has no {key.partition('.')[0]} to replace.")
            if key in player:  # an instance, with its own settings
                player = overridden(player, {key: part})
            else:
                player = with_values(player, {key: part})
        return Blueprint(player, details["rules_version"], details.get("tree"), path)

    @functools.cached_property
    def details(self) -> dict[str, Any]:
        """What a file must hold for `read`."""
        names = {key: without_folder(name) for key, name in code_settings(self.player).items()}
        details = {"player": with_values(self.player, names), "rules_version": self.rules_version}
        return details | ({"tree": self.outline} if self.outline else {})

    @functools.cached_property
    def encoding(self) -> Encoding:
        """The game and the policy, or `JaxevoError` if they are code that nobody has named."""
        place = shown_path(self.path) if self.path else "this champion"
        try:
            encoding = from_table(Encoding, self.player)
        except UntrustedCodeError as error:
            raise JaxevoError(f"{place} {self._how_to_trust(error)}") from None
        except JaxevoError as error:
            raise JaxevoError(f"{place}: {error}") from None
        version, game = rules_version_of(encoding.game), name_of(encoding.subject)
        learnt = f"{place} was trained on version {self.rules_version} of {game}'s rules"
        if self.rules_version > version:
            raise JaxevoError(f"{learnt}, which are at version {version} here. Upgrade.")
        if self.rules_version < version:
            warnings.warn(f"{learnt}, and plays by those of version {version}.", stacklevel=1)
        return encoding

    def in_own_form(self, genome: np.ndarray) -> Any:
        """Return a genome as the values or the pytree that it stands for, if any."""
        if kinds := self.player.get("problem", {}).get("genome"):
            return Mixed(kinds).solutions(genome[None])[0]
        like = self.player.get("problem", {}).get("like")
        if isinstance(like, Reference):
            tree = load_code(like, "problem.like")
            if (floats := len(genome_of(tree))) != len(genome):
                raise JaxevoError(f"like: it has {floats} floats, and the champion {len(genome)}.")
            return tree_of(genome, tree)
        return tree_from_outline(genome, self.outline) if self.outline else genome

    def _how_to_trust(self, error: UntrustedCodeError) -> str:
        argument = error.key.partition(".")[0]
        name = self._as_typed_here(error.key) or error.name.replace("<python>", "FILE.py")
        how = worded(
            f"--set {error.key}={shlex.quote(name)}", f"`{argument}=`, as {name!r} or the class"
        )
        return (
            f"needs the {argument} {error.name}, and opening a champion runs no code. If you trust "
            f"it, name it by {how}."
        )

    def _as_typed_here(self, key: str) -> str | None:
        if self.path is None or not (self.path.parent / CONFIG_FILE).is_file():
            return None
        name = StoredConfig.read(self.path.parent).code.get(key, "<python>:")
        reference = Reference.at(name, self.path.parent)
        return reference.relative_to(Path()) if isinstance(reference, Reference) else None


def given_code(game: Any = None, policy: Any = None, like: Any = None) -> Given:
    """Return the code that a user has named: each as `file.py:name`, or as the object itself."""
    parts = {"game.name": game, "policy.name": policy}
    given = trusted({key: part for key, part in parts.items() if _is_code(part)})
    if like is None:
        return given
    return given | {
        "problem.like": Reference.at(like, Path()) if is_reference(like) else Reference.to(like)
    }


def _is_code(part: Any) -> bool:
    return part is not None and (is_reference(part) or not isinstance(part, str))


def split_code(overrides: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the `game` and `policy` that some settings name as code, and the other settings."""
    code = {key: value for key, value in overrides.items() if key in ("game.name", "policy.name")}
    code = {key: value for key, value in code.items() if _is_code(value)}
    others = {key: value for key, value in overrides.items() if key not in code}
    return {key.removesuffix(".name"): value for key, value in code.items()}, others


def game_from(table: Mapping[str, Any], overrides: Mapping[str, Any]) -> Game:
    """Build a game from its table, with changes such as `{"game.size": 12}`."""
    changes = trusted(overrides)
    for key in changes:
        if key.partition(".")[0] != "game":
            raise JaxevoError(f"{key}: only the game's settings apply here.")
    game = from_table(Encoding, overridden(overridden({}, trusted({"game": table})), changes)).game
    assert game is not None
    return game


def require_kept_in_duels(game: Game | None, overrides: Mapping[str, Any]) -> None:
    """Refuse a change to the game that a duel with a named opponent would undo."""
    if isinstance(game, HasDuels):
        given, in_duel = to_table(game), to_table(game.as_duel())
        for name in given:
            if f"game.{name}" in overrides and in_duel.get(name) != given[name]:
                raise JaxevoError(f"game.{name}: a duel with an opponent sets it, so leave it out.")


def warn_about(game: Game | None) -> None:
    """Pass on what a game has to say about its own settings."""
    if isinstance(game, Reviewed) and (warning := game.review()):
        warnings.warn(warning, stacklevel=4)
