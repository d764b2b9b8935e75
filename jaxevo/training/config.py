"""Every setting of a run. docs/configuration.md explains each."""

from typing import Annotated, Any

from msgspec import Meta

from games_jax import GAMES, SettingError
from games_jax.component import (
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
from games_jax.game import score_sign
from jaxevo.algorithms import ALGORITHMS, GA, Algorithm, BeamSearch, Space
from jaxevo.algorithms.algorithm import population_of
from jaxevo.algorithms.cma import CovarianceAdaptation
from jaxevo.interop.from_evosax import EvosaxAlgorithm
from jaxevo.policies import POLICIES, MLPSettings
from jaxevo.policies.policy import PolicySettings
from jaxevo.training.advisory_board import AdvisoryBoard
from jaxevo.training.catalogue import ANY_GAME
from jaxevo.training.config_checks import (
    require_fitting_operators,
    require_fitting_trainer,
    require_sizes_within_limits,
)
from jaxevo.training.league import League
from jaxevo.training.objective import Objective, VectorSettings
from jaxevo.training.q_learning import QLearning
from jaxevo.training.tables import to_table

Seed = Annotated[int, Meta(ge=0, le=2**63 - 1)]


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
        require_fitting_trainer(self)
        require_fitting_operators(self)
        if hasattr(self.algorithm, "suited_to"):
            vars(self)["algorithm"] = self.algorithm.suited_to(self.subject)
        require_sizes_within_limits(self)
        if self.stop == Stop(converged=True) and not isinstance(
            self.algorithm, BeamSearch | CovarianceAdaptation | AdvisoryBoard
        ):
            raise SettingError(
                "stop.converged", "this algorithm never converges: set stop.generations"
            )
