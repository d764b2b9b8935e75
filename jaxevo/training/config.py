"""Every setting of a run. docs/configuration.md explains each."""

from typing import Annotated

from msgspec import Meta

from games_jax import GAMES, Game, SettingError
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
from jaxevo.operators import BiasCrossover, NeuronCrossover
from jaxevo.policies import POLICIES, BoardSettings, MLPSettings
from jaxevo.policies.policy import PolicySettings
from jaxevo.training.advisory_board import AdvisoryBoard
from jaxevo.training.league import League
from jaxevo.training.q_learning import QLearning
from jaxevo.training.tables import to_table
from jaxevo.training.trainer import Sample

Seed = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_MOST_GENES = 2**31  # random draws are numbered, and keys take the numbers from here on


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

    game: Game = part(kinds=GAMES)
    policy: PolicySettings = part(default=MLPSettings(), kinds=POLICIES)
    algorithm: Algorithm | QLearning | AdvisoryBoard = part(
        default=GA(),
        kinds={**ALGORITHMS, QLearning.name: QLearning, AdvisoryBoard.name: AdvisoryBoard},
    )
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
    def space(self) -> Space:
        """The genomes to search among."""
        return self.policy.build(self.game)

    @property
    def score_sign(self) -> int:
        """The factor that makes a better score a higher one."""
        return score_sign(self.game)

    @property
    def genomes_per_generation(self) -> int:
        """`population`, unless the algorithm decides that itself."""
        return population_of(self.algorithm, self.space, self.population)

    def __post_init__(self) -> None:
        to_table(self)  # refuses parts that config.toml could not describe
        genes, population = self.space.genes, self.genomes_per_generation
        self._require_parts_that_fit()
        if self.stop == Stop(converged=True) and not isinstance(
            self.algorithm, BeamSearch | AdvisoryBoard
        ):
            raise SettingError(
                "stop.converged", "this algorithm never converges: set stop.generations"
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
        is_plain_network = isinstance(self.policy, MLPSettings) and not self.policy.memory
        if isinstance(self.algorithm, QLearning) and (dials_of(self.game) or not is_plain_network):
            raise SettingError(
                "algorithm.name", "q_learning needs discrete actions, and an mlp with no memory"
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
        crossover = getattr(self.algorithm, "crossover", None)
        if isinstance(crossover, BiasCrossover | NeuronCrossover) and not hasattr(
            self.space, "split"
        ):
            raise SettingError(
                "algorithm.crossover.name", f"{crossover.name} needs a network as the policy"
            )
