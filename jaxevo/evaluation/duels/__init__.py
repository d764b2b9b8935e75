"""Two-player games in the one evaluator: a `Duel` is its game, and `Players` are its policy."""

from jaxevo.evaluation.duels.duel import (
    Duel,
    DuelState,
    first_players_legal_actions,
    first_players_observation,
    paired_keys,
)
from jaxevo.evaluation.duels.players import Players, as_played
from jaxevo.evaluation.duels.teams import RANDOM, Erratic, Networks, Person, Scripted, Team

__all__ = [
    "RANDOM",
    "Duel",
    "DuelState",
    "Erratic",
    "Networks",
    "Person",
    "Players",
    "Scripted",
    "Team",
    "as_played",
    "first_players_legal_actions",
    "first_players_observation",
    "paired_keys",
]
