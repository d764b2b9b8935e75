"""What a config's settings must satisfy together. Each part has checked its own already."""

from typing import TYPE_CHECKING

from games_jax import SettingError
from games_jax.component import LARGEST_COUNT
from games_jax.game import dials_of
from jaxevo.operators import BiasCrossover, FlipMutation, NeuronCrossover
from jaxevo.policies import BoardSettings, MLPSettings
from jaxevo.training.advisory_board import AdvisoryBoard
from jaxevo.training.q_learning import QLearning
from jaxevo.training.trainer import Sample
from jaxevo.user_code import is_reference

if TYPE_CHECKING:
    from jaxevo.training.config import Config

_MOST_GENES = 2**31  # random draws are numbered, and keys take the numbers from here on
_LONGEST_GENOME = 2**26


def require_fitting_trainer(config: "Config") -> None:
    """Refuse a way of training that this game or policy cannot have."""
    game, policy, algorithm = config.game, config.policy, config.algorithm
    is_plain_network = isinstance(policy, MLPSettings) and not policy.memory and game
    if isinstance(algorithm, QLearning) and (dials_of(game) or not is_plain_network):
        raise SettingError(
            "algorithm.name",
            "q_learning needs a game of discrete actions, and an mlp with no memory",
        )
    if isinstance(algorithm, AdvisoryBoard) and not isinstance(policy, BoardSettings):
        raise SettingError("algorithm.name", 'advisory_board needs policy.name = "board"')
    is_one_on_one = getattr(game, "is_duel", False) and getattr(game, "ship_count", 2) == 2
    if config.league.has_duels and not is_one_on_one:
        raise SettingError(
            "league", "it needs a duel of two. Set league.boards and league.earlier to 0"
        )
    has_own_rating = (
        config.problem or config.league.has_duels or isinstance(algorithm, AdvisoryBoard)
    )
    if config.fitness is not None and (has_own_rating or not is_reference(config.fitness)):
        raise SettingError(
            "game.fitness",
            "your own function is a file.py:name, for a game with no league or advisory_board",
        )


def require_fitting_operators(config: "Config") -> None:
    """Refuse a mutation or a crossover that this kind of genome cannot have."""
    has_bits, is_network = hasattr(config.space, "gene_widths"), hasattr(config.space, "split")
    if has_bits != isinstance(getattr(config.algorithm, "mutation", None), FlipMutation):
        advice = (
            'the genome is bits, and needs a GA with the mutation "flip"'
            if has_bits
            else '"flip" is for bits. Choose another, such as gaussian'
        )
        raise SettingError("algorithm.mutation.name", advice)
    crossover = getattr(config.algorithm, "crossover", None)
    if isinstance(crossover, BiasCrossover | NeuronCrossover) and not is_network:
        raise SettingError(
            "algorithm.crossover.name", f"{crossover.name} needs a network as the policy"
        )


def require_sizes_within_limits(config: "Config") -> None:
    """Refuse more genes or episodes than can be numbered."""
    genes, population = config.space.genes, config.genomes_per_generation
    if genes > _LONGEST_GENOME:
        raise SettingError(
            "policy.hidden" if config.genome_settings is config.policy else "problem.genes",
            f"{genes:,} genes are over the limit of {_LONGEST_GENOME:,} in a genome",
        )
    if isinstance(config.algorithm, QLearning):
        return  # it has one genome, and plays no set number of episodes
    if config.log_tries and (logged := Sample.size(population, genes)) < population:
        raise SettingError("log_tries", f"it logs at most {logged} individuals a generation")
    if population * genes > _MOST_GENES:
        raise SettingError(
            "population",
            f"{population:,} genomes of {genes:,} genes are over the limit of "
            f"{_MOST_GENES:,} genes in all: lower population or policy.hidden",
        )
    if population * config.episodes > LARGEST_COUNT // 2:
        raise SettingError(
            "episodes", f"population times episodes must be at most {LARGEST_COUNT // 2:,}"
        )
