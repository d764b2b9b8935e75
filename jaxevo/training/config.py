"""Every setting of a run. docs/configuration.md explains each."""

from typing import Annotated, Any

from msgspec import Meta

from games_jax import GAMES, SettingError
from games_jax.component import (
    LARGEST_COUNT,
    Count,
    CountOrZero,
    Finite,
    NonNegative,
    Positive,
    Share,
    component,
    part,
    static,
)
from games_jax.game import dials_of, score_sign
from jaxevo.algorithms import ALGORITHMS, GA, Algorithm, BeamSearch, Space
from jaxevo.algorithms.algorithm import population_of
from jaxevo.algorithms.cma import CovarianceAdaptation
from jaxevo.interop.from_evosax import EvosaxAlgorithm
from jaxevo.operators import BiasCrossover, FlipMutation, NeuronCrossover
from jaxevo.policies import POLICIES, BoardSettings, MLPSettings
from jaxevo.policies.policy import PolicySettings
from jaxevo.training.advisory_board import AdvisoryBoard
from jaxevo.training.catalogue import ANY_GAME
from jaxevo.training.league import League
from jaxevo.training.objective import Objective, VectorSettings
from jaxevo.training.q_learning import QLearning
from jaxevo.training.tables import to_table
from jaxevo.training.trainer import Sample
from jaxevo.user_code import is_reference

Seed = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_MOST_GENES = 2**31  # random draws are numbered, and keys take the numbers from here on
_LONGEST_GENOME = 2**26


@component
class Validation:
    """Candidates are judged in generations 1, 2, 4 and so on, then every `every`."""

    episodes: Annotated[int, Meta(ge=1, le=1_000_000)] = static(default=100)
    every: Count = 10


@component
class Stop:
    """A run ends when it meets any of these.

    `score` and `win_rate` are the champion's, on validation. `best_score` is any individual's.
    """

    generations: Count | None = None
    seconds: Positive | None = None
    steps: Annotated[int, Meta(ge=1)] | None = static(default=None)
    score: Finite | None = None
    win_rate: Share | None = None
    best_score: Finite | None = None
    converged: bool = False

    def __post_init__(self) -> None:
        if all(rule is None or rule is False for rule in vars(self).values()):
            raise SettingError("generations", "a run needs this or another stopping rule")


@component
class Config:
    """A whole run: what plays what, how it evolves and when it ends."""

    game: Any = part(default=None, kinds=ANY_GAME)
    policy: PolicySettings = part(default=MLPSettings(), kinds=POLICIES)
    algorithm: Algorithm | QLearning | AdvisoryBoard = part(
        default=GA(),
        kinds=ALGORITHMS
        | {kind.name: kind for kind in (QLearning, AdvisoryBoard, EvosaxAlgorithm)},
    )
    problem: Objective | None = part(default=None, kinds={Objective.name: Objective})
    fitness: str | None = static(default=None)
    league: League = part(default=League())
    validation: Validation = part(default=Validation())
    stop: Stop = part(default=Stop(generations=100))
    seed: Seed = static(default=0)
    population: Count = static(default=400)
    episodes: Count = static(default=1)
    shared_episodes: bool = static(default=True)
    restart_after: CountOrZero = 0
    checkpoint_seconds: NonNegative = static(default=10.0)
    devices: Count | None = static(default=None)
    lanes: Annotated[int, Meta(ge=1, le=2**22)] | None = static(default=None)
    log_tries: bool = static(default=False)
    start_from: Annotated[str, Meta(min_length=1)] | None = static(default=None)

    @property
    def subject(self) -> Any:
        """The game, or else the problem."""
        return self.game or self.problem

    @property
    def genome_settings(self) -> PolicySettings:
        """The policy, unless a problem's genome is a plain vector."""
        return VectorSettings() if self.problem and self.problem.genes else self.policy

    @property
    def space(self) -> Space:
        """The genomes to search among."""
        return self.genome_settings.build(self.subject)

    @property
    def score_sign(self) -> int:
        """The factor that makes a better score a higher one."""
        return score_sign(self.subject)

    @property
    def genomes_per_generation(self) -> int:
        """`population`, unless the algorithm decides that itself."""
        return population_of(self.algorithm, self.space, self.population)

    def __post_init__(self) -> None:
        if (self.game is None) == (self.problem is None) or isinstance(self.game, Objective):
            raise SettingError(
                "game.name", f"give either a [problem], or one of {', '.join(GAMES)}"
            )
        to_table(self)  # refuses parts that config.toml could not describe
        self._require_parts_that_fit()
        genes, population = self.space.genes, self.genomes_per_generation
        if self.stop == Stop(converged=True) and not isinstance(
            self.algorithm, BeamSearch | CovarianceAdaptation | AdvisoryBoard
        ):
            raise SettingError(
                "stop.converged", "this algorithm never converges: set stop.generations"
            )
        if genes > _LONGEST_GENOME:
            raise SettingError(
                "policy.hidden" if self.genome_settings is self.policy else "problem.genes",
                f"{genes:,} genes are over the limit of {_LONGEST_GENOME:,} in a genome",
            )
        if isinstance(self.algorithm, QLearning):
            return  # it has one genome, and plays no set number of episodes
        if self.log_tries and Sample.size(population, genes) < population:
            raise SettingError(
                "log_tries",
                f"it logs at most {Sample.size(population, genes)} individuals a generation",
            )
        if population * genes > _MOST_GENES:
            raise SettingError(
                "population",
                f"{population:,} genomes of {genes:,} genes are over the limit of "
                f"{_MOST_GENES:,} genes in all: lower population or policy.hidden",
            )
        if population * self.episodes > LARGEST_COUNT // 2:
            raise SettingError(
                "episodes", f"population times episodes must be at most {LARGEST_COUNT // 2:,}"
            )

    def _require_parts_that_fit(self) -> None:
        is_plain_network = (
            isinstance(self.policy, MLPSettings) and not self.policy.memory and self.game
        )
        if isinstance(self.algorithm, QLearning) and (dials_of(self.game) or not is_plain_network):
            raise SettingError(
                "algorithm.name",
                "q_learning needs a game of discrete actions, and an mlp with no memory",
            )
        if isinstance(self.algorithm, AdvisoryBoard) and not isinstance(self.policy, BoardSettings):
            raise SettingError("algorithm.name", 'advisory_board needs policy.name = "board"')
        is_one_on_one = (
            getattr(self.game, "is_duel", False) and getattr(self.game, "ship_count", 2) == 2
        )
        if (self.league.boards or self.league.earlier) and not is_one_on_one:
            raise SettingError(
                "league", "it needs a duel of two. Set league.boards and league.earlier to 0"
            )
        has_league = self.league.boards or self.league.earlier
        if self.fitness is not None and (
            not is_reference(self.fitness)
            or self.problem
            or has_league
            or isinstance(self.algorithm, AdvisoryBoard)
        ):
            raise SettingError(
                "game.fitness",
                "your own function is a file.py:name, for a game with no league or advisory_board",
            )
        has_bits = hasattr(self.space, "gene_widths")
        if has_bits != isinstance(getattr(self.algorithm, "mutation", None), FlipMutation):
            advice = (
                'the genome is bits, and needs a GA with the mutation "flip"'
                if has_bits
                else '"flip" is for bits. Choose another, such as gaussian'
            )
            raise SettingError("algorithm.mutation.name", advice)
        if hasattr(self.algorithm, "suited_to"):
            vars(self)["algorithm"] = self.algorithm.suited_to(self.subject)
        crossover = getattr(self.algorithm, "crossover", None)
        if isinstance(crossover, BiasCrossover | NeuronCrossover) and not hasattr(
            self.space, "split"
        ):
            raise SettingError(
                "algorithm.crossover.name", f"{crossover.name} needs a network as the policy"
            )
