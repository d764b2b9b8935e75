"""Who a champion can meet, as teams for the evaluator."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from games_jax import SettingError, TwoPlayerGame
from games_jax.game import name_of, title_of
from games_jax.two_players import scripts_of, senses_of, two_player_rules, with_senses
from jaxevo.config import Encoding
from jaxevo.config.code import code_settings, trusted_code
from jaxevo.errors import JaxevoError
from jaxevo.evaluation.duels import RANDOM, Networks, Scripted, Team
from jaxevo.policies import policy_for
from jaxevo.user_code import Reference


def rules_for_duels(game: Any) -> TwoPlayerGame:
    """Return the rules by which a game's champions meet, or raise `JaxevoError`."""
    rules = two_player_rules(game)
    if rules is None:
        raise JaxevoError(f"{title_of(game)} is a game for one, so it has no duels.")
    return rules


def scripted_names(rules: object) -> list[str]:
    """List the players of a game that need no training."""
    return [RANDOM, *scripts_of(rules)]


def require_lent(player: Mapping[str, Any], lent: Mapping[str, Any]) -> None:
    """Refuse an opponent whose file names other code than the first player has at hand."""
    at_hand = {key: name.rpartition(":")[2] for key, name in trusted_code(lent).items()}
    for key, name in code_settings(player).items():
        if not isinstance(name, Reference) and at_hand.get(key) != name.rpartition(":")[2]:
            raise JaxevoError(
                f"its {key.partition('.')[0]} is {name}, and the first player has another. An "
                "opponent's file can use only that player's code."
            )


def team_of(rules: TwoPlayerGame, encoding: Encoding, genome: np.ndarray) -> Networks:
    """Return a champion as a player by these rules, with its own senses, or raise `JaxevoError`."""
    own = two_player_rules(encoding.game)
    if own is None or encoding.policy is None or title_of(own) != title_of(rules):
        raise JaxevoError(f"it plays {title_of(encoding.subject)}, not {title_of(rules)}.")
    try:
        known = with_senses(rules, senses_of(own))
        policy = policy_for(encoding.policy, known)
    except SettingError as error:
        raise JaxevoError(f"it cannot play this game of {name_of(rules)}: {error}.") from None
    sizes = policy.observation_size, policy.action_count, policy.genes
    if sizes != (known.observation_size, known.action_count, len(genome)):
        raise JaxevoError(
            f"it was trained with other observations or actions than this game of "
            f"{title_of(rules)} has."
        )
    return Networks(policy, genome[None], senses_of(own))


class Roster(NamedTuple):
    """Players, in as few teams as their code allows, and each one's number among those."""

    teams: list[Team]
    numbers: np.ndarray

    @staticmethod
    def of(players: Sequence[Networks | Scripted]) -> "Roster":
        """Put single players that share a policy into one team, so that it compiles once."""
        places: dict[int, list[int]] = {}  # by the place of each team's first member
        for place, player in enumerate(players):
            first = next((one for one in places if _are_alike(players[one], player)), place)
            places.setdefault(first, []).append(place)
        teams = [_joined([players[place] for place in group]) for group in places.values()]
        order = [place for group in places.values() for place in group]
        return Roster(teams, np.argsort(order).astype(np.int32))


def _are_alike(one: Team, other: Team) -> bool:
    if not (isinstance(one, Networks) and isinstance(other, Networks)):
        return False
    return (one.policy, one.senses) == (other.policy, other.senses)


def _joined(players: list[Any]) -> Team:
    first, *others = players
    if not others:
        return first
    return Networks(first.policy, np.vstack([one.genomes for one in players]), first.senses)
