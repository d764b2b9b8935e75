"""Telling what kind a part is, and making that kind's checks."""

import contextlib
import dataclasses
import inspect
from collections.abc import Iterator
from typing import Any

from games_jax import ContractError, Game, SettingError, TwoPlayerGame, check_game
from games_jax.checks import check_game_sizes, check_game_types
from games_jax.component import is_component
from games_jax.contract import (
    explaining_tracers,
    missing_members,
    require_abilities,
    require_plain_settings,
    require_protocol,
)
from games_jax.game import is_two_player
from jaxevo import registry
from jaxevo.algorithms import algorithm as algorithm_protocols
from jaxevo.algorithms.algorithm import Algorithm, ArchiveAlgorithm
from jaxevo.contracts.algorithm import check_algorithm
from jaxevo.contracts.operators import check_crossover, check_mutation, check_selection
from jaxevo.contracts.policy import check_policy
from jaxevo.contracts.trainer import check_trainer
from jaxevo.errors import JaxevoError
from jaxevo.genomes import Space
from jaxevo.operators import AdaptiveMutation, Crossover, Mutation, Selection
from jaxevo.policies import Policy, PolicySettings
from jaxevo.trainers.trainer import League, Trainer, TrainerSettings
from jaxevo.user_code import place_in_user_code

PROTOCOLS: dict[str, tuple[Any, ...]] = {
    "game": (Game, TwoPlayerGame),
    "policy": (PolicySettings, Policy),
    "algorithm": (TrainerSettings, ArchiveAlgorithm, Algorithm),
    "mutation": (AdaptiveMutation, Mutation),
    "selection": (Selection,),
    "crossover": (Crossover,),
    "league": (League,),
}
_STEPS_PLAYED_BEFORE_TRAINING = 256


def parts_of(component: Any, prefix: str = "") -> Iterator[tuple[str, str, Any]]:
    """Yield the dotted key, the kind and the value of each part, and of the parts inside them."""
    for field in dataclasses.fields(component):
        value = vars(component)[field.name]
        if is_component(value):
            if (kind := field.metadata.get("kind")) in PROTOCOLS:
                yield prefix + field.name, kind, value
            yield from parts_of(value, f"{prefix}{field.name}.")


def _protocol_of(part: object, kind: str) -> Any:
    """Return the kind's protocol that a part follows, or else the one that it lacks least of."""

    def share_missing(protocol: Any) -> float:
        return len(missing_members(part, protocol)) / len(missing_members(object(), protocol))

    if kind == "game":
        return TwoPlayerGame if is_two_player(part) else Game
    return min(PROTOCOLS[kind], key=share_missing)


def require_protocols(config: Any) -> None:
    """Raise `SettingError` unless each part of a config is of the kind that its place needs."""
    for key, kind, part in parts_of(config):
        own_kind = registry.built_in_kind(type(part))
        if own_kind not in (None, kind):
            raise SettingError(key, f"{type(part).__name__} is a {own_kind}, not a {kind}")
        try:
            if own_kind is None:
                require_protocol(part, _protocol_of(part, kind))
                require_plain_settings(part)
                if kind == "game":
                    check_game_sizes(part)
                elif kind == "algorithm" and not isinstance(part, TrainerSettings):
                    require_abilities(part, algorithm_protocols)
        except ContractError as error:
            advice = "" if kind != "game" or is_two_player(part) else _if_it_has_sides(part)
            raise SettingError(
                key, f"{type(part).__name__} is no {kind}: {error}{advice}"
            ) from None


def _if_it_has_sides(game: object) -> str:
    observe = inspect.getattr_static(game, "observe", None)
    has_sides = inspect.isfunction(observe) and "side" in inspect.signature(observe).parameters
    return ". If it is for two players, give it is_two_player = True" if has_sides else ""


def kind_of(part: type) -> str:
    """Tell what kind of part a class makes, by its methods."""
    if kind := registry.built_in_kind(part):
        return kind
    is_operator = not missing_members(part, Mutation)
    if is_operator and missing_members(part, Policy) and missing_members(part, AdaptiveMutation):
        _self, *arguments = inspect.signature(part.__call__).parameters
        if len(arguments) <= 2:
            return "mutation"
        is_selection = len(arguments) == 3 and "crossover" not in part.__name__.lower()
        return "selection" if is_selection else "crossover"

    def members_present(kind: str) -> int:
        protocol = _protocol_of(part, kind)
        return len(missing_members(object(), protocol)) - 2 * len(missing_members(part, protocol))

    return max(("game", "policy", "algorithm", "mutation"), key=members_present)


@contextlib.contextmanager
def _explained(part: object) -> Iterator[None]:
    try:
        with explaining_tracers():
            yield
    except ContractError as error:
        place = place_in_user_code(error.__cause__)
        where = f" ({place})" if place else ""
        raise JaxevoError(f"{type(part).__name__}: {error}{where}.") from error


def check_types(game: Game) -> None:
    """Raise `JaxevoError` if a user's game cannot even be traced."""
    if not registry.built_in_kind(type(game)):
        with _explained(game):
            check_game_types(game)


def check_built_trainer(config: Any, trainer: Trainer) -> None:
    """Raise `JaxevoError` if the trainer that a user's settings have built breaks a promise."""
    settings = config.algorithm
    if isinstance(settings, TrainerSettings) and not registry.built_in_kind(type(settings)):
        with _explained(settings):
            check_trainer(trainer, config.space.genes, config.genomes_per_generation)


def check(part: Any, kind: str, game: Game | None, space: Space, population: int) -> None:
    """Check a part, for a game or function, its genomes, and a population.

    Raises:
        JaxevoError: It breaks a promise. The message says which.
    """
    with _explained(part):
        require_protocol(part, _protocol_of(part, kind))
        match kind:
            case "game":
                check_game(part)
            case "policy" if isinstance(space, Policy):
                check_policy(space, game)
            case "algorithm" if not isinstance(part, TrainerSettings):
                check_algorithm(part, space, population)
            case "selection":
                check_selection(part, population)
            case "crossover":
                check_crossover(part, space, population)
            case "mutation":
                check_mutation(part, space, population)


def check_parts(config: Any, only: str | None = None) -> None:
    """Check the part at one key of a config, or else briefly all those of the user's own.

    The built-in ones need no check before training, since the tests have made it.
    """
    inner_first = sorted(parts_of(config), key=lambda found: -found[0].count("."))
    for key, kind, part in inner_first:
        is_wanted = key == only if only else not registry.built_in_kind(type(part))
        if not is_wanted or key in config.unused_settings:
            continue
        if kind == "game" and not only:
            with _explained(part):
                check_game(part, max_steps=_STEPS_PLAYED_BEFORE_TRAINING)
        else:
            check(part, kind, config.game, config.space, config.genomes_per_generation)
